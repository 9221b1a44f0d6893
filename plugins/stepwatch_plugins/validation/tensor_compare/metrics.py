"""The format's metrics and checks."""

from stepwatch.sdk import Metric

BENCHMARK = "outputs"

MAX_ABS_ERROR = Metric(
    "max_abs_error",
    "value",
    "lower",
    "Largest absolute difference where both sides are finite.",
    role="headline",
)
MISMATCH_FRACTION = Metric(
    "mismatch_fraction", "ratio", "lower", "Share of elements that are not close.", role="headline"
)
TOP1_AGREEMENT = Metric(
    "top1_agreement",
    "ratio",
    "higher",
    "Share of rows with the same argmax along the last axis.",
    role="headline",
)
MEAN_ABS_ERROR = Metric(
    "mean_abs_error", "value", "lower", "Mean absolute difference where both sides are finite."
)
MAX_REL_ERROR = Metric(
    "max_rel_error", "ratio", "lower", "Largest difference relative to a non-zero reference."
)
COSINE_SIMILARITY = Metric(
    "cosine_similarity", "ratio", "higher", "Cosine of the finite pairs, as two flat vectors."
)
NAN_COUNT = Metric("nan_count", "count", "lower", "NaNs in the candidate.")
INF_COUNT = Metric("inf_count", "count", "lower", "Infinities in the candidate.")
MAX_SUM_ERROR = Metric(
    "max_sum_error", "value", "lower", "For `sums_to_one` tensors: a row sum's largest miss of 1."
)
METRICS = (
    MAX_ABS_ERROR,
    MISMATCH_FRACTION,
    TOP1_AGREEMENT,
    MEAN_ABS_ERROR,
    MAX_REL_ERROR,
    COSINE_SIMILARITY,
    NAN_COUNT,
    INF_COUNT,
    MAX_SUM_ERROR,
)

CHECKS = {
    "same_tensors": "The candidate can be read, and has just the reference's tensor names.",
    "same_shape": "The shapes are equal, without broadcasting.",
    "all_close": "Every element is within atol + rtol × abs(reference).",
    "no_new_nonfinite": "Each NaN or infinity of the candidate is in the reference too.",
    "in_range": "Every candidate value lies in the range that the `range` option declares.",
    "sums_to_one": "Every candidate row sums to 1 along the last axis, within `sum_atol`.",
}
