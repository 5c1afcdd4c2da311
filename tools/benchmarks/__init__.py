"""Benchmarks, each beside a peer on the same device in the same run. `python -m tools.benchmarks` runs them all."""
