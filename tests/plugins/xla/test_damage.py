"""Damaged input ends in a report that can be viewed and compared, or in a clear refusal."""

import random

import pytest

from tests.plugins.xla.builders import STORY, block, hlo, metric, record
from tests.support.parsing import FIXTURES, findings_of, read, report_of, view_of

SAMPLES = [
    ("xla-debug-log", FIXTURES / "xla-debug-log/read-and-fallback.log"),
    ("xla-metrics-report", FIXTURES / "xla-metrics-report/read-and-fallback.txt"),
    ("xla-graph-dump", STORY / "after/graphs.txt.0"),
    *(("xla-graph-dump", FIXTURES / "xla-graph-dump" / n) for n in ("dot", "spmd", "stablehlo")),
    *(("xla-hlo-dump", FIXTURES / "xla-hlo-dump" / n) for n in ("loop", "old-syntax")),
]
JUNK = ["", "\n", "9" * 5000, "²", "(", "}", "{", '"', "-", "[", " = ", "\x00", "<b>", "nan", "::"]


def damaged(text, rng):
    lines = text.splitlines(keepends=True)
    match rng.randrange(5):
        case 0:
            return text[: rng.randrange(len(text))]
        case 1:
            return text[rng.randrange(len(text)) :]
        case 2:
            return "".join(rng.sample(lines, len(lines)))
        case 3:
            return "".join(line for line in lines if rng.random() > 0.1)
    characters = list(text)
    for _ in range(len(text) // 300 + 1):
        characters[rng.randrange(len(text))] = rng.choice(JUNK)
    return "".join(characters)


def survive(format, path, seeds):
    paths = sorted(path.iterdir()) if path.is_dir() else [path]
    whole = report_of(format, path)
    reports = 0
    for seed in seeds:
        rng = random.Random(seed)
        reading = read({each.name: damaged(each.read_text(), rng) for each in paths}, format)
        assert not any("plugin failed" in each.reason for each in reading.unread), seed
        for parsed in reading.reports:
            reports += 1
            assert view_of(format, parsed.report, graph="2", to="2")
            assert findings_of(format, parsed.report, parsed.report) == []
            for pair in ((whole, parsed.report), (parsed.report, whole)):
                assert all(0 < each.strength < 1 for each in findings_of(format, *pair))
    return reports


@pytest.mark.parametrize(("format", "path"), SAMPLES, ids=[path.name for _, path in SAMPLES])
def test_damaged_files(format, path):
    assert survive(format, path, range(12)) > 0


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
