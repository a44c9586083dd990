"""Measures kitcore through its public API. Start with `python -m benchmarks.run`."""
