"""Training, serving and micro-benchmark results."""
