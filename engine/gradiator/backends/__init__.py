"""Choosing where computations run."""

from __future__ import annotations

import functools
import threading

from gradiator.backends.base import Backend, DeviceError

DEVICES = ("auto", "wgpu", "numpy")

_choosing = threading.RLock()  # two threads must not each open the adapter


def get_backend(device: str | Backend = "auto") -> Backend:
    """The backend for "wgpu", "numpy" or "auto": a hardware adapter if there is one, else NumPy."""
    if not isinstance(device, str):
        return device
    with _choosing:
        return _open(device)


@functools.cache
def _open(device: str) -> Backend:
    # Imported here because loading wgpu takes longer than all the rest of Gradiator.
    if device == "numpy":
        from gradiator.backends.numpy.backend import NumpyBackend

        return NumpyBackend()
    if device == "wgpu":
        from gradiator.backends.wgpu.backend import WgpuBackend

        return WgpuBackend()
    if device == "auto":
        from gradiator.backends.wgpu.adapters import list_adapters

        return _open("wgpu" if any(adapter.is_hardware for adapter in list_adapters()) else "numpy")
    raise DeviceError(f"There is no device called {device!r}. Choose one of: {', '.join(DEVICES)}.")
