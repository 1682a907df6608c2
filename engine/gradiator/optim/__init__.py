"""Optimizers, learning-rate schedules and gradient clipping."""

from gradiator.optim.clipping import clip_grad_norm_
from gradiator.optim.optimizers import SGD, Adam, AdamW, Optimizer, RMSprop
from gradiator.optim.schedules import Constant, Cosine, Linear, Step

__all__ = [
    "SGD",
    "Adam",
    "AdamW",
    "Constant",
    "Cosine",
    "Linear",
    "Optimizer",
    "RMSprop",
    "Step",
    "clip_grad_norm_",
]
