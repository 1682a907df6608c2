"""Datasets: your own arrays, and the built-in sets."""
