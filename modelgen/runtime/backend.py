"""What a `System` asks of a backend, and the plain data that passes between them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from modelgen.description import Kind, Names
from modelgen.result import Result
from modelgen.runtime.inputs import HeldInputs
from modelgen.typing import Array

if TYPE_CHECKING:
    from modelgen.runtime.points import Kernel, Points

_SHARED_ERROR = 1e-12
AUTOMATIC = "automatic"  # what `method=None` means in the compiled backend
NATIVE_METHODS = (AUTOMATIC, "taylor", "implicit", "moreau")  # in the order of mg_method


@dataclass(slots=True)  # not frozen, which would cost a tenth of a short run
class Request:
    """One run, with every argument checked."""

    t0: float
    t1: float
    initial: Array  # NaN where the model's own start value or guess holds
    p: Array
    times: Array  # of the samples, in the run's direction
    rtol: float
    atol: Array | None  # for each state; None holds each to rtol of its own size
    method: str
    max_step: float
    max_events: int
    until_rest: bool = False
    dense_output: bool = False
    progress: Callable[[float], None] | None = None  # told the time reached, now and then
    step: float = 0  # for method="moreau"
    guess: Array | None = None  # where not NaN, the start is solved for from these
    inputs: HeldInputs | None = None

    def absolute_errors(self, sizes: Array) -> Array:
        """For comparing runs whose states have these sizes: `atol`, or else a part of the largest,
        which allows for the states that move only by its rounding."""
        if self.atol is not None:
            return self.atol
        error = _SHARED_ERROR * np.max(sizes) + np.finfo(float).tiny ** 0.25
        return np.full(len(self.initial), error)

    @property
    def time_scale(self) -> float:
        """The length of the span, or a first guess at it if that is endless."""
        span = abs(self.t1 - self.t0)
        return span if span < np.inf else 1.0


class Backend(Protocol):
    """The compiled kernels, or the Python reference."""

    names: Names
    kind: Kind
    default_method: str
    output_names: tuple[str, ...]

    def rhs(self, t: float, y: Any, p: Any = None) -> Array:
        """Takes `y` and `p` as users give them, because `System.rhs` is this very method."""

    def inverse_dynamics(self, t: float, y: Any, acceleration: Any, p: Any = None) -> Array:
        """Likewise. So do the next two, which give all the outputs, finite or not."""

    def outputs(self, t: float, y: Any, p: Any) -> Array: ...

    def output_jacobian(self, t: float, y: Any, p: Any) -> Array: ...

    def jacobian(self, t: float, y: Any, p: Any) -> Array:
        """Likewise. It may first compile a quicker kernel, since users call it in loops."""

    def at_points(self, kernel: Kernel, points: Points) -> Array:
        """What a kernel gives at each, along a last axis."""

    def gaps(self, t: float, y: Array, p: Array) -> Array: ...

    def impact(self, t: float, y: Array, contacts: Sequence[int], p: Array) -> Array: ...

    def energy(self, t: float, y: Array, p: Array) -> float: ...

    def mass_matrix(self, t: float, y: Array, p: Array) -> Array: ...

    def start_state(self, t: float, initial: Array, p: Array) -> Array:
        """The whole start state: `initial` where not NaN, the model's own, or the constraints'."""

    def simulate(self, request: Request) -> Result: ...
