"""Choosing where computations run."""

from __future__ import annotations

import threading

from gradiator.backends.base import Backend, DeviceError

DEVICES = ("auto", "wgpu", "numpy")

_opened: dict[str, Backend] = {}
_choosing = threading.RLock()  # two threads must not each open the adapter


def get_backend(device: str | Backend = "auto") -> Backend:
    """The backend for "wgpu", "numpy" or "auto": a hardware adapter if there is one, else NumPy."""
    if not isinstance(device, str):
        return device
    if device not in _opened:
        with _choosing:
            _opened[device] = _opened.get(device) or _open(device)
    return _opened[device]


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

        return get_backend("wgpu" if any(adapter.is_hardware for adapter in list_adapters()) else "numpy")
    raise DeviceError(f"There is no device called {device!r}. Choose one of: {', '.join(DEVICES)}.")
