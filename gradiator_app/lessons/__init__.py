"""Lessons: their file format, and those that come with Gradiator as TOML files in this folder."""

SHIPPED = (
    "backpropagation",
    "xor",
    "learning-rate",
    "zero-init",
    "vanishing-gradients",
    "dead-relus",
    "overfitting",
    "optimizers",
)
