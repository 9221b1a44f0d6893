"""Applying the sink's assertions to one event."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from stepwatch_plugins.validation.cmssw import rounding
from stepwatch_plugins.validation.cmssw.log import LOGITS, Abort, Event, Printed

PAIRING_CHECKS = (
    "fp16_size_matches",
    "fp16_matches_fp32",
    "masked_net_equals_pt_plus_phi",
    "minibatch_matches_full",
)
_CHECK_BY_EXPRESSION = {
    "0.0 <= particles": "inputs_in_range",
    "FP16.const_view().metadata().size()": "fp16_size_matches",
    "diff < 1e-2": "fp16_matches_fp32",
    "masked_net.const_view()": "masked_net_equals_pt_plus_phi",
    "4.0 <= r": "regression_in_range",
}
_SUM_EXPRESSION = "std::abs(sum - 1.0)"

Row = tuple[Decimal, ...]


class Verdict(NamedTuple):
    """One check on one row of a table, or on its size. `fault` is None for a pass."""

    check: str
    table: Printed
    row: int | None
    fault: str | None


def verdicts(event: Event) -> Iterator[Verdict]:
    for table in event.tables:
        yield from _single_table(table)
    # Before the first banner, the start of the event is missing and tables cannot be told apart.
    if event.number is not None:
        yield from _paired_tables(event)


def _single_table(table: Printed) -> Iterator[Verdict]:
    for index, row in table.rows.items():
        if table.collection == "particles":
            faults = (
                rounding.range_fault(name, value, 0, 1)
                for name, value in zip(("pt", "eta", "phi"), row, strict=True)
            )
            yield Verdict("inputs_in_range", table, index, next(filter(None, faults), None))
        elif table.collection == "multi_head_net":
            fault = rounding.range_fault("the regression head", row[0], 4, 5)
            yield Verdict("regression_in_range", table, index, fault)
            yield Verdict("classification_sums_to_one", table, index, rounding.sum_fault(row[1:]))
        elif table.collection in LOGITS:
            yield Verdict("logits_sum_to_one", table, index, rounding.sum_fault(row))


def _paired_tables(event: Event) -> Iterator[Verdict]:
    full, fp16 = event.first.get("simple_net"), event.first.get("simple_net_fp16")
    if full and fp16:
        sizes = f"FP16 gives {fp16.size} outputs and FP32 {full.size}"
        yield Verdict("fp16_size_matches", fp16, None, None if fp16.size == full.size else sizes)
    for table, index, (mine,), (reference,) in paired_rows(event, "simple_net_fp16", "simple_net"):
        yield Verdict("fp16_matches_fp32", table, index, rounding.fp16_fault(reference, mine))
    for table, index, (mine,), (whole,) in paired_rows(event, "simple_net_minibatch", "simple_net"):
        yield Verdict("minibatch_matches_full", table, index, rounding.minibatch_fault(whole, mine))
    for table, index, (mine,), (pt, _, phi) in paired_rows(event, "masked_net", "particles"):
        fault = rounding.masked_fault(mine, pt, phi)
        yield Verdict("masked_net_equals_pt_plus_phi", table, index, fault)


def paired_rows(event: Event, name: str, other: str) -> Iterator[tuple[Printed, int, Row, Row]]:
    """Yield a collection's table, and each index that both collections printed with their rows."""
    if (table := event.first.get(name)) and (partner := event.first.get(other)):
        for index, row in table.rows.items():
            if index in partner.rows:
                yield table, index, row, partner.rows[index]


def checks_named_by(abort: Abort) -> tuple[str, ...]:
    """Return the checks that an abort fails, by its expression: line numbers move."""
    if _SUM_EXPRESSION in abort.expression:
        if abort.last_collection == "multi_head_net":
            return ("classification_sums_to_one",)
        if abort.last_collection in LOGITS:
            return ("logits_sum_to_one",)
        return ("classification_sums_to_one", "logits_sum_to_one")
    return tuple(check for text, check in _CHECK_BY_EXPRESSION.items() if text in abort.expression)
