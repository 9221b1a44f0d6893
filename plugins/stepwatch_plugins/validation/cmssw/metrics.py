"""The format's metrics and checks."""

from stepwatch.sdk import Metric

BENCHMARK = "inspection"

EVENTS = Metric("events", "count", "neither", "Events whose banner was printed.")
STREAMS_OK = Metric("streams_ok", "count", "neither", "Streams that printed their OK line.")
ASSERTION_FAILURES = Metric("assertion_failures", "count", "lower", "Failed assertions.")
COLLECTION_SIZE = Metric(
    "collection_size", "count", "neither", "A collection's largest size over the events."
)
OUTPUT_MEAN = Metric(
    "output_mean", "value", "neither", "Mean of the printed reco_pt, or of the regression head."
)
FP16_MAX_ABS_DIFF = Metric(
    "fp16_max_abs_diff",
    "value",
    "lower",
    "Largest difference between printed FP32 and FP16 outputs; 0.01 is rounding noise.",
)
FP16_PROVEN_REL_DIFF = Metric(
    "fp16_proven_rel_diff",
    "ratio",
    "lower",
    "Largest relative FP16 drift that the rounding of printed values cannot explain.",
    role="headline",
)
METRICS = (
    FP16_PROVEN_REL_DIFF,
    FP16_MAX_ABS_DIFF,
    OUTPUT_MEAN,
    COLLECTION_SIZE,
    EVENTS,
    STREAMS_OK,
    ASSERTION_FAILURES,
)

CHECKS = {
    "inputs_in_range": "Each particle's pt, eta and phi lie in [0, 1].",
    "fp16_size_matches": "The FP16 and FP32 SimpleNet outputs have one size.",
    "fp16_matches_fp32": "The FP16 SimpleNet output is within 1% of the FP32 one.",
    "masked_net_equals_pt_plus_phi": "The masked net's output is pt + phi.",
    "regression_in_range": "The regression head lies in [4, 5].",
    "classification_sums_to_one": "The three class probabilities sum to 1.",
    "logits_sum_to_one": "The ten image probabilities sum to 1.",
    "minibatch_matches_full": "SimpleNet gives the same output in minibatches as in one batch.",
    "job_completed": "The job printed its OK line and did not abort.",
}
