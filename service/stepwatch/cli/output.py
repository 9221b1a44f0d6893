"""What commands print. Users' text is never read as markup or as terminal codes."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "") -> None:
    print(_CONTROL.sub("\ufffd", text))


def warn(text: str) -> None:
    print(_CONTROL.sub("\ufffd", text), file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, uncut, so that the output can be searched and piped."""
    cells = [list(columns), *(["" if cell is None else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def print_result(answer: object, words: str, as_json: bool) -> None:
    """Print the service's answer, or a few words about it."""
    if as_json:
        print_json(answer)
    else:
        say(words)


def print_items(
    items: Sequence[Mapping[str, object]], columns: Sequence[str], if_none: str, as_json: bool
) -> None:
    """Print a list from the service as a table of some of its fields."""
    if as_json or not items:
        print_result(items, if_none, as_json)
    else:
        print_table(columns, ([item[name] for name in columns] for item in items))
