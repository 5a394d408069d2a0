"""`System`: a built model, as users call it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from modelgen.compiled import Compiled
from modelgen.compiled.duals import output_slopes
from modelgen.compiled.inputs import with_inputs
from modelgen.errors import ModelError, OutOfMemoryError, SimulationError
from modelgen.quantities import is_group, key_name, listed
from modelgen.result import Result
from modelgen.runtime import arguments, endless
from modelgen.runtime.arguments import NO_EVENT_LIMIT
from modelgen.runtime.backend import Backend, Request
from modelgen.runtime.points import points_of
from modelgen.runtime.progress import time_bar
from modelgen.scipy_events import GapEvent
from modelgen.studies import Studies
from modelgen.toolchain.host import cores
from modelgen.typing import Array, Bounds, Groups, Inputs, Key, Keys, TimeSpan, Values

# The studies load SciPy, so they are imported where they are used.
if TYPE_CHECKING:
    from concurrent.futures import Executor

    from distributed import Client
    from scipy.integrate import OdeSolver

    from modelgen.analysis.control.simulation import Simulation
    from modelgen.analysis.ensemble.runs import Ensemble
    from modelgen.explore.page import Explorer
    from modelgen.files import PathLike

_FEWER_SAMPLES = "Use a larger dt, or a shorter span: samples do not affect accuracy."


class System(Studies):
    """A model's kernels, and everything that runs on them.

    Wherever a method takes `p`, it is an array of all parameters or a dict of changes. `rhs`,
    `jac`, `gaps`, `output` and `inverse_dynamics` also take `y` as (states, k), with one `t` or k
    of them, and then put k last.
    """

    rhs: Callable[..., Array]
    inverse_dynamics: Callable[..., Array]

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self.name = self._names.model
        self.description = self._names.description
        self.states = self._names.states
        self.params = self._names.params
        self.contacts = self._names.contacts
        tables = backend.description.tables if isinstance(backend, Compiled) else ()
        self.tables = tuple(dict.fromkeys(name for name, _ in tables if name))
        self.units = dict(self._names.units)
        self.p0 = _read_only(arguments.parameters(self._names, None))
        self.rhs = backend.rhs  # bound directly: a wrapper would cost more than the kernel
        has_masses = backend.kind.has_inverse_dynamics
        self.inverse_dynamics = backend.inverse_dynamics if has_masses else _no_inverse_dynamics
        self._output_index = {name: index for index, name in enumerate(backend.output_names)}

    def __repr__(self) -> str:
        return f"<System {self.name!r}: {', '.join(self.states)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return System, (self._backend,)

    @cached_property
    def y0(self) -> Array:
        """The default start state."""
        unset = arguments.initial_values(self._names, None)
        return _read_only(self._backend.start_state(0.0, unset, self.p0))

    def jac(self, t: float, y: ArrayLike, p: Values | None = None) -> Array:
        """The exact Jacobian of `rhs` by the state."""
        if points := points_of(self._names, t, y, p):
            return self._backend.at_points("jac", points)
        return self._backend.jacobian(t, y, p)

    def gaps(self, t: float, y: ArrayLike, p: Values | None = None) -> Array:
        """All gaps, positive where free."""
        if points := points_of(self._names, t, y, p):
            return self._backend.at_points("gaps", points)
        return self._backend.gaps(*self._point(t, y, p))

    def impact(
        self,
        t: float,
        y: ArrayLike,
        contact: int | Key | Iterable[int | Key],
        p: Values | None = None,
    ) -> Array:
        """The state after an impact at a contact: an index, a name, or a list of them."""
        t, y, p = self._point(t, y, p)
        listed = [contact] if isinstance(contact, str) or not np.iterable(contact) else contact
        return self._backend.impact(t, y, sorted({self._contact_index(c) for c in listed}), p)

    def energy(self, t: float, y: ArrayLike, p: Values | None = None) -> float:
        """The energy of a Lagrangian model."""
        _require(self._backend.kind.has_energy, "energy")
        return self._backend.energy(*self._point(t, y, p))

    def mass_matrix(self, t: float, y: ArrayLike, p: Values | None = None) -> Array:
        """The mass matrix of a Lagrangian model."""
        _require(self._backend.kind.has_mass_matrix, "mass_matrix")
        return self._backend.mass_matrix(*self._point(t, y, p))

    def output(self, name: Keys, t: float, y: ArrayLike, p: Values | None = None) -> Any:
        """An output of the model, or for a list of names a vector of them."""
        rows = self._output_rows(name)
        if points := points_of(self._names, t, y, p):
            values = self._backend.at_points("outputs", points)
            for i in np.flatnonzero(~np.isfinite(np.atleast_2d(values[rows])).all(0))[:1]:
                self._finite_outputs(values[:, i], rows, "The", points.t[i])  # raises
            return values[rows]
        return self._finite_outputs(self._backend.outputs(t, y, p), rows, "The", t)

    def output_jac(self, name: Keys, t: float, y: ArrayLike, p: Values | None = None) -> Array:
        """An output's gradient by the state, or for a list of names a matrix of them."""
        rows, gradients = self._output_rows(name), self._backend.output_jacobian
        if isinstance(self._backend, Compiled) and self._backend.description.outputs_use_forces:
            gradients = partial(output_slopes, self._backend)
        return self._finite_outputs(gradients(t, y, p), rows, "The gradient of the", t)

    def scipy_events(self, p: Values | None = None) -> list[Callable[..., float]]:
        """The gaps as terminal events for `solve_ivp`, which can step over them."""
        values = arguments.parameters(self._names, p)
        return [GapEvent(self, index, values) for index in range(len(self.contacts))]

    def simulate(
        self,
        t_span: TimeSpan,
        *,
        initial: Values | None = None,
        params: Values | None = None,
        dt: float | None = None,
        t_eval: ArrayLike | None = None,
        rtol: float = 1e-10,
        atol: ArrayLike | None = None,
        method: str | type[OdeSolver] | None = None,
        dense_output: bool = False,
        max_step: float | None = None,
        max_events: int | None = None,
        until: str | None = None,
        progress: bool = False,
        sensitivities: Keys | None = None,
        step: float | None = None,
        guess: Values | None = None,
        inputs: Inputs | None = None,
    ) -> Result:
        """One run, to an end time or over `(start, end)`. `guess` picks a linkage's branch.

        `inputs` is {name: (times, values)}: held values of a parameter, or a named table's rows.
        """
        request = self._request(t_span, initial, params, rtol, atol, max_step, max_events, until)
        if guess is not None:
            request.guess = arguments.initial_values(self._names, guess, "guess")
        arguments.set_method(request, "simulate", method, step)
        request.dense_output = bool(dense_output)
        backend = self._backend if inputs is None else self._driven("inputs", request, inputs)
        t0, t1 = request.t0, request.t1
        try:
            if t_eval is None and math.isinf(t1):
                with time_bar(t0, t1, progress) as request.progress:
                    request.times = endless.sample_times(backend.simulate, request, dt)
            else:
                request.times = arguments.sample_times(t0, t1, dt, t_eval, len(self.states))
            run: Callable[[Request], Result] = backend.simulate
            if sensitivities is not None and listed(sensitivities):
                from modelgen.analysis.tangents.sensitivities import simulate_with

                run = partial(
                    simulate_with, self._driven("sensitivities", request, inputs), by=sensitivities
                )
            if progress:
                with time_bar(t0, t1, progress) as request.progress:
                    result = run(request)
            else:
                result = run(request)
            if result.stopped_by and t_eval is None and dt is None:
                return endless.spanning(result, run, request)
            return result
        except MemoryError as error:
            raise OutOfMemoryError.of(error, _FEWER_SAMPLES) from None

    def start(
        self,
        t: float = 0,
        *,
        initial: Values | None = None,
        params: Values | None = None,
        rtol: float = 1e-10,
        atol: ArrayLike | None = None,
        max_step: float | None = None,
        method: str | None = None,
        step: float | None = None,
        guess: Values | None = None,
        inputs: Inputs | None = None,
    ) -> Simulation:
        """A run that is advanced piece by piece, and can be changed in between."""
        from modelgen.analysis.control.simulation import Simulation

        request = self._request((t, t), initial, params, rtol, atol, max_step, NO_EVENT_LIMIT)
        if guess is not None:
            request.guess = arguments.initial_values(self._names, guess, "guess")
        arguments.set_method(request, "start", method, step)
        return Simulation(self._driven("start", request, inputs), request)

    def ensemble(
        self,
        t_span: TimeSpan,
        *,
        initial: Values | None = None,
        params: Values | None = None,
        dt: float | None = None,
        t_eval: ArrayLike | None = None,
        rtol: float = 1e-10,
        atol: ArrayLike | None = None,
        max_step: float | None = None,
        max_events: int | None = None,
        until: str | None = None,
        workers: int | None = None,
        executor: Executor | Client | None = None,
        progress: bool = False,
        method: str | None = None,
        section: Key | None = None,
        step: float | None = None,
        guess: Values | None = None,
        inputs: Inputs | None = None,
    ) -> Ensemble:
        """Many runs. Values in `initial`, `params` and `guess` may be arrays, which broadcast.

        `section` names an event or a contact, whose Poincaré section is kept of every run.
        """
        from modelgen.analysis.ensemble.members import members
        from modelgen.analysis.ensemble.runs import ensemble

        limit = NO_EVENT_LIMIT if max_events is None else max_events
        request = self._request(t_span, None, None, rtol, atol, max_step, limit, until)
        arguments.set_method(request, "ensemble", method, step)
        compiled = self._driven("ensemble", request, inputs)
        threads = cores() if workers is None else arguments.whole(workers, "workers", least=1)
        try:
            if dt is not None or t_eval is not None:
                t0, t1 = request.t0, request.t1
                request.times = arguments.sample_times(t0, t1, dt, t_eval, len(self.states))
            runs = members(self._names, initial, params, guess)
            return ensemble(compiled, request, runs, section, threads, executor, progress)
        except MemoryError as error:
            raise OutOfMemoryError.of(error, "Use fewer runs at a time, or a larger dt.") from None

    def explore(
        self,
        path: PathLike | None = None,
        *,
        sliders: Bounds | None = None,
        plot: Groups = (),
        view: tuple[float, float] | None = None,
        speed: float = 1,
    ) -> Explorer:
        """A web page that runs the model live, saved as an `.html` or shown in a notebook.

        `sliders` is `{name: (low, high)}` of parameters and start values, and `plot` names graphs.
        """
        from modelgen.explore.page import explore

        return explore(self, self._compiled("explore"), path, sliders, plot, view, speed)

    def _driven(self, what: str, request: Request, inputs: Inputs | None) -> Compiled:
        compiled = self._compiled(what)
        return compiled if inputs is None else with_inputs(compiled, request, inputs)

    def _point(self, t: float, y: Any, p: Any) -> tuple[float, Array, Array]:
        values = self.p0 if p is None else arguments.parameters(self._names, p)
        return arguments.number(t, "t"), arguments.state(self._names, y), values

    def _output_rows(self, name: Any) -> int | list[int]:
        if isinstance(name, str) and name in self._output_index:
            return self._output_index[name]
        if is_group(name):
            return [self._output_rows(key_name(each)) for each in name]  # type: ignore[misc]
        return arguments.index_of(name, self._backend.output_names, "output")

    def _finite_outputs(self, values: Array, rows: int | list[int], what: str, t: float) -> Any:
        chosen = values[rows]
        if math.isfinite(chosen) if isinstance(chosen, float) else np.isfinite(chosen).all():
            return chosen
        row = next(row for row in np.atleast_1d(rows) if not np.isfinite(values[row]).all())
        raise SimulationError(
            f"{what} output {self._backend.output_names[row]!r} is not a finite real number at "
            f"t = {float(t):.12g}. Check the state, and look for a division by zero, or a root or "
            "log of a negative value."
        )

    def _contact_index(self, contact: Any) -> int:
        if not isinstance(contact, (int, np.integer)):
            return arguments.index_of(contact, self.contacts, "contact")
        if not -len(self.contacts) <= contact < len(self.contacts):
            raise ModelError(f"There is no contact {contact}: the model has {len(self.contacts)}.")
        return int(contact) % len(self.contacts)


def _require(has_it: bool, what: str) -> None:
    if not has_it:
        raise ModelError(f"{what} needs a Lagrangian model. For another kind, add an output.")


def _no_inverse_dynamics(*_: Any, **__: Any) -> Array:
    raise ModelError(
        "inverse_dynamics needs masses and forces. Use an mg.Lagrangian, or Kane's equations."
    )


def _read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array
