"""The metrics and checks of a graph dump."""

from stepwatch.sdk import Metric

_METRICS = (
    Metric("graphs", "count", "neither", "Whole records; one is written per execution."),
    Metric("unique_graphs", "count", "lower", "Distinct graphs; each is compiled.", "headline"),
    Metric("ordinal_graphs", "count", "neither", "Records in the file of one `ordinal`."),
    Metric("ordinal_unique_graphs", "count", "lower", "Distinct graphs of one `ordinal`."),
    Metric("site_graphs", "count", "neither", "Records triggered in one `site`."),
    Metric("site_unique_graphs", "count", "lower", "Distinct graphs first seen in one `site`."),
    Metric("named_graphs", "count", "neither", "Records with one graph `name`."),
    Metric("max_graph_nodes", "count", "lower", "Nodes of the largest graph, in its notation."),
    Metric("max_graph_inputs", "count", "neither", "Most inputs of a graph, as printed."),
    Metric("max_graph_outputs", "count", "neither", "Most root hashes of a graph."),
    Metric("max_input_bytes", "bytes", "lower", "Largest total of a graph's inputs."),
    Metric("input_shape_variants", "count", "lower", "Shapes of an `input` whose shape varies."),
    Metric("max_sharded_inputs", "count", "neither", "Most inputs split over devices (SPMD HLO)."),
    Metric(
        "max_sharded_outputs", "count", "neither", "Most outputs split over devices (SPMD HLO)."
    ),
)
METRICS = {metric.name: metric for metric in _METRICS}

CHECKS = {
    "no_recompilation": "No site has more than `allowed_repeats` distinct graphs.",
    "stable_input_shapes": "No input has more than `allowed_repeats` shapes.",
}

REASONS = {
    "shape": "an input changes shape",
    "sharding": "an input changes sharding",
    "ops": "same inputs, other ops or constants",
    "inputs": "other inputs, from another code path or new state",
}
"""Why a graph differs from the earlier ones of its line."""
