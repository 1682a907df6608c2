"""A workload in JAX, jitted with many steps in one scan. Images are channels-last, which XLA prefers."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the other libraries need the GPU too

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.workloads import Workload

jax.config.update("jax_default_matmul_precision", "highest")
ACTIVATIONS = {"ReLU": jax.nn.relu, "Tanh": jnp.tanh, "Sigmoid": jax.nn.sigmoid}


class JaxPeer:
    def __init__(self, workload: Workload, data: tuple[np.ndarray, ...], weights: dict[str, Any], gpu: bool) -> None:
        self.workload, self.gpu = workload, gpu
        inputs, labels = data
        self.data = jnp.asarray(inputs.transpose(0, 2, 3, 1) if inputs.ndim == 4 else inputs), jnp.asarray(labels)
        arrays = {name: self._in_own_layout(name, array) for name, array in weights.items()}
        self.weights = {name: each for name, each in arrays.items() if name.endswith(("weight", "bias"))}
        self.running = {name: each for name, each in arrays.items() if "running" in name}

    def first_losses(self, steps: int) -> list[float]:
        batches = jnp.arange(steps * self.workload.batch).reshape(steps, -1)
        return np.asarray(self._scan(1)(self._start(), batches, self.data)[1])[:, 0].tolist()

    def forms(self) -> Iterator[tuple[str, Callable[[], object], int]]:
        """(name, a function that trains and reads the metrics back, the steps in one call)"""
        workload = self.workload
        is_slow = workload.gpt or (not self.gpu and len(workload.row_shape) > 1)
        length = 4 if workload.gpt and workload.batch > 32 else 16 if is_slow else 256
        order = jnp.asarray(np.random.default_rng(0).integers(0, workload.rows, (length, workload.batch)))
        for unroll in (1,) if workload.gpt else (1, 8):
            scan, state = self._scan(unroll), [self._start()]

            def train(scan: Any = scan, state: list[Any] = state) -> object:
                state[0], metrics = scan(state[0], order, self.data)
                return np.asarray(metrics)

            yield f"jax scan {unroll}", train, length

    def _in_own_layout(self, name: str, array: np.ndarray) -> Any:
        if array.ndim == 4:
            return jnp.asarray(array.transpose(2, 3, 1, 0))
        if array.ndim != 2 or name.startswith(("tokens", "places")):
            return jnp.asarray(array)
        channels = [arguments[1] for kind, *arguments in self.workload.layers if kind == "Conv2d"]
        if channels:  # the layer after Flatten
            array = array.reshape(len(array), channels[-1], -1).transpose(0, 2, 1).reshape(array.shape)
        return jnp.asarray(array.T)

    def _start(self) -> Any:
        means, squares = (jax.tree.map(jnp.zeros_like, self.weights) for _ in range(2))
        return *jax.tree.map(jnp.copy, (self.weights, self.running)), means, squares, jnp.float32(0)

    def _scan(self, unroll: int) -> Any:
        def steps(state: Any, order: Any, data: Any) -> Any:
            return jax.lax.scan(lambda state, rows: self._step(state, rows, *data), state, order, unroll=unroll)

        return jax.jit(steps, donate_argnums=0)

    def _step(self, state: Any, rows: Any, inputs: Any, labels: Any) -> Any:
        weights, running, means, squares, count = state

        def scores(weights: Any) -> Any:
            tracked, key = dict(running), jax.random.fold_in(jax.random.key(0), count.astype(int))
            x = inputs[rows]
            logits = self._gpt(weights, x) if self.workload.gpt else self._layers(weights, tracked, x, key)
            right = jnp.take_along_axis(jax.nn.log_softmax(logits), labels[rows][..., None], -1)
            return -right.mean(), ((logits.argmax(-1) == labels[rows]).mean(), tracked)

        (loss, (accuracy, running)), grads = jax.value_and_grad(scores, has_aux=True)(weights)
        if self.workload.clip:
            norm = jnp.sqrt(sum(jnp.square(each).sum() for each in grads.values()))
            grads = jax.tree.map(lambda each: each * jnp.minimum(self.workload.clip / (norm + 1e-6), 1), grads)
        count += 1
        means = jax.tree.map(lambda old, new: old + 0.1 * (new - old), means, grads)
        squares = jax.tree.map(lambda old, new: old + 0.001 * (new * new - old), squares, grads)
        rate, correction = 1e-3 / (1 - 0.9**count), 1 / (1 - 0.999**count)
        weights = jax.tree.map(
            lambda w, m, v: w - rate * m / (jnp.sqrt(v * correction) + 1e-8), weights, means, squares
        )
        return (weights, running, means, squares, count), jnp.stack([loss, accuracy])

    def _layers(self, weights: Any, running: dict[str, Any], x: Any, key: Any) -> Any:
        for number, (kind, *arguments) in enumerate(self.workload.layers):
            weight, bias = weights.get(f"{number}.weight"), weights.get(f"{number}.bias")
            if kind == "Linear":
                x = x @ weight + bias
            elif kind == "Conv2d":
                strides, padding, layout = arguments[3:4] * 2, [(arguments[4],) * 2] * 2, ("NHWC", "HWIO", "NHWC")
                x = jax.lax.conv_general_dilated(x, weight, strides, padding, dimension_numbers=layout) + bias
            elif kind == "MaxPool2d":
                half = x.shape[1] // 2
                x = x[:, : 2 * half, : 2 * half].reshape(len(x), half, 2, half, 2, -1).max((2, 4))
            elif kind == "Flatten":
                x = x.reshape(len(x), -1)
            elif kind == "Dropout":
                kept = 1 - arguments[0]
                x = x * jax.random.bernoulli(jax.random.fold_in(key, number), kept, x.shape) / kept
            elif "Norm" in kind:
                axes = -1 if kind == "LayerNorm" else tuple(range(x.ndim - 1))
                for name, now in () if axes == -1 else (("mean", x.mean(axes)), ("var", x.var(axes, ddof=1))):
                    running[f"{number}.running_{name}"] += 0.1 * (now - running[f"{number}.running_{name}"])
                x = jax.nn.standardize(x, axes) * weight + bias
            else:
                x = ACTIVATIONS[kind](x)
        return x

    def _gpt(self, weights: Any, tokens: Any) -> Any:
        assert self.workload.gpt
        layers, heads, _ = self.workload.gpt

        def linear(name: str, x: Any) -> Any:
            return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

        def norm(name: str, x: Any) -> Any:
            return jax.nn.standardize(x) * weights[f"{name}.weight"] + weights[f"{name}.bias"]

        x = weights["tokens.weight"][tokens] + weights["places.weight"]
        for block in (f"blocks.{number}" for number in range(layers)):
            parts = jnp.split(linear(f"{block}.attention.qkv", norm(f"{block}.norm1", x)), 3, -1)
            mixed = jax.nn.dot_product_attention(
                *[each.reshape(*tokens.shape, heads, -1) for each in parts], is_causal=True
            )
            x = x + linear(f"{block}.attention.out", mixed.reshape(x.shape))
            x = x + linear(f"{block}.mlp.2", jax.nn.gelu(linear(f"{block}.mlp.0", norm(f"{block}.norm2", x))))
        return linear("head", norm("final_norm", x))
