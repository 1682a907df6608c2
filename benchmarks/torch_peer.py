"""A workload in PyTorch: eager, and compiled inside a CUDA graph. Float32, with TF32 off."""

from __future__ import annotations

import gc
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from benchmarks.workloads import Workload

STEPS_A_READ = 256


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.qkv, self.out = heads, nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = [part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in self.qkv(x).chunk(3, -1)]
        return self.out(F.scaled_dot_product_attention(*parts, is_causal=True).transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm1, self.attention, self.norm2 = nn.LayerNorm(width), Attention(width, heads), nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU("tanh"), nn.Linear(4 * width, width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x + self.attention(self.norm1(x))
        return x + self.mlp(self.norm2(x))


class GPT(nn.Module):
    def __init__(self, vocabulary: int, context: int, layers: int, heads: int, width: int) -> None:
        super().__init__()
        self.tokens, self.places = nn.Embedding(vocabulary, width), nn.Embedding(context, width)
        self.blocks = nn.Sequential(*[Block(width, heads) for _ in range(layers)])
        self.final_norm, self.head = nn.LayerNorm(width), nn.Linear(width, vocabulary)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.head(self.final_norm(self.blocks(self.tokens(tokens) + self.places.weight)))


class TorchPeer:
    def __init__(self, workload: Workload, data: tuple[np.ndarray, ...], weights: dict[str, Any], gpu: bool) -> None:
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        torch.compiler.reset()
        if gpu:
            gc.collect()
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()
        self.workload, self.device = workload, "cuda" if gpu else "cpu"
        self.inputs, self.labels = (torch.as_tensor(each, device=self.device) for each in data)
        self.model = (
            GPT(workload.classes, *workload.row_shape, *workload.gpt) if workload.gpt else workload.sequential(nn)
        )
        self.model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        self.model.to(self.device)
        self.order = torch.randint(workload.rows, (STEPS_A_READ, workload.batch), device=self.device)

    def first_losses(self, steps: int) -> list[float]:
        step = self._stepper(self._scores)
        batches = torch.arange(steps * self.workload.batch, device=self.device).reshape(steps, -1)
        return [step(rows)[0].item() for rows in batches]

    def forms(self) -> Iterator[tuple[str, Callable[[], object], int]]:
        """(name, a function that trains and reads the metrics back, the steps in one call)"""
        eager, batches = self._stepper(self._scores), itertools.cycle(self.order)
        yield "torch eager", lambda: [score.item() for score in eager(next(batches))], 1
        if self.device == "cuda":
            yield "torch compiled", *self._captured()

    def peak_bytes(self) -> int | None:
        return torch.cuda.max_memory_allocated() if self.device == "cuda" else None

    def _scores(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits, labels = self.model(self.inputs[rows]).flatten(0, -2), self.labels[rows].flatten()
        return F.cross_entropy(logits, labels), (logits.argmax(-1) == labels).float().mean()

    def _stepper(self, scores: Any, **options: bool) -> Callable[[torch.Tensor], tuple[torch.Tensor, torch.Tensor]]:
        parameters = list(self.model.parameters())
        optimizer = torch.optim.Adam(parameters, 1e-3, fused=True, **options)

        def step(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
            optimizer.zero_grad()
            loss, accuracy = scores(rows)
            loss.backward()
            if self.workload.clip:
                nn.utils.clip_grad_norm_(parameters, self.workload.clip)
            optimizer.step()
            return loss.detach(), accuracy

        return step

    def _captured(self) -> tuple[Callable[[], object], int]:
        step = self._stepper(torch.compile(self._scores), capturable=True)
        is_large = bool(self.workload.gpt) and self.workload.batch > 32
        length, replays = (4, 1) if is_large else (16, 1 if self.workload.gpt else STEPS_A_READ // 16)
        warm_up, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        warm_up.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(warm_up):
            for rows in self.order[:3]:
                step(rows)
        torch.cuda.synchronize()
        gc.collect()  # freeing anything on the GPU during the capture would spoil it
        with torch.cuda.graph(graph, capture_error_mode="relaxed"):
            metrics = torch.stack([score for rows in self.order[:length] for score in step(rows)])

        def train() -> object:
            kept = []
            for _ in range(replays):
                graph.replay()
                kept.append(metrics.clone())
            return torch.cat(kept).cpu()

        return train, length * replays
