"""Very long lines, and a selected graph of a damaged dump."""

import pytest

from tests.plugins.xla.builders import STORY, block, hlo, metric, record
from tests.support.damage import assert_survives_damage
from tests.support.parsing import read


@pytest.mark.parametrize("piece", ["a", "9", " ", " (", "{", "%a, ", "1x", "f32[", "a.b=", "'a'"])
def test_very_long_lines_are_read(piece):
    """Matching that is quadratic in a line's length would not finish here."""
    long = piece * 200_000
    mlir = f"module @a {{\n func.func @main(%arg0: tensor<{long}) {{\n  {long}\n}}"
    instructions = [
        f"%a = {long} all-reduce-start({long}), replica_groups={long}",
        f"%b = f32[] all-reduce-done({long}",
        f"%c = f32[] all-gather(%a), replica_groups=mesh[{long}, body={long}",
    ]
    files = {
        "xla-debug-log": block("Compilation", frames=[long]) + f"pt-xla-profiler: {long}\n",
        "xla-metrics-report": metric("CompileTime", 1, median=long) + f"{long}\n",
        "xla-graph-dump": record("a", f"IR {{\n{long}::{long}\n}}", [long]) + record("b", mlir),
        "xla-hlo-dump": hlo(*instructions),
    }
    for format, text in files.items():
        assert read({"file": text}, format).reports, format


def test_graphs_of_a_damaged_dump_can_be_selected(caplog):
    dump = {"graphs.txt.0": (STORY / "after/graphs.txt.0").read_bytes()}
    assert_survives_damage("xla-graph-dump", [dump], caplog, {"graph": "2", "to": "2"})
