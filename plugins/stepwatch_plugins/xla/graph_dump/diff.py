"""A diff of two graphs whose cost stays bounded however long they are."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby

MAX_ALIGNED_LINES = 3000
_CONTEXT = 2
# One more node renumbers all that follow it, and where a node was made is no part of the graph.
_INCIDENTAL = re.compile(
    r"%[\w.-]+|node\d+|IrToHlo\.\d+|(?:, |\\n)(?:scope|location)=[^,\\\n]*|, metadata=\{[^}\n]*\}?"
)
Span = tuple[str, int, int, int, int]


@dataclass(frozen=True)
class Diff:
    """`is_whole` is false when only the start of the differing part was compared."""

    text: str
    is_whole: bool


def diff_graphs(old_text: str, new_text: str) -> Diff:
    old, new = old_text.split("\n"), new_text.split("\n")
    old_keys, new_keys = (_INCIDENTAL.sub("", text).split("\n") for text in (old_text, new_text))
    if old_keys == new_keys:
        old_keys, new_keys = old, new
    start = _common_length(old_keys, new_keys)
    end = _common_length(old_keys[start:][::-1], new_keys[start:][::-1])
    start, end = max(start - _CONTEXT, 0), max(end - _CONTEXT, 0)
    a, b = old_keys[start : len(old) - end], new_keys[start : len(new) - end]
    is_short = max(len(a), len(b)) <= MAX_ALIGNED_LINES
    if not is_short and len(a) == len(b):
        spans = list(_line_by_line(a, b))
    else:
        matcher = SequenceMatcher(None, a[:MAX_ALIGNED_LINES], b[:MAX_ALIGNED_LINES])
        spans = list(matcher.get_opcodes())
        # What is left over at the end of the window may well match beyond it.
        if not is_short and spans[-1][0] != "equal" and any(s[0] != "equal" for s in spans[:-1]):
            spans.pop()
    differs = any(span[0] != "equal" for span in spans)
    lines = _render(spans, old[start:], new[start:]) if differs else ()
    return Diff("\n".join(lines), is_short or len(a) == len(b))


def _common_length(a: Sequence[str], b: Sequence[str]) -> int:
    differing = (index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differing, min(len(a), len(b)))


def _line_by_line(a: Sequence[str], b: Sequence[str]) -> Iterator[Span]:
    start = 0
    for is_equal, run in groupby(x == y for x, y in zip(a, b, strict=True)):
        end = start + sum(1 for _ in run)
        yield "equal" if is_equal else "replace", start, end, start, end
        start = end


def _render(spans: Sequence[Span], old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    for tag, old_start, old_end, new_start, new_end in spans:
        removed, added = old[old_start:old_end], new[new_start:new_end]
        if tag == "equal":
            if len(added) > 2 * _CONTEXT + 1:
                gap = f"⋯ {len(added) - 2 * _CONTEXT:,} equal lines"
                added = [*added[:_CONTEXT], gap, *added[-_CONTEXT:]]
            yield from (f" {line}" for line in added)
        elif len(removed) == len(added):
            for was, now in zip(removed, added, strict=True):
                yield from (f"-{was}", f"+{now}")
        else:
            yield from (f"-{line}" for line in removed)
            yield from (f"+{line}" for line in added)
