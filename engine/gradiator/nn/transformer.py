"""A small GPT, and the layers it is made of. Shapes are written with B samples, T positions and width C."""

from __future__ import annotations

import contextlib
import math

import numpy as np

from gradiator.graph import ShapeError
from gradiator.nn import functional as F
from gradiator.nn import init as initial
from gradiator.nn.activations import GELU, Softmax
from gradiator.nn.layers import Dropout, Identity, Linear, Weighted
from gradiator.nn.module import Module, ModuleList, Sequential
from gradiator.nn.normalization import LayerNorm, RMSNorm
from gradiator.ops.elementwise import where
from gradiator.ops.movement import cat
from gradiator.val import Val

MOST_POSITIONS = 8192


class Embedding(Weighted):
    """A table with a learnt vector for each token."""

    def __init__(self, num_embeddings: int, embedding_dim: int, *, init: str = "large") -> None:
        super().__init__((num_embeddings, embedding_dim), bias=False, init=init)
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim

    def forward(self, tokens: Val) -> Val:
        return F.embedding(tokens, self.weight)

    def extra_repr(self) -> str:
        return f"{self.num_embeddings}, {self.embedding_dim}"


class CausalSelfAttention(Module):
    """Each position takes a weighted mean of the positions up to itself, with weights of its own choosing."""

    def __init__(
        self,
        width: int,
        heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        rotary: bool = False,
        *,
        init: str = "default",
    ) -> None:
        if heads < 1 or width % (2 * heads if rotary else heads):
            parts = "heads of even size, as rotary positions need" if rotary else "heads"
            raise ValueError(f"A width of {width} cannot be divided into {heads} {parts}.")
        self.width, self.heads, self.dropout, self.bias, self.rotary = width, heads, dropout, bias, rotary
        self.init = init
        self.qkv = Linear(width, 3 * width, bias, init=init)
        self.weights = Softmax(-1)  # a layer, so that views can show where each head looks
        self.thin_out = _dropout(dropout)
        self.out = Linear(width, width, bias, init=init)

    def forward(self, x: Val) -> Val:
        if x.ndim != 3:
            raise ShapeError(f"expected shape (batch, positions, {self.width}), but got {x.shape}.")
        batch, length, _ = x.shape
        if length > MOST_POSITIONS:
            raise ShapeError(f"attention compares every pair of positions, and takes at most {MOST_POSITIONS:,}.")
        queries, keys, values = (
            part.reshape(batch, length, self.heads, -1).transpose(1, 2)  # [B, heads, T, C / heads]
            for part in self.qkv(x).split(self.width, -1)
        )
        if self.rotary:
            queries, keys = rotate(queries), rotate(keys)
        scores = queries @ keys.mT * (1 / math.sqrt(keys.shape[-1]))  # [B, heads, T, T]
        is_visible = Val(np.tri(length, dtype=bool))
        weights = self.thin_out(self.weights(where(is_visible, scores, -math.inf)))
        mixed: Val = self.out((weights @ values).transpose(1, 2).reshape(x.shape))
        return mixed

    def extra_repr(self) -> str:
        return f"{self.width}, heads={self.heads}"


def rotate(x: Val) -> Val:
    """Rotary positions: turn each pair of features by an angle that grows with the position.

    The product of two turned vectors then depends only on how far apart they are.
    """
    length, half = x.shape[-2], x.shape[-1] // 2
    angles = np.arange(length)[:, None] * 10_000.0 ** (-np.arange(half) / half)
    first, second = x.split(half, -1)
    cos, sin = Val(np.cos(angles)), Val(np.sin(angles))
    return cat([first * cos - second * sin, second * cos + first * sin], -1)


class TransformerBlock(Module):
    """Positions consult each other, then each thinks alone. Both add to the stream, so gradients flow past them."""

    def __init__(
        self,
        width: int,
        heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        rotary: bool = False,
        norm: str = "layer",
        *,
        init: str = "default",
    ) -> None:
        self.width, self.heads, self.dropout, self.bias, self.rotary = width, heads, dropout, bias, rotary
        self.norm, self.init = norm, init
        self.norm1 = _norm(norm, width, bias)
        self.attention = CausalSelfAttention(width, heads, dropout, bias, rotary, init=init)
        self.drop1 = _dropout(dropout)
        self.norm2 = _norm(norm, width, bias)
        self.mlp = Sequential(
            Linear(width, 4 * width, bias, init=init), GELU("tanh"), Linear(4 * width, width, bias, init=init)
        )
        self.drop2 = _dropout(dropout)

    def forward(self, x: Val) -> Val:
        x = x + self.drop1(self.attention(self.norm1(x)))
        stream: Val = x + self.drop2(self.mlp(self.norm2(x)))
        return stream


class GPT(Module):
    """From tokens [B, T] to a score for each possible next token, [B, T, vocab_size].

    `positions` is "learned" or "rotary", and `norm` is "layer" or "rms". With `tied`, the last layer scores
    tokens with the same table that embeds them.
    """

    def __init__(
        self,
        vocab_size: int,
        context: int,
        layers: int,
        heads: int,
        width: int,
        *,
        dropout: float = 0.0,
        bias: bool = False,
        positions: str = "learned",
        norm: str = "layer",
        tied: bool = True,
    ) -> None:
        if positions not in ("learned", "rotary"):
            raise ValueError(f'positions must be "learned" or "rotary", not {positions!r}.')
        self.vocab_size, self.context, self.layers, self.heads, self.width = vocab_size, context, layers, heads, width
        self.dropout, self.bias, self.positions, self.norm, self.tied = dropout, bias, positions, norm, tied
        self.tokens = Embedding(vocab_size, width, init="small")
        self.places = Embedding(context, width, init="small") if positions == "learned" else None
        self.drop = _dropout(dropout)
        rotary = positions == "rotary"
        blocks = [TransformerBlock(width, heads, dropout, bias, rotary, norm, init="small") for _ in range(layers)]
        self.blocks = ModuleList(blocks)
        self.final_norm = _norm(norm, width, bias)
        with initial.placeholders() if tied else contextlib.nullcontext():  # draws no weights only to drop them
            self.head = Linear(width, vocab_size, bias and not tied, init="small")
        if tied:
            self.head.weight = self.tokens.weight
        # Every block adds to the stream twice. Starting those layers smaller keeps its variance from growing.
        for block in blocks:
            for last in (block.attention.out, block.mlp[2]):
                last.weight.assign(last.weight.numpy() / math.sqrt(2 * layers))

    def forward(self, tokens: Val) -> Val:
        if tokens.ndim != 2 or tokens.shape[1] > self.context:
            raise ShapeError(f"expected tokens of shape (batch, at most {self.context}), but got {tokens.shape}.")
        x = self.tokens(tokens)  # [B, T, C]
        if self.places is not None:
            x = x + self.places.weight[: tokens.shape[1]]
        x = self.drop(x)
        for block in self.blocks:
            x = block(x)
        scores: Val = self.head(self.final_norm(x))
        return scores

    def extra_repr(self) -> str:
        return (
            f"{self.vocab_size}, context={self.context}, layers={self.layers}, heads={self.heads}, width={self.width}"
        )


def _dropout(p: float) -> Module:
    """A Dropout draws its noise even at p = 0, since p can be edited. A model without it should not pay for that."""
    return Dropout(p) if p else Identity()


def _norm(kind: str, width: int, bias: bool) -> Module:
    if kind not in ("layer", "rms"):
        raise ValueError(f'norm must be "layer" or "rms", not {kind!r}.')
    return LayerNorm(width, bias=bias) if kind == "layer" else RMSNorm(width)
