"""One batch, taken apart: every value and gradient in it, and why each weight moves."""
