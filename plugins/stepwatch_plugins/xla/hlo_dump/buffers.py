"""The compiler's memory plan for a module."""

import re

from stepwatch.sdk import InputFile

_ALLOCATION = re.compile(r"allocation \d+: (?:0x[0-9a-f]+, )?size (\d{1,19})\b(.*):")
_PARAMETER = re.compile(r", parameter \d")
_TOTAL = re.compile(r"Total bytes(?: used)?: (\d{1,19}) ")
_OWN_TOTAL = "Total bytes used"
_SUMS = ("argument_bytes", "output_bytes", "aliased_bytes", "temp_bytes", "total_bytes")


def read_memory(
    buffers: InputFile | None, usage: InputFile | None, warnings: list[str]
) -> dict[str, int]:
    """Return the sizes that the files give. A cut-off list of allocations gives none."""
    reported = _reported_total(usage) if usage else None
    fallback = {} if reported is None else {"total_bytes": reported}
    if not buffers:
        return fallback
    sums, last_line = _add_allocations(buffers)
    if last_line.startswith(_OWN_TOTAL):
        is_whole = True
    elif reported is not None:
        is_whole = sums["total_bytes"] >= reported
    else:
        # Every allocation is followed by its values, and a value's line ends with its shape.
        is_whole = last_line.startswith("value:") and last_line.endswith(("]", "}", ")"))
    if not is_whole:
        warnings.append(f"{buffers.name} is cut off, so the sizes in it are left out.")
        return fallback
    return sums


def _reported_total(usage: InputFile) -> int | None:
    """Add up the memory spaces."""
    totals = [int(total[1]) for line in usage.lines() if (total := _TOTAL.match(line.lstrip()))]
    return sum(totals) if totals else None


def _add_allocations(buffers: InputFile) -> tuple[dict[str, int], str]:
    """Return the sums, and the last line that was read."""
    sums = dict.fromkeys(_SUMS, 0)
    last_line = ""
    for line in buffers.lines():
        last_line = line.strip() or last_line
        if last_line.startswith(_OWN_TOTAL):
            break
        if allocation := _ALLOCATION.fullmatch(line.strip()):
            flags = allocation[2]
            is_argument, is_output = bool(_PARAMETER.search(flags)), "maybe-live-out" in flags
            is_temp = "preallocated-temp" in flags
            counted_in = (is_argument, is_output, is_argument and is_output, is_temp, True)
            for metric, applies in zip(_SUMS, counted_in, strict=True):
                sums[metric] += int(allocation[1]) * applies
    return sums, last_line
