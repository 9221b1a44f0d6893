"""The built-in formats. They use `stepwatch.sdk` alone, as an outside plugin does."""
