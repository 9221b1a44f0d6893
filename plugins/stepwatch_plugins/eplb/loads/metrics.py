"""The metrics and checks of the `eplb` format."""

from stepwatch.sdk import Metric

BENCHMARK = "experts"
MIN_CHANGE = 0.05

MOE_LAYERS = Metric(
    "moe_layers", "count", "neither", "Layers with some load; without loads, the placement's rows."
)
LOGICAL_EXPERTS = Metric("logical_experts", "count", "neither", "Experts in one layer.")
RECORDED_STEPS = Metric("recorded_steps", "count", "neither", "Steps with some load.")
ROUTED_TOKENS = Metric(
    "routed_tokens", "tokens", "neither", "All counts added up: a token counts once per expert."
)
EXPERT_SKEW = Metric(
    "expert_skew", "ratio", "lower", "Busiest expert over the mean expert, averaged over layers."
)
EXPERT_SKEW_MAX = Metric("expert_skew_max", "ratio", "lower", "Expert skew of the worst layer.")
DEAD_EXPERTS = Metric(
    "dead_experts", "count", "lower", "Experts without a token, added up over MoE layers."
)
PHYSICAL_SLOTS = Metric("physical_slots", "count", "neither", "Slots in one layer.")
REDUNDANT_SLOTS = Metric("redundant_slots", "count", "neither", "Slots minus experts, per layer.")
MAX_REPLICAS = Metric("max_replicas", "count", "neither", "Most replicas that one expert has.")
DUPLICATE_REPLICAS = Metric(
    "duplicate_replicas", "count", "lower", "Slots that repeat an expert of their own GPU."
)
BALANCEDNESS = Metric(
    "balancedness",
    "ratio",
    "higher",
    "Mean GPU load over the busiest GPU's, averaged over layers; 1 is perfect.",
    role="headline",
    min_change=MIN_CHANGE,
)
BALANCEDNESS_WEIGHTED = Metric(
    "balancedness_weighted", "ratio", "higher", "The layers' summed means over their summed maxima."
)
BALANCEDNESS_MIN = Metric("balancedness_min", "ratio", "higher", "Balancedness of the worst layer.")
LAYER_BALANCEDNESS = Metric("layer_balancedness", "ratio", "higher", "Balancedness of one layer.")
STEP_BALANCEDNESS = Metric(
    "step_balancedness", "ratio", "higher", "Balancedness of each step and layer, averaged."
)
IMBALANCE_RATIO = Metric(
    "imbalance_ratio", "ratio", "lower", "Max / mean − 1 of each step and layer, averaged."
)
NODE_BALANCEDNESS = Metric("node_balancedness", "ratio", "higher", "Balancedness between nodes.")
REBALANCED_BALANCEDNESS = Metric(
    "rebalanced_balancedness", "ratio", "higher", "Balancedness of a placement fitted to the loads."
)

METRICS = (
    BALANCEDNESS,
    BALANCEDNESS_WEIGHTED,
    BALANCEDNESS_MIN,
    LAYER_BALANCEDNESS,
    STEP_BALANCEDNESS,
    IMBALANCE_RATIO,
    NODE_BALANCEDNESS,
    REBALANCED_BALANCEDNESS,
    EXPERT_SKEW,
    EXPERT_SKEW_MAX,
    DEAD_EXPERTS,
    MOE_LAYERS,
    LOGICAL_EXPERTS,
    RECORDED_STEPS,
    ROUTED_TOKENS,
    PHYSICAL_SLOTS,
    REDUNDANT_SLOTS,
    MAX_REPLICAS,
    DUPLICATE_REPLICAS,
)

CHECKS = {
    "slots_divide_evenly": "Every GPU has as many slots, and every node as many GPUs, as the next.",
    "expert_ids_in_range": "Every slot names an expert that exists.",
    "every_expert_placed": "Every expert has a slot in every MoE layer.",
    "shapes_match": "The loads can be paired with one placement, layer by layer.",
    "replica_counts_match": "`logcnt` agrees with `phy2log`.",
    "replicas_on_distinct_gpus": "No device of a vllm-ascend map holds an expert twice.",
}
ESSENTIAL_CHECKS = (
    "slots_divide_evenly",
    "expert_ids_in_range",
    "every_expert_placed",
    "shapes_match",
)
"""If one of these fails, no balancedness is reported."""
