"""Finding the text tables in a file, which may be the console log of several ranks."""

import re
from collections.abc import Iterable, Iterator

from stepwatch.sdk import InputFile, strip_launcher_prefix
from stepwatch_plugins.collectives.comm_debug.dump import ROOT, Dump
from stepwatch_plugins.collectives.comm_debug.table_reader import TableReader

_FIRST_PASS = ("  FORWARD PASS", "  BACKWARD PASS")
_FIRST_MODULE = re.compile(r"    [^\W\d]\w*")
_AFTER_FIRST_MODULE = re.compile(r"$|    \*module type: |      \w+WARD PASS$| {4,8}[^\W\d][\w.]*$")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\S+ |\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}")


def has_table(file: InputFile) -> bool:
    head = file.head()
    if ROOT in head and _opens_a_table([head]):
        return True
    return file.contains("WARD PASS") and _opens_a_table(file.blocks())


def _opens_a_table(blocks: Iterable[str]) -> bool:
    recent: dict[str, tuple[str, str]] = {}
    for rank, line, _ in _lines(blocks):
        earlier, previous = recent.get(rank, ("", ""))
        if _is_start(previous, line) and line in _FIRST_PASS:
            return True
        # `Global` over one indented word could be any program's help text.
        if _is_start(earlier, previous) and _AFTER_FIRST_MODULE.match(line):
            return True
        recent[rank] = (previous, line)
    return False


def _is_start(first: str, second: str) -> bool:
    if second in _FIRST_PASS:
        # A logger puts its prefix before the first line only.
        return first == ROOT or first.endswith((f" {ROOT}", f":{ROOT}"))
    return first == ROOT and _FIRST_MODULE.fullmatch(second) is not None


def _lines(blocks: Iterable[str]) -> Iterator[tuple[str, str, bool]]:
    """Yield each line's rank prefix and text, and whether the file ends without ending it."""
    for block in blocks:
        lines = block.removesuffix("\n").split("\n")
        unended = 0 if block.endswith("\n") else len(lines)
        for number, line in enumerate(lines, 1):
            bare = strip_launcher_prefix(line)
            prefix = line[: len(line) - len(bare)]
            yield prefix and _TIME.sub("", prefix).strip(), bare.rstrip(), number == unended


def read_tables(file: InputFile) -> Iterator[TableReader]:
    """Yield each table once it has all its lines. Those of one rank come in their order."""
    readers: dict[str, TableReader] = {}
    previous: dict[str, str] = {}
    for rank, line, is_unended in _lines(file.blocks()):
        if _is_start(previous.get(rank, ""), line):
            if rank in readers:
                yield readers[rank]
            readers[rank] = TableReader(Dump(file.name, rank.removesuffix(":")))
        if is_unended:
            _end(readers, rank, line)
        elif rank in readers:
            readers[rank].read(line)
        if line:
            previous[rank] = line
    yield from readers.values()


def _end(readers: dict[str, TableReader], last_rank: str, line: str) -> None:
    for rank, reader in readers.items():
        if rank == last_rank:
            reader.read_unended(line)
        else:
            reader.interrupt()
