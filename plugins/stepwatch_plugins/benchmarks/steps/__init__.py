"""What the formats that log one line per training step share."""
