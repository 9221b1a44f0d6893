"""The metrics and checks of an HLO dump. All but `modules` have the param `module`."""

from stepwatch.sdk import Metric

_METRICS = (
    Metric("modules", "count", "lower", "Compilations in the dump.", "headline"),
    Metric("module_compilations", "count", "lower", "Compilations of one `module` name."),
    Metric("instructions_before", "count", "neither", "Instructions as traced."),
    Metric("instructions", "count", "neither", "Instructions after optimisation."),
    Metric("fusions", "count", "neither", "Fusion instructions after optimisation."),
    Metric("partitions", "count", "neither", "Devices that the module is partitioned over."),
    Metric("collective_ops", "count", "lower", "Instructions of the collective `op`."),
    Metric("collective_calls", "count", "lower", "The same, times their loops' trip counts."),
    Metric("collective_bytes", "bytes", "lower", "Result bytes per device of those calls."),
    Metric("total_collective_ops", "count", "lower", "Collective instructions of every kind."),
    Metric(
        "total_collective_bytes",
        "bytes",
        "lower",
        "Result bytes per device of all collective calls in one execution.",
        "headline",
    ),
    Metric("async_collective_ops", "count", "higher", "Collectives that may overlap compute."),
    Metric("argument_bytes", "bytes", "lower", "Memory per device for the arguments."),
    Metric("output_bytes", "bytes", "lower", "Memory per device for the results."),
    Metric("aliased_bytes", "bytes", "neither", "Argument memory that is reused for results."),
    Metric("temp_bytes", "bytes", "lower", "Memory per device for temporaries."),
    Metric("total_bytes", "bytes", "lower", "All memory that is planned per device.", "headline"),
)
METRICS = {metric.name: metric for metric in _METRICS}

CHECKS = {"no_recompilation": "No module name is compiled more than `allowed_repeats` times."}

MEMORY_KINDS = {
    "argument_bytes": "arguments",
    "output_bytes": "outputs",
    "aliased_bytes": "aliased",
    "temp_bytes": "temporaries",
}
