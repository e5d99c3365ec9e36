"""Benchmarks (`python -m bench`) and the regression gate (`python -m bench.gate`)."""
