"""The metrics of the `eplb-log` format."""

from stepwatch.sdk import Metric

BENCHMARK = "experts"
MIN_CHANGE = 0.05

MEAN = Metric(
    "logged_balancedness",
    "ratio",
    "higher",
    "Mean of the samples: the balancedness lines of passes with tokens.",
    role="headline",
    min_change=MIN_CHANGE,
)
MEDIAN = Metric("logged_balancedness_median", "ratio", "higher", "Median of the samples.")
LOWEST = Metric("logged_balancedness_min", "ratio", "higher", "Lowest sample; noisy.")
SAMPLES = Metric("balancedness_samples", "count", "neither", "Lines of passes with tokens.")
IDLE = Metric("idle_samples", "count", "neither", "Lines of passes without tokens; left out.")
BEFORE = Metric(
    "balancedness_before_rebalance", "ratio", "higher", "Mean until the first rebalance ended."
)
AFTER = Metric(
    "balancedness_after_rebalance", "ratio", "higher", "Mean since the first rebalance ended."
)
REBALANCES = Metric("rebalances", "count", "neither", "Finished rebalances, without profile runs.")
REBALANCE_TIME = Metric("rebalance_time", "s", "lower", "Mean time of the rebalances that log one.")
SKIPPED = Metric("rebalances_skipped", "count", "neither", "Rebalances that the engine skipped.")

METRICS = (MEAN, MEDIAN, LOWEST, SAMPLES, IDLE, BEFORE, AFTER, REBALANCES, REBALANCE_TIME, SKIPPED)
