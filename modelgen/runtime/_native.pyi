from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[Any]

ABI: int
FIT_ORDER: int

def abi_of(entry: object) -> int: ...

class Library:
    dtype: np.dtype[Any]
    rows: list[tuple[int, int]]
    outputs: int
    operations: int
    def __init__(self, entry: object, tables: bytes) -> None: ...

class Options:
    def __init__(
        self,
        request: Any,
        *,
        keep_events: bool = ...,
        stop: tuple[int, int] = ...,
        time_tangent: float = ...,
    ) -> None: ...

class Run:
    t: float
    y: _Array
    p: _Array
    extremes: list[tuple[float, float]]
    fault: tuple[int, float]
    sample_count: int
    stats: dict[str, Any]
    def __init__(self, library: Library) -> None: ...
    def start(self, t: float, initial: _Array, p: _Array, options: Options) -> int: ...
    def sample_into(self, t: _Array, *arrays: _Array | None) -> None: ...
    def take_last_sample(self) -> None: ...
    def sample_now(self, *arrays: _Array) -> None: ...
    def advance(self, to: float, budget: int) -> int: ...
    def set(self, y: _Array, p: _Array) -> int: ...
    def settle(self, end: float) -> int: ...
    def follow(self, to: float, states: _Array) -> int: ...
    def evaluate(
        self, quantity: int, t: float, y: _Array, p: _Array | None, count: int
    ) -> tuple[int, _Array]: ...
    def evaluate_impact(
        self, t: float, y: _Array, p: _Array, contacts: Sequence[int]
    ) -> tuple[int, _Array]: ...
    def take_log(self, steps: bool) -> _Array: ...

class RightHandSide(Run):
    def __init__(
        self,
        library: Library,
        defaults: _Array,
        names: Sequence[str],
        *callbacks: Callable[..., Any],
    ) -> None: ...
    def rhs(self, t: float, y: Any, p: Any = ...) -> _Array: ...

class Batch(Run):
    def run_all(
        self, t0: float, t1: float, options: Options, budget: int, *arrays: _Array | None
    ) -> None: ...
    def run_in_lanes(
        self, entry: object, t0: float, t1: float, options: Options, *arrays: _Array
    ) -> None: ...
