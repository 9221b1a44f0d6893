"""Expert loads and placements of mixture-of-experts models."""
