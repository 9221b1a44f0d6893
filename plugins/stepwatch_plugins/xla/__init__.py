"""What torch_xla and the XLA compiler write about compilation."""
