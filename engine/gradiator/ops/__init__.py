"""Every operation the engine knows, by family.

An op is written once: its shape rule, NumPy evaluation, WGSL, gradient and formula stand together.
In a gradient, `y` is the op's result and `grad` is the gradient of the loss with respect to `y`.

Begin with `elementwise.py`, then `matmul.py` and `activations.py`. The `wgsl` methods can wait for a second reading.
"""
