"""Timings beside the peers. Run one with `python -m benchmarks.NAME`, such as `standard` or `sweep`."""
