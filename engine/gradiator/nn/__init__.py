"""Layers and losses, with PyTorch's names, argument order and weight layouts."""

from gradiator.nn import functional, init
from gradiator.nn.activations import (
    GELU,
    Activation,
    LeakyReLU,
    LogSoftmax,
    ReLU,
    Sigmoid,
    SiLU,
    Softmax,
    Softplus,
    Tanh,
)
from gradiator.nn.layers import AvgPool2d, Conv2d, Dropout, Flatten, Identity, Linear, MaxPool2d, Upsample
from gradiator.nn.lora import LoRA
from gradiator.nn.losses import BCELoss, BCEWithLogitsLoss, CrossEntropyLoss, L1Loss, MSELoss, NLLLoss
from gradiator.nn.module import Buffer, Module, ModuleList, Parameter, Sequential
from gradiator.nn.normalization import BatchNorm1d, BatchNorm2d, LayerNorm, RMSNorm
from gradiator.nn.transformer import GPT, CausalSelfAttention, Embedding, TransformerBlock

__all__ = [
    "GELU",
    "GPT",
    "Activation",
    "AvgPool2d",
    "BCELoss",
    "BCEWithLogitsLoss",
    "BatchNorm1d",
    "BatchNorm2d",
    "Buffer",
    "CausalSelfAttention",
    "Conv2d",
    "CrossEntropyLoss",
    "Dropout",
    "Embedding",
    "Flatten",
    "Identity",
    "L1Loss",
    "LayerNorm",
    "LeakyReLU",
    "Linear",
    "LoRA",
    "LogSoftmax",
    "MSELoss",
    "MaxPool2d",
    "Module",
    "ModuleList",
    "NLLLoss",
    "Parameter",
    "RMSNorm",
    "ReLU",
    "Sequential",
    "SiLU",
    "Sigmoid",
    "Softmax",
    "Softplus",
    "Tanh",
    "TransformerBlock",
    "Upsample",
    "functional",
    "init",
]  # fmt: skip
