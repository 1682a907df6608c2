"""What a backend offers: one op at a time for `Val`, and compiled programs for `Run`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from gradiator.backends.sizes import Usage
from gradiator.graph import Array, Graph, Node

type Arrays = dict[str, Array]
type Stored = Any  # an array wherever a backend keeps it; np.asarray brings it to the host

JOINED = "(joined)"


class DeviceError(RuntimeError):
    """The device is missing, or cannot do what was asked of it."""


class DeviceLost(DeviceError):
    """The device stopped working, and all that was on it is gone. It is opened again when it is next used."""

    def __init__(self, message: str = "The GPU was lost, perhaps to a driver's restart or a sleep.") -> None:
        super().__init__(message)


class Memory(Protocol):
    """Named arrays that stay on the device between steps."""

    nbytes: int
    joined_size: int  # of the array JOINED

    def write(self, arrays: Mapping[str, Array]) -> None: ...

    def read(self, names: Iterable[str]) -> Callable[[], Arrays]:
        """Copy the arrays as the launches so far leave them. Calling the result waits for the copy."""


class Program(Protocol):
    """A graph compiled against particular memories."""

    @property
    def dispatches(self) -> int:
        """How many kernels, or NumPy calls, make one step."""

    @property
    def nbytes(self) -> int:
        """The working memory that it holds."""

    def describe(self) -> str:
        """What one step runs, a line for each call or dispatch."""


class Call(NamedTuple):
    """Run `program` for `steps` steps. Each feed has one row for each step."""

    program: Any
    steps: int
    feeds: Mapping[str, Array]


class Backend(Protocol):
    name: str  # "numpy" or "wgpu"
    label: str  # the hardware, for people

    @property
    def losses(self) -> int:
        """How often the device has been lost. Memories and programs from before a loss are of no use."""

    def fingerprint(self) -> dict[str, str]:
        """Everything about this backend that can change a result's bits."""

    def usage(self) -> Usage:
        """What is allocated now for states, data and programs."""

    def room(self) -> int:
        """The most bytes that one more run could get."""

    def working_bytes(self, graph: Graph) -> int:
        """About what compiling and running a graph will take, besides its memories. Allocates nothing."""

    def evaluate(self, node: Node, inputs: Sequence[Stored]) -> Stored: ...

    def memory(self, arrays: Mapping[str, Array], joined: Sequence[str] = ()) -> Memory:
        """The float arrays named in `joined` can also be read as one, JOINED, with zeros between them."""

    def compile(self, graph: Graph, memories: Sequence[Any]) -> Program: ...

    def launch(self, calls: Sequence[Call]) -> Callable[[], list[Arrays]]:
        """Start the calls, in order. Calling the result waits for each call's outputs, a row for each step."""
