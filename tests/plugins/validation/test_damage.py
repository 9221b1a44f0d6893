"""Damage to each kind of tensor file, and the length of findings about damaged files."""

import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save

from tests.plugins.validation.tensors import npy, npz
from tests.support.damage import assert_survives_damage
from tests.support.parsing import FIXTURES

VALUES = np.arange(12.0).reshape(3, 4)


CANDIDATES = {
    "candidate.npy": npy(VALUES),
    "candidate.npz": npz(output=VALUES),
    "candidate.safetensors": save({"output": VALUES}),
    "candidate.json": str(VALUES.tolist()),
}
UPLOADS = {
    "tensor-compare": [
        {"reference.npy": npy(VALUES), name: data} for name, data in CANDIDATES.items()
    ],
    "cmssw-inspection": [
        {"a.log": (FIXTURES / "cmssw-inspection/fp16-drift-abort.log").read_bytes()}
    ],
    "junit-xml": [{"a.xml": (FIXTURES / "junit-xml/gtest.xml").read_bytes()}],
    "lm-eval": [{"a.json": (FIXTURES / "lm-eval/results.json").read_bytes()}],
}


@pytest.mark.parametrize("format", UPLOADS)
def test_findings_about_damaged_files_fit_a_message(format, caplog):
    findings = assert_survives_damage(format, UPLOADS[format], caplog)
    assert all(len(each.text) <= 220 for each in findings)


def test_loading_the_plugins_imports_no_array_library():
    modules = ", ".join(
        f"stepwatch_plugins.validation.{name}"
        for name in ("cmssw", "tensor_compare", "junit", "lm_eval")
    )
    script = f"import sys, {modules}; print({{'numpy', 'safetensors'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
