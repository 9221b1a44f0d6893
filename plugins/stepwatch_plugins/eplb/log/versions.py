"""The vLLM releases whose logged balancedness compares layers instead of GPUs."""

import re

_RELEASE = re.compile(r"(\d{1,6})\.(\d{1,6})\.(\d{1,6})")
_FIRST_WRONG = (0, 10, 1)
_FIXED = (0, 28, 0)

FAULT = "vLLM 0.10.1 to 0.27.1 compares layers instead of GPUs"


def logs_wrong_figure(version: str) -> bool | None:
    """Tell whether a version is one of them; None if it names no release."""
    match = _RELEASE.match(version)
    return _FIRST_WRONG <= tuple(map(int, match.groups())) < _FIXED if match else None
