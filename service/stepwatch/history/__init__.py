"""The questions that people ask of stored results."""
