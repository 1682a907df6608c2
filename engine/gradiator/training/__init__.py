"""Runs, their timelines, and the thread that trains them."""
