"""A GPT made of PyTorch's own layers and attention, with the parameter names of Gradiator's."""

import torch
from torch import nn
from torch.nn import functional as F


def make_norm(norm: str, width: int, bias: bool) -> nn.Module:
    return nn.LayerNorm(width, bias=bias) if norm == "layer" else nn.RMSNorm(width)


def rotated(x: torch.Tensor) -> torch.Tensor:
    """Rotary positions as a product of complex numbers."""
    length, size = x.shape[-2:]
    angles = torch.outer(torch.arange(length), 1 / 10_000 ** (torch.arange(0, size, 2) / size))
    turned = torch.complex(*x.chunk(2, -1)) * torch.exp(1j * angles)
    return torch.cat([turned.real, turned.imag], -1)


class Block(nn.Module):
    def __init__(self, width: int, heads: int, bias: bool, rotary: bool, norm: str) -> None:
        super().__init__()
        self.heads, self.rotary = heads, rotary
        self.norm1, self.norm2 = make_norm(norm, width, bias), make_norm(norm, width, bias)
        self.attention = nn.ModuleDict({"qkv": nn.Linear(width, 3 * width, bias), "out": nn.Linear(width, width, bias)})
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width, bias), nn.GELU("tanh"), nn.Linear(4 * width, width, bias))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.attention.qkv(self.norm1(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if self.rotary:
            q, k = rotated(q), rotated(k)
        x = x + self.attention.out(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.mlp(self.norm2(x))


class GPT(nn.Module):
    def __init__(
        self,
        vocab_size: int,
        context: int,
        layers: int,
        heads: int,
        width: int,
        bias: bool,
        positions: str,
        norm: str,
        tied: bool,
    ) -> None:
        super().__init__()
        self.tokens = nn.Embedding(vocab_size, width)
        self.places = nn.Embedding(context, width) if positions == "learned" else None
        self.blocks = nn.Sequential(*[Block(width, heads, bias, positions == "rotary", norm) for _ in range(layers)])
        self.final_norm, self.head = make_norm(norm, width, bias), nn.Linear(width, vocab_size, bias)
        if tied:
            self.head.weight = self.tokens.weight

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        places = 0 if self.places is None else self.places(torch.arange(tokens.shape[1]))
        return self.head(self.final_norm(self.blocks(self.tokens(tokens) + places)))
