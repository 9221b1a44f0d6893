"""The series of a dump."""

from stepwatch.sdk import Measurement, Metric, Params
from stepwatch_plugins.collectives.comm_debug.dump import KINDS, PASSES, PHASES, ROOT, Dump, in_pass

MAX_SERIES_DEPTH = 3
MAX_SERIES_MODULES = 500
MAX_SERIES_KINDS = 30
_ALWAYS_REPORTED = KINDS[:5]

TOTAL = Metric(
    "total_collectives", "count", "lower", "Collectives of one rank, in both passes.", "headline"
)
BY_PASS = Metric("pass_collectives", "count", "lower", "Collectives in one `pass`.")
BY_KIND = Metric(
    "collectives", "count", "lower", "Calls of one `collective` in one `pass`, over all spellings."
)
BY_MODULE = Metric(
    "module_collectives",
    "count",
    "lower",
    f"Collectives of a `module` and its children in one `pass`, down to depth {MAX_SERIES_DEPTH}.",
)
MODULES = Metric("modules", "count", "neither", "Distinct modules that were called.")
SHARDED = Metric(
    "sharded_parameters", "count", "neither", "DTensor parameters with a `Shard` placement."
)
REPLICATED = Metric(
    "replicated_parameters", "count", "neither", "DTensor parameters without a `Shard` placement."
)
DTENSOR_OPS = Metric(
    "dtensor_ops",
    "count",
    "neither",
    "Non-trivial operations on DTensors in one `pass`: forward, backward or recompute.",
)
METRICS = (TOTAL, BY_PASS, BY_KIND, BY_MODULE, MODULES, SHARDED, REPLICATED, DTENSOR_OPS)

_Value = tuple[Metric, int, Params]


def measure(dump: Dump, warnings: list[str]) -> list[Measurement]:
    """Return the measurements, and add a warning where series are left out."""
    model = next((name for name in dump.modules if name != ROOT), ROOT)
    benchmark = model.removeprefix("FSDP") or model
    values: list[_Value] = [
        (TOTAL, dump.totals.total(), {}),
        *((BY_PASS, in_pass(dump.totals, name), {"pass": name}) for name in PASSES),
        *_by_kind(dump, warnings),
        *_by_module(dump, warnings),
        *([] if dump.is_partial else _of_whole_tree(dump)),
    ]
    return [
        metric.measure(benchmark, value, params, file=dump.file) for metric, value, params in values
    ]


def _by_kind(dump: Dump, warnings: list[str]) -> list[_Value]:
    usual = [(name, kind) for kind in _ALWAYS_REPORTED for name in PASSES]
    others = [key for key, _ in dump.totals.most_common() if key not in usual]
    if len(others) > MAX_SERIES_KINDS:
        warnings.append(
            f"Of {len(others):,} series of other collectives, the {MAX_SERIES_KINDS} largest "
            "are kept. The totals count all."
        )
    return [
        (BY_KIND, dump.totals[name, kind], {"collective": kind, "pass": name})
        for name, kind in usual + others[:MAX_SERIES_KINDS]
    ]


def _by_module(dump: Dump, warnings: list[str]) -> list[_Value]:
    modules = [
        module
        for module in dump.modules.values()
        if module.counts.total() and 1 <= len(module.ancestors) <= MAX_SERIES_DEPTH
    ]
    if len(modules) > MAX_SERIES_MODULES:
        warnings.append(
            f"Of {len(modules):,} modules with collectives, the {MAX_SERIES_MODULES} with the "
            "most have series. The view and the findings cover all."
        )
        modules = sorted(modules, key=lambda module: -module.counts.total())[:MAX_SERIES_MODULES]
    return [
        (BY_MODULE, in_pass(module.counts, name), {"module": module.name, "pass": name})
        for module in modules
        for name in PASSES
    ]


def _of_whole_tree(dump: Dump) -> list[_Value]:
    values: list[_Value] = [(MODULES, len(dump.modules) - 1, {})]
    placements = [text for module in dump.modules.values() for text in module.parameters.values()]
    if placements:
        sharded = sum("Shard" in text for text in placements)
        values += [(SHARDED, sharded, {}), (REPLICATED, len(placements) - sharded, {})]
    if dump.operation_rows:
        values += [(DTENSOR_OPS, dump.dtensor_ops[phase], {"pass": phase}) for phase in PHASES]
    return values
