"""Measurements that stay out of the tests. Run one as `python -m benchmarks.NAME`."""
