"""Rules for turning a gradient into a new weight. Each is plain `Val` code, so a Run compiles it too."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

import numpy as np

from gradiator.graph import FLOAT, Array, Shape
from gradiator.modes import no_grad
from gradiator.val import LEAF, Val

type Number = Val | float  # a Val inside a Run, where options are inputs of the program
type Slots = dict[str, Val]  # what an optimizer remembers about one parameter
type Options = Mapping[str, Any]

_BELOW_ONE = ("betas", "alpha")


class Optimizer:
    """Subclass it and write `slots` and `update`. `params` holds Vals, or dicts of "params" and options.

    With `decay_vectors=False`, weight decay spares biases and norm gains: anything of rank 0 or 1.
    """

    optional: ClassVar[tuple[str, ...]] = ("weight_decay", "momentum", "dampening")  # None when 0, so skipped
    switches: ClassVar[tuple[str, ...]] = ("nesterov", "decay_vectors")  # yes or no, even if given as 1 or 0

    update: Callable[..., Val]  # (weight, grad, slots, **options) -> the new weight; it also changes `slots`

    def __init__(self, params: Iterable[Any], **defaults: Any) -> None:
        self.defaults = defaults
        self.param_groups: list[dict[str, Any]] = []
        self.state: dict[Val, Slots] = {}
        listed = [] if isinstance(params, Val) else list(params)
        if not listed:
            raise ValueError("The optimizer needs a list of parameters, such as model.parameters().")
        for group in listed if isinstance(listed[0], dict) else [{"params": listed}]:
            self.add_param_group(group)

    def add_param_group(self, group: Options) -> None:
        params = [group["params"]] if isinstance(group["params"], Val) else list(group["params"])
        if not all(isinstance(each, Val) and each.op is LEAF for each in params):
            raise TypeError("An optimizer can only change Vals that were created directly, such as parameters.")
        everything = [*params, *self.parameters()]
        if len(set(everything)) < len(everything):
            raise ValueError("A parameter was given to the optimizer more than once.")
        options = {**self.defaults, **group, "params": params}
        self.check(self.options_of(options))
        self.param_groups.append(options)

    def parameters(self) -> list[Val]:
        return [parameter for group in self.param_groups for parameter in group["params"]]

    def options_of(self, group: Options) -> dict[str, Any]:
        return {name: group[name] for name in self.defaults}

    def check(self, options: Options) -> None:
        for name, option in options.items():
            if isinstance(option, str) and name == "lr":
                raise TypeError(f"lr must be a number, not the text {option!r}.")
            limit = 1 if name in _BELOW_ONE else math.inf
            for number in option if isinstance(option, tuple | list) else [option]:
                if isinstance(number, int | float | np.number) and not 0 <= number < limit:
                    allowed = "at least 0 and below 1" if limit == 1 else "a finite number, 0 or more"
                    raise ValueError(f"{name} must be {allowed}, not {option}.")
        if options.get("nesterov") and (not options["momentum"] or options["dampening"]):
            raise ValueError("Nesterov momentum needs a momentum above 0, and no dampening.")

    def slots(self, options: Options) -> tuple[str, ...]:
        """What to remember for each parameter. All start as zeros; "step" is one number, not an array."""
        return ()

    def empty_slots(self, shape: Shape, options: Options) -> dict[str, Array]:
        return {name: np.zeros(() if name == "step" else shape, FLOAT) for name in self.slots(options)}

    def updated(self, weight: Val, grad: Val, slots: Slots, options: Options) -> Val:
        """`update`, with the options that are switched off for this weight set to None."""
        used = dict(options)
        if not used.pop("decay_vectors", True) and weight.ndim < 2:
            used["weight_decay"] = None
        for name in self.optional:
            if name in used and not isinstance(used[name], Val) and not used[name]:
                used[name] = None
        with no_grad():
            return self.update(weight, grad, slots, **used)

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = None

    def step(self) -> None:
        for group in self.param_groups:
            options = self.options_of(group)
            for weight in group["params"]:
                if weight.grad is not None:
                    slots = self.state.setdefault(weight, {})
                    if slots.keys() != set(self.slots(options)):
                        for name, zeros in self.empty_slots(weight.shape, options).items():
                            slots.setdefault(name, Val(zeros, device=weight.backend or "auto"))
                    weight.assign(self.updated(weight, weight.grad, slots, options))


class SGD(Optimizer):
    """Step downhill. With momentum, keep part of the earlier steps' speed, like a ball rolling."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
        *,
        decay_vectors: bool = True,
    ) -> None:
        options = {"momentum": momentum, "dampening": dampening, "nesterov": nesterov}
        super().__init__(params, lr=lr, weight_decay=weight_decay, decay_vectors=decay_vectors, **options)

    def slots(self, options: Options) -> tuple[str, ...]:
        if not options["momentum"]:
            return ()
        return ("momentum_buffer", "step") if options["dampening"] else ("momentum_buffer",)

    def update(
        self,
        weight: Val,
        grad: Val,
        slots: Slots,
        lr: Number,
        momentum: Number | None,
        dampening: Number | None,
        weight_decay: Number | None,
        nesterov: bool,
    ) -> Val:
        if weight_decay is not None:
            grad = grad + weight_decay * weight
        if momentum is None:
            return weight - lr * grad
        push = grad
        if dampening is not None:
            push = grad * (1 - dampening * (slots["step"] > 0))  # as in PyTorch, the first step is whole
            slots["step"] = slots["step"] + 1
        velocity = slots["momentum_buffer"] = momentum * slots["momentum_buffer"] + push
        return weight - lr * (grad + momentum * velocity if nesterov else velocity)


