"""Training a grid of settings and seeds side by side."""
