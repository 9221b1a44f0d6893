"""Recognising a log by a line that can be anywhere in it."""

import re
from collections.abc import Mapping

from stepwatch.sdk import InputFile


def has_line(file: InputFile, signs: Mapping[str, re.Pattern[str]]) -> bool:
    """Tell whether a pattern matches. Each is keyed by a piece of text that its matches hold."""
    head = file.head()
    if any(pattern.search(head) for pattern in signs.values()):
        return True
    patterns = [pattern for marker, pattern in signs.items() if file.contains(marker)]
    return bool(patterns) and any(
        pattern.search(block) for block in file.blocks() for pattern in patterns
    )
