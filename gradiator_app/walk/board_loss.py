"""The loss of one sample, and its slope, in the textbook's terms."""

import numpy as np

from gradiator.training.explain.explanation import Explanation
from gradiator.training.objectives import ABSOLUTE, BINARY, CROSS_ENTROPY, SQUARED
from gradiator_app.walk.chain import Dense
from gradiator_app.walk.writing import Working, factor, figure, numbered


class SampleLoss:
    """A loss that has no textbook form here is shown as the whole batch's, with its slopes as plain numbers."""

    def __init__(self, explanation: Explanation, last: Dense, name: str, sample: int) -> None:
        self.names, self.outputs = last.a_names, last.a.value[sample].astype(float)
        self.batch_loss, count = float(explanation[-1].value), len(self.names)
        labels = next((node.value[sample] for node in explanation if node.name == "labels"), np.zeros(0))
        self.label = np.ravel(labels)
        is_class = self.label.size == 1 and count > 1
        self.targets = (np.arange(count) == self.label[0]).astype(float) if is_class else self.label.astype(float)
        is_textbook = name in (SQUARED, ABSOLUTE, BINARY, CROSS_ENTROPY) and len(self.targets) == count
        self.kind = name if is_textbook else ""
        self.t = ["t"] if count == 1 else [numbered("t", unit + 1) for unit in range(count)]
        self.target = f"t = {', '.join(map(figure, self.targets))}" if len(self.targets) else "not given"
        #: The batch's loss is the mean of this many, so its gradients are that much smaller than the sample's own.
        self.samples_averaged = len(explanation.rows) if is_textbook else 1
        self.note = f"How wrong the answer is, measured by {name}." if is_textbook else "The loss of the whole batch."

    @property
    def log_probabilities(self) -> np.ndarray:
        scores = np.append(self.outputs, 0) if self.kind == BINARY else self.outputs
        return np.asarray(scores - np.logaddexp.reduce(scores))

    def working(self) -> list[Working]:
        count, errors = len(self.names), self.outputs - self.targets if self.kind else self.outputs
        if self.kind in (SQUARED, ABSOLUTE):
            term, power = ("({} − {})²", 2) if self.kind == SQUARED else ("|{} − {}|", 1)
            mean = "{}" if count == 1 else f"({{}}) / {count}"
            formula = mean.format(" + ".join(map(term.format, self.names, self.t, strict=False)))
            numbers = mean.format(
                " + ".join(map(term.format, map(figure, self.outputs), map(factor, self.targets), strict=False))
            )
            return [Working("L", formula, numbers, figure(np.mean(np.abs(errors) ** power)))]
        if not self.kind:
            return [Working("L", "", "", figure(self.batch_loss))]
        logs = self.log_probabilities
        p = [figure(each) for each in np.exp(logs)]
        if self.kind == BINARY:
            t = self.targets[0]
            numbers = f"−{figure(t)} × ln {p[0]} − {figure(1 - t)} × ln {p[1]}"
            return [
                Working("p", f"sigmoid({self.names[0]})", f"sigmoid({figure(self.outputs[0])})", p[0]),
                Working("L", "−t ln p − (1 − t) ln(1 − p)", numbers, figure(-t * logs[0] - (1 - t) * logs[1])),
            ]
        numbers = " ".join(f"− {figure(t)} × ln {each}" for t, each in zip(self.targets, p, strict=True) if t)
        return [
            Working("p", f"softmax({', '.join(self.names)})", "", ", ".join(p)),
            Working("L", "−Σ t ln p", numbers, figure(-(self.targets * logs).sum())),
        ]

    def slope(self, unit: int, gradient: float) -> Working:
        name, t, formula, numbers = self.names[unit], self.t[unit], "", ""
        if self.kind in (SQUARED, ABSOLUTE):
            rule = "2 × ({} − {})" if self.kind == SQUARED else "sign({} − {})"
            rule += f" / {len(self.names)}" * (len(self.names) > 1)
            formula, numbers = rule.format(name, t), rule.format(figure(self.outputs[unit]), factor(self.targets[unit]))
        elif self.kind:
            formula = f"{t.replace('t', 'p')} − {t}"
            numbers = f"{figure(np.exp(self.log_probabilities[unit]))} − {figure(self.targets[unit])}"
        return Working(f"∂L/∂{name}", formula, numbers, figure(gradient))
