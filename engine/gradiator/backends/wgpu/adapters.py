"""The GPUs, real or simulated, that wgpu finds on this machine."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import platform
from dataclasses import dataclass, field
from typing import Any

import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

from gradiator.backends.base import DeviceError

HOW_TO_GET_AN_ADAPTER = (
    "Install or update your graphics driver (Vulkan on Linux, Metal on macOS, DirectX 12 on Windows). "
    "On Debian or Ubuntu, `sudo apt-get install mesa-vulkan-drivers` adds drivers for Intel and AMD, "
    'and a software adapter. The "numpy" device needs no adapter.'
)
_KINDS = {"DiscreteGPU": "discrete GPU", "IntegratedGPU": "integrated GPU", "VirtualGPU": "virtual GPU"}


@dataclass(frozen=True)
class Adapter:
    name: str
    kind: str  # "discrete GPU", "integrated GPU", "virtual GPU" or "software"
    api: str
    driver: str
    handle: Any = field(repr=False, compare=False)

    @property
    def is_hardware(self) -> bool:
        return self.kind != "software"


@functools.cache
def list_adapters() -> tuple[Adapter, ...]:
    """Every usable adapter, the best first."""
    # Probing warns of each window system that is absent, none of which computing needs.
    logging.getLogger("wgpu").setLevel(logging.ERROR)
    if "XDG_RUNTIME_DIR" not in os.environ:  # no desktop: Mesa's GPU chooser would print errors looking for one
        os.environ.setdefault("NODEVICE_SELECT", "1")
    with contextlib.suppress(RuntimeError):  # raised if the program has already started wgpu itself
        set_instance_extras(backends=["Primary"])  # OpenGL lists the same hardware again, with weaker compute
    found = [
        Adapter(
            name=handle.info["device"],
            kind=_KINDS.get(handle.info["adapter_type"], "software"),
            api=handle.info["backend_type"],
            driver=handle.info["description"] or platform.platform(),  # Metal's has no version but the system's
            handle=handle,
        )
        for handle in wgpu.gpu.enumerate_adapters_sync()
    ]
    ranking = [*_KINDS.values(), "software"]
    return tuple(sorted(found, key=lambda adapter: ranking.index(adapter.kind)))


def best_adapter() -> Adapter:
    if not (adapters := list_adapters()):
        raise DeviceError(f"wgpu found no adapter on this machine. {HOW_TO_GET_AN_ADAPTER}")
    return adapters[0]
