"""One report from the dumps of a run. Ranks describe the same step: compared, never added."""

from collections.abc import Iterator
from typing import Any

from stepwatch.sdk import Check, InputFile, Report, UnreadableFile, Upload, counted
from stepwatch_plugins.collectives.comm_debug.dump import MAX_OPERATION_ROWS, Counts, Dump, spoken
from stepwatch_plugins.collectives.comm_debug.json_dump import read_json_dump
from stepwatch_plugins.collectives.comm_debug.metrics import measure
from stepwatch_plugins.collectives.comm_debug.stored import store
from stepwatch_plugins.collectives.comm_debug.table import has_table, read_tables


def parse(upload: Upload[Any]) -> Report:
    notes: list[str] = []
    shown: Dump | None = None
    totals: list[tuple[str, Counts]] = []
    for file in sorted(upload.files, key=lambda file: file.name):
        try:
            for dump in _dumps_in(file, notes):
                totals.append((dump.source, dump.totals))
                if shown is None or _order(dump) < _order(shown):
                    shown = dump
        except UnreadableFile as error:
            notes.append(str(error))
    if shown is None:
        raise UnreadableFile(" ".join(notes[:3]))

    report = Report(warnings=[*shown.warnings, *_doubts(shown), *notes])
    report.measurements = measure(shown, report.warnings)
    if len(totals) > 1:
        report.checks.append(_ranks_agree(shown, totals))
    report.detail["dumps"] = len(totals)
    store(shown, report)
    return report


def _order(dump: Dump) -> tuple[bool, str, int, str]:
    return dump.is_partial, dump.file, len(dump.rank), dump.rank


def _dumps_in(file: InputFile, notes: list[str]) -> Iterator[Dump]:
    """Yield the JSON dump, or the first usable table of each rank."""
    if file.head(512).lstrip().startswith("{") and not has_table(file):
        yield read_json_dump(file)
        return
    first: dict[str, Counts] = {}
    is_found = False
    for reader in read_tables(file):
        is_found = True
        try:
            dump = reader.finish()
        except UnreadableFile as error:
            notes.append(str(error))
            continue
        if dump.rank not in first:
            first[dump.rank] = dump.totals
            yield dump
        else:
            # Without launcher prefixes, nothing tells a later step from another rank.
            difference = _difference(first[dump.rank], dump.totals)
            later = f"A later one has {difference}" if difference else "A later one counts the same"
            notes.append(f"{dump.source} holds several tables, and the first is read. {later}.")
    if not is_found:
        raise UnreadableFile(
            f"{file.name} holds no CommDebugMode dump. Send the file that generate_json_dump or "
            "log_comm_debug_tracing_table_to_file wrote."
        )


def _doubts(dump: Dump) -> Iterator[str]:
    own = dump.own_counts()
    if short := [name for name, counts in own.items() if min(counts.values(), default=0) < 0]:
        yield (
            f"{counted(len(short), 'module')} with fewer collectives than the children's sum, "
            f"first {short[0]}: own shares are unreliable there. A module that has several "
            "parents can cause this."
        )
    if dump.calls_not_kept:
        yield (
            f"The view keeps {MAX_OPERATION_ROWS:,} rows of operations and leaves out "
            f"{counted(dump.calls_not_kept, 'call')}. A lower noise level lists fewer."
        )


def _difference(expected: Counts, found: Counts) -> str:
    parts = [
        f"{spoken(kind)} {name} {found[name, kind]:,} against {expected[name, kind]:,}"
        for name, kind in expected | found
        if expected[name, kind] != found[name, kind]
    ]
    return ", ".join(parts[:4]) + (", …" if len(parts) > 4 else "")


def _ranks_agree(shown: Dump, totals: list[tuple[str, Counts]]) -> Check:
    odd = [(source, counts) for source, counts in totals if counts != shown.totals]
    if not odd:
        return Check("ranks_agree", "pass", detail=f"{len(totals):,} dumps count the same.")
    source, counts = odd[0]
    detail = (
        f"The counts of {len(odd):,} of {len(totals):,} dumps differ from {shown.source}: "
        f"{source} has {_difference(shown.totals, counts)}."
    )
    return Check("ranks_agree", "fail", detail=detail)
