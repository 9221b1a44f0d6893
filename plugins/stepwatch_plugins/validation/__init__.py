"""Results of inference validation."""
