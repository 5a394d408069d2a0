"""Generated code against the reference: kernels at random states, and runs flight by flight."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from modelgen.errors import ModelError, ModelgenError, SimulationError
from modelgen.reference.backend import Reference
from modelgen.reference.constraints import Ranks
from modelgen.reference.findings import Comparison, Finding
from modelgen.reference.flights import compare_runs
from modelgen.reference.motion import Instant
from modelgen.reference.symbols import NotCovered
from modelgen.runtime import arguments
from modelgen.typing import Array

if TYPE_CHECKING:
    from modelgen.system import System

KERNEL_TOLERANCE = 1e-9


def compare(
    compiled: System, reference: System, *, t_end: float = 10.0, seed: int = 0, states: int = 40
) -> Comparison:
    """Compare a system with one built with `backend="python"`, at so many random `states`."""
    backend = reference._backend
    if not isinstance(backend, Reference):
        raise ModelError('The reference must be built with backend="python".')
    t_end = arguments.positive(t_end, "t_end")
    if not isinstance(seed, (int, np.integer)) or seed < 0:
        raise ModelError(f"seed must be a whole number, 0 or more, not {seed!r}.")
    for what in ("states", "params", "contacts"):
        if getattr(compiled, what) != getattr(reference, what):
            names = Finding("names", "list", 0)
            names.add(math.inf, f"{what} {getattr(compiled, what)} and {getattr(reference, what)}")
            return Comparison((names,))

    random = np.random.default_rng(seed)
    points = list(_random_points(reference, backend, t_end, states, random))
    kernels: dict[str, Callable[[System, int, Instant], Any]] = {
        "rhs": lambda system, _, point: system.rhs(*point),
        "jac": lambda system, i, point: (
            system.jac(*point) @ backend.constraints.directions(*points[i])
        ),
    }
    if reference.contacts:
        count = len(reference.contacts)
        struck = [random.choice(count, 1 + i % 2).tolist() for i in range(len(points))]
        kernels["gaps"] = lambda system, _, point: system.gaps(*point)
        kernels["impact"] = lambda system, i, point: system.impact(*point[:2], struck[i], point[2])
    if backend.model.kind.has_energy:
        kernels["energy"] = lambda system, _, point: system.energy(*point)
    if backend.model.kind.has_mass_matrix:
        kernels["mass_matrix"] = lambda system, _, point: system.mass_matrix(*point)
    findings = [_kernel(name, call, compiled, reference, points) for name, call in kernels.items()]
    return Comparison((*findings, *compare_runs(compiled, reference, backend, t_end, random)))


def _random_points(
    reference: System, backend: Reference, t_end: float, count: int, random: np.random.Generator
) -> Iterator[Instant]:
    """Times, states on the constraints, and parameters, at which the model is defined."""
    found, y0 = 0, reference.y0
    usual = _clear_rank(backend, 0, y0, reference.p0)
    for attempt in range(20 * count):
        reach = 0.5 ** (attempt // (2 * count))  # close in on the start if little else is defined
        t = reach * random.uniform(0, t_end)
        y = y0 + reach * (1 + np.abs(y0)) * random.uniform(-1, 1, len(y0))
        # Downwards, so that a restitution of 1 stays in range.
        p = reference.p0 * (1 - attempt % 2 * random.uniform(0, 0.1, len(reference.p0)))
        try:
            y = backend.constraints.project(t, y, p, Ranks())
            reference.rhs(t, y, p)
        except SimulationError:
            continue
        if _clear_rank(backend, t, y, p) < usual:  # the motion is open at a singular position
            continue
        yield Instant(t, y, p)
        found += 1
        if found == count:
            return


def _clear_rank(backend: Reference, t: float, y: Array, p: Array) -> int:
    """How many constraint rows are plainly independent."""
    G = backend.motion.inertia(t, y, p).G
    return int(np.linalg.matrix_rank(G, 1e-4 * np.abs(G).max())) if G.size else 0


def _kernel(
    name: str,
    call: Callable[[System, int, Instant], Any],
    compiled: System,
    reference: System,
    points: list[Instant],
) -> Finding:
    finding = Finding(name, "states", KERNEL_TOLERANCE)
    cases = []
    for index, point in enumerate(points):
        try:
            expected = np.asarray(call(reference, index, point))
            noise = _noise(partial(call, reference, index), point, expected)
        except NotCovered:
            finding.skip("the reference has no friction" if name == "impact" else "too large")
        except ModelgenError:
            finding.skip("the model is not defined there")
        else:
            cases.append((index, expected, noise))
    # Entries that cancel to nothing are measured against their neighbours.
    sizes = [np.abs(expected).max(initial=0) for _, expected, _ in cases]
    for (index, expected, noise), size in zip(cases, sizes, strict=True):
        t, y, p = points[index]
        where = f"t = {t!r}, y = {y.tolist()}, p = {p.tolist()}"
        try:
            difference = np.abs(call(compiled, index, points[index]) - expected)
        except ModelgenError as error:
            finding.add(math.inf, f"{error} ({where})")
            continue
        scale = (
            np.abs(expected) + 1e-3 * max(size, np.median(sizes)) + 10 * noise / KERNEL_TOLERANCE
        )
        finding.add(float(np.max(difference / (scale + 1e-300), initial=0)), where)
    return finding


def _noise(kernel: Callable[[Instant], Any], point: Instant, value: Array) -> Array:
    """How far rounding alone moves the reference, which is no fault of the generated code."""

    def change(nudge: Array) -> Array:
        return np.asarray(kernel(point._replace(y=point.y * (1 + nudge)))) - value

    nudges = np.cos(np.outer([1, 2, 3], np.arange(1, len(point.y) + 1)))
    last_digits = np.abs(change(1e-14 * nudges[0]))
    # A longer nudge stirs every rounding, as in 1 - sin². Taken both ways, its slope cancels.
    return last_digits + sum(np.abs(change(1e-10 * x) + change(-1e-10 * x)) for x in nudges[1:]) / 2
