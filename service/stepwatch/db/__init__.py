"""Tables, engines and queries: the only SQL, and the only code that knows the dialect."""