class RMSprop(Optimizer):
    """Divide each gradient by its recent typical size, so that all weights move at a similar pace."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        momentum: float = 0.0,
        *,
        decay_vectors: bool = True,
    ) -> None:
        options = {"alpha": alpha, "eps": eps, "momentum": momentum}
        super().__init__(params, lr=lr, weight_decay=weight_decay, decay_vectors=decay_vectors, **options)

    def slots(self, options: Options) -> tuple[str, ...]:
        return ("square_avg", "momentum_buffer") if options["momentum"] else ("square_avg",)

    def update(
        self,
        weight: Val,
        grad: Val,
        slots: Slots,
        lr: Number,
        alpha: Number,
        eps: Number,
        weight_decay: Number | None,
        momentum: Number | None,
    ) -> Val:
        if weight_decay is not None:
            grad = grad + weight_decay * weight
        slots["square_avg"] = alpha * slots["square_avg"] + (1 - alpha) * grad.square()
        direction = grad / (slots["square_avg"].sqrt() + eps)
        if momentum is not None:
            direction = slots["momentum_buffer"] = momentum * slots["momentum_buffer"] + direction
        return weight - lr * direction


class Adam(Optimizer):
    """Momentum and RMSprop together: the recent mean gradient, divided by its recent typical size."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        *,
        decay_vectors: bool = True,
    ) -> None:
        options = {"betas": tuple(betas), "eps": eps}
        super().__init__(params, lr=lr, weight_decay=weight_decay, decay_vectors=decay_vectors, **options)

    def slots(self, options: Options) -> tuple[str, ...]:
        return ("step", "exp_avg", "exp_avg_sq")

    def update(
        self,
        weight: Val,
        grad: Val,
        slots: Slots,
        lr: Number,
        betas: tuple[Number, Number],
        eps: Number,
        weight_decay: Number | None,
    ) -> Val:
        if weight_decay is not None:
            weight, grad = self.decayed(weight, grad, lr, weight_decay)
        beta1, beta2 = betas
        step = slots["step"] = slots["step"] + 1
        mean = slots["exp_avg"] = beta1 * slots["exp_avg"] + (1 - beta1) * grad
        mean_square = slots["exp_avg_sq"] = beta2 * slots["exp_avg_sq"] + (1 - beta2) * grad.square()
        # Both averages start at 0, so after t steps they are too small by the factor 1 − βᵗ. Correcting
        # lr and eps for that, not the averages, gives the same step with fewer passes over the weights.
        size_so_far = (1 - beta2**step).sqrt()
        rate = lr * size_so_far / (1 - beta1**step)
        return weight - rate * (mean / (mean_square.sqrt() + eps * size_so_far))

    def decayed(self, weight: Val, grad: Val, lr: Number, weight_decay: Number) -> tuple[Val, Val]:
        return weight, grad + weight_decay * weight


class AdamW(Adam):
    """Adam that shrinks the weights directly, so the decay is not rescaled along with the gradient."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        *,
        decay_vectors: bool = True,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, decay_vectors=decay_vectors)

    def decayed(self, weight: Val, grad: Val, lr: Number, weight_decay: Number) -> tuple[Val, Val]:
        return weight * (1 - lr * weight_decay), grad


OPTIMIZERS: dict[str, type[Optimizer]] = {kind.__name__: kind for kind in (SGD, RMSprop, Adam, AdamW)}
