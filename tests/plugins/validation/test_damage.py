"""Damaged files end in a report that can be viewed and explained, or in a clear refusal."""

import random
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save

from tests.plugins.validation.tensors import npy, npz
from tests.support.parsing import FIXTURES, findings_of, read, registry

ROUNDS = 60
VALUES = np.arange(12.0).reshape(3, 4)
SAMPLES = [
    ("cmssw-inspection", "a.log", FIXTURES / "cmssw-inspection/fp16-drift-abort.log"),
    ("junit-xml", "a.xml", FIXTURES / "junit-xml/gtest.xml"),
    ("lm-eval", "a.json", FIXTURES / "lm-eval/results.json"),
    ("tensor-compare", "candidate.npy", npy(VALUES)),
    ("tensor-compare", "candidate.npz", npz(output=VALUES)),
    ("tensor-compare", "candidate.safetensors", save({"output": VALUES})),
    ("tensor-compare", "candidate.json", str(VALUES.tolist()).encode()),
]


def damaged(data, rng):
    kind = rng.randrange(4)
    if kind == 0:
        return data[: rng.randrange(1, len(data))]
    if kind == 1:
        lines = data.split(b"\n")
        start = rng.randrange(len(lines))
        lines[start : start + 30] = rng.sample(lines[start : start + 30], len(lines[start:][:30]))
        return b"\n".join(lines)
    changed = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        changed[rng.randrange(len(data))] = (
            rng.choice(b"09-e,|") if kind == 2 else rng.randrange(256)
        )
    return bytes(changed)


@pytest.mark.parametrize(("format", "name", "sample"), SAMPLES, ids=[each[1] for each in SAMPLES])
def test_damage_never_crashes_a_plugin(format, name, sample):
    data = sample if isinstance(sample, bytes) else sample.read_bytes()
    others = {"reference.npy": npy(VALUES)} if format == "tensor-compare" else {}
    whole = read({**others, name: data}, format).reports[0].report
    rng = random.Random(4)
    for _ in range(ROUNDS):
        reading = read({**others, name: damaged(data, rng)}, format)
        for unread in reading.unread:
            assert "plugin failed" not in unread.reason
            assert name in unread.reason
        for parsed in reading.reports:
            assert registry().plugins[format].view(parsed.report, {})
            assert all(len(each.text) <= 220 for each in findings_of(format, whole, parsed.report))


def test_loading_the_plugins_imports_no_array_library():
    modules = ", ".join(
        f"stepwatch_plugins.validation.{name}"
        for name in ("cmssw", "tensor_compare", "junit", "lm_eval")
    )
    script = f"import sys, {modules}; print({{'numpy', 'safetensors'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
