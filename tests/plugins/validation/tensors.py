"""Tensor files as bytes, and reports of them."""

import io

import numpy as np

from tests.support.parsing import report_of

FORMAT = "tensor-compare"


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def npz(**arrays):
    stream = io.BytesIO()
    np.savez_compressed(stream, **arrays)
    return stream.getvalue()


def compare(reference, candidate, **options):
    files = {"reference.npy": npy(reference), "candidate.npz": npz(output=candidate)}
    return report_of(FORMAT, files, **options)


def check(report, name, **params):
    (found,) = (
        each
        for each in report.checks
        if each.name == name and params.items() <= each.params.items()
    )
    return found
