"""Saving and opening runs. docs/files.md describes the format."""
