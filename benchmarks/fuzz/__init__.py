"""A seeded fuzzer for the readers. `python -m benchmarks.fuzz` runs a campaign, and the tests a short one."""
