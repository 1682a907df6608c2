"""One stop of the walk through the graph: an equation of pictures, and one of its cells worked out in numbers."""

import numpy as np

from gradiator.graph import Array
from gradiator.ops.activations import LogSoftmax, Softmax
from gradiator.training.explain.arithmetic import arithmetic
from gradiator.training.explain.explanation import Explanation
from gradiator.training.explain.nodes import ExplainedNode
from gradiator_app.walk import op_words as words
from gradiator_app.walk.route import Route, Stop
from gradiator_app.walk.tensors import Tensor, only, source_of
from gradiator_app.walk.writing import Cell, Scene, Working, factor, figure, indexed, optimizer_working, products
from gradiator_app.wording import counted

MOST_PATHS = 4  # drawn where paths meet


class Slide:
    """`terms` alternates pictures and signs, and ends with the result, in which `cell` is the one worked out."""

    def __init__(self, explanation: Explanation, route: Route, stop: Stop, sample: int, cell: Cell | None) -> None:
        self.explanation, self.route, self.node, self.position = explanation, route, stop.node, stop.position
        self.sample, self._picked = sample, cell
        self.op = stop.node.op.name if stop.node.op else ""
        self.title, self.formula, self.note = route.name(stop.node), "", ""
        self.terms: list[Tensor | str] = []
        self.working: list[Working] = []
        self.cell: Cell = ()
        {
            "given": self._given,
            "compute": self._compute,
            "seed": self._seed,
            "meet": self._meet,
            "pass back": self._pass_back,
            "update": self._update,
        }[stop.kind]()

    def scene(self) -> Scene:
        terms = [each if isinstance(each, str) else each.scene() for each in self.terms]
        return {
            "title": self.title,
            "formula": self.formula,
            "note": self.note,
            "terms": terms,
            "working": self.working,
        }

    def _given(self) -> None:
        given = [node for node in self.route.nodes if node.kind == "batch"] or [self.node]
        count = len(self.explanation.rows)
        self.title = f"Batch {self.explanation.batch + 1:,}"
        self.formula = f"{counted(count, 'sample')} from the training set"
        self.note = "They go forward to the loss. Then gradients come back, and the weights move. Press Next."
        self.terms = [self._tensor(node.name, node, node.value, name="") for node in given]

    def _compute(self) -> None:
        node, symbols = self.node, words.input_symbols(self.node)
        inputs = [self._tensor(symbol, each, each.value) for symbol, each in zip(symbols, node.inputs, strict=True)]
        result = self._result("y", node, node.value)
        sign = words.SIGNS.get(self.op)
        self.formula = node.formula if "=" in node.formula.partition(",")[0] else f"y = {node.formula}"
        self.note = words.FORWARD.get(self.op, "")
        self.terms = [term for each in inputs for term in (sign or "", each)][1:]
        self.terms += ["=" if sign else "→", result]
        self.working = [Working(indexed("y", self.cell), "", self._numbers(inputs), figure(node.value[self.cell]))]

    def _numbers(self, inputs: list[Tensor]) -> str:
        """How the chosen cell comes from the inputs, whose cells are marked on the way."""
        if not inputs:
            return ""
        node, cell, first = self.node, self.cell, inputs[0]
        if node.is_elementwise:
            for each in inputs:
                each.marked = only(each.values.shape, source_of(cell, each.values.shape))
            used = [each.values[source_of(cell, each.values.shape)] for each in inputs]
            if self.op in words.SIGNS:
                return f" {words.SIGNS[self.op]} ".join(map(factor, used))
            return f"{self.op}({', '.join(map(figure, used))})"
        if self.op == "matmul":
            a, b = inputs
            a.marked = only(a.values.shape, (*source_of(cell[:-2], a.values.shape[:-2]), cell[-2]))
            b.marked = only(b.values.shape, (*source_of(cell[:-2], b.values.shape[:-2]), slice(None), cell[-1]))
            return products(a.values[a.marked], b.values[b.marked])
        if isinstance(node.op, Softmax | LogSoftmax):
            first.marked = only(node.shape, (*cell[: node.op.axis], slice(None), *cell[node.op.axis + 1 :]))
            x, total = figure(first.values[cell]), figure(np.exp(first.values[first.marked].astype(float)).sum())
            return f"{x} − ln {total}" if isinstance(node.op, LogSoftmax) else f"exp({x}) / {total}"
        if not node.has_grad and self.op not in (*words.MOVES, *words.WEIGHTED_SUMS, "max pool"):
            return ""
        if first.values.dtype.kind != "f" or self.op == "cat":
            return ""
        row = node.pull_back(0, only(node.shape, cell).astype(np.float32))  # of the Jacobian
        first.marked = np.broadcast_to(row != 0, first.values.shape)
        if self.op == "conv2d":
            inputs[1].marked = only(inputs[1].values.shape, cell[1:2])
        used_values, weights = first.values[first.marked], np.broadcast_to(row, first.values.shape)[first.marked]
        if self.op in words.WEIGHTED_SUMS:
            return products(used_values, weights)
        if len(weights) == 1 and abs(weights[0]) == 1:
            return "−" * int(weights[0] < 0) + indexed("x", np.argwhere(first.marked)[0].tolist())
        return ""

    def _seed(self) -> None:
        self.title, self.formula = "Turning back", "∂L/∂L = 1"
        self.note = "A gradient says how fast the loss L changes with a number. L changes with itself at a rate of 1."
        loss = self._tensor("L", self.node, self.node.value)
        self.terms = [loss, "→", self._result("∂L/∂L", self.node, self._grad, "gradient")]

    def _meet(self) -> None:
        arrivals = self.route.arrivals(self.node)
        shares = [reader.passed_back[position] for reader, position in arrivals]
        result = self._result("∂L/∂x", self.node, self._grad, "gradient")
        self.title, self.formula = f"Paths meet at {self.title}", "∂L/∂x = the sum over every path"
        self.note = f"This value was used {len(shares)} times, so it changes the loss along {len(shares)} paths."
        for number, ((reader, _), share) in enumerate(zip(arrivals[:MOST_PATHS], shares, strict=False), 1):
            path = self._tensor(f"path {number}", self.node, share, "gradient", f"from {self.route.name(reader)}")
            path.marked = result.marked
            self.terms += [path, "+"]
        self.terms[-1:] = ["=" if len(shares) <= MOST_PATHS else "+ … =", result]
        numbers = " + ".join(factor(share[self.cell]) for share in shares)
        self.working = [Working(indexed("∂L/∂x", self.cell), "", numbers, figure(self._grad[self.cell]))]

    def _pass_back(self) -> None:
        node, position = self.node, self.position
        source, x = node.inputs[position], words.input_symbols(node)[position]
        share = node.passed_back[position]
        result = self._result(f"∂L/∂{x}", source, share, "gradient", f"for {self.route.name(source)}")
        upstream = self._tensor("∂L/∂y", node, self._grad, "gradient", "upstream gradient")
        upstream.marked, slopes = node.slopes(position, self.cell)
        self.title = f"Back through {self.title}"
        self.formula = f"∂L/∂{x} = ∂L/∂y × ∂y/∂{x}"
        self.note = words.backward(node, position)
        if self.op in words.MOVES:
            self.formula = f"∂L/∂{x} = ∂L/∂y, with each number sent back to where it came from"
            self.terms = [upstream, "→", result]
        elif self.op == "matmul":
            self._back_through_matmul(upstream, result)
        elif self.op == "conv2d":
            other = node.inputs[1 - position]
            local = self._tensor(("filter", "x")[position], other, other.value, "local", "local derivative")
            self.formula = f"∂L/∂{x} = Σ ∂L/∂y × {('filter', 'the patch of x')[position]}"
            self.terms = [upstream, "∗", local, "=", result]
        else:
            self.terms = [upstream, "×", self._local(x, upstream, slopes, result), "=", result]
            if upstream.marked.sum() > 1:
                self.formula, self.terms[3] = f"∂L/∂{x} = Σ ∂L/∂y × ∂y/∂{x}", "Σ→"
        numbers = products(self._grad[upstream.marked], slopes[upstream.marked])
        self.working = [Working(indexed(result.symbol, self.cell), "", numbers, figure(share[self.cell]))]

    def _back_through_matmul(self, upstream: Tensor, result: Tensor) -> None:
        other, symbol = self.node.inputs[1 - self.position], "ba"[self.position] + "ᵀ"
        local = self._tensor(symbol, other, np.swapaxes(other.value, -1, -2), "local", "local derivative")
        line = (slice(None), self.cell[-1]) if self.position == 0 else (self.cell[-2],)
        local.marked = only(local.values.shape, (*source_of(self.cell[:-2], other.shape[:-2]), *line))
        first, second = (upstream, local) if self.position == 0 else (local, upstream)
        self.formula = f"{result.symbol} = {first.symbol} · {second.symbol}"
        self.terms = [first, "·", second, "=", result]

    def _local(self, x: str, upstream: Tensor, slopes: Array, result: Tensor) -> Tensor:
        node, symbol, marked = self.node, f"∂y/∂{x}", upstream.marked
        if (values := node.local_derivative(self.position)) is None:
            if self.op in words.ONE_OUTPUT_EACH:
                node, marked = node.inputs[self.position], result.marked
                values = np.broadcast_to(self.node.pull_back(self.position, np.ones_like(self._grad)), node.shape)
            else:
                symbol, values = indexed(symbol, self.cell), slopes
        local = self._tensor(symbol, node, values, "local", "local derivative")
        local.marked = marked
        return local

    def _update(self) -> None:
        node, update = self.node, self.explanation.updates[self.node.name]
        gradient = self._tensor("g", node, update.gradient, "gradient", "gradient")
        self.cell = gradient.most_telling()
        pictures = [
            gradient,
            self._tensor("w", node, update.before, name="before"),
            self._tensor("change", node, update.after - update.before, "change", "from g"),
            self._tensor("w′", node, update.after, name="after"),
        ]
        for each in pictures:
            each.weight, each.marked = node.name, only(node.shape, self.cell)
        self.terms = [pictures[0], "⇒", pictures[1], "+", pictures[2], "=", pictures[3]]
        last = optimizer_working(arithmetic(self.explanation.optimizer, update, self.cell))[-1]
        self.title, self.formula = f"Update {node.name}", f"w′ = {last.formula}"
        self.note = "Click any weight to see why it moves."
        self.working = [last._replace(name=indexed("w′", self.cell), formula="")]

    @property
    def _grad(self) -> Array:
        assert self.node.grad is not None
        return self.node.grad

    def _tensor(
        self, symbol: str, node: ExplainedNode, values: Array, role: str = "value", name: str | None = None
    ) -> Tensor:
        has_rows = node in self.route.from_samples and values.shape[:1] == (len(self.explanation.rows),)
        return Tensor(
            symbol,
            self.route.name(node) if name is None else name,
            np.asarray(values),
            role,
            sample=self.sample if has_rows and (values.ndim > 2 or values.shape == node.shape) else None,
            weight=node.name if node.name in self.explanation.updates and role == "value" else "",
        )

    def _result(
        self, symbol: str, node: ExplainedNode, values: Array, role: str = "value", name: str | None = None
    ) -> Tensor:
        result, picked = self._tensor(symbol, node, values, role, name), self._picked
        fits = (
            picked and len(picked) == values.ndim and all(0 <= i < n for i, n in zip(picked, values.shape, strict=True))
        )
        self.cell = picked if picked and fits else result.most_telling()
        result.marked = only(values.shape, self.cell)
        return result
