"""The reference backend, which also serves machines without a GPU."""
