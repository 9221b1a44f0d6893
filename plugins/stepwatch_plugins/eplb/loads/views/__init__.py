"""The page of an `eplb` report, and its figures."""
