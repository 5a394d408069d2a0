"""`System`: a built model, as users call it."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from modelgen.compiled import Compiled
from modelgen.compiled.inputs import with_inputs
from modelgen.errors import OutOfMemoryError
from modelgen.kernels import Kernels
from modelgen.quantities import listed
from modelgen.result import Result
from modelgen.runtime import arguments, endless
from modelgen.runtime.arguments import NO_EVENT_LIMIT
from modelgen.runtime.backend import Backend, Request
from modelgen.runtime.progress import time_bar
from modelgen.studies import Studies
from modelgen.toolchain.host import cores
from modelgen.typing import Bounds, Groups, Inputs, Key, Keys, TimeSpan, Values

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


class System(Kernels, Studies):
    """A model's kernels, and everything that runs on them.

    Wherever a method takes `p`, it is an array of all parameters or a dict of changes. `rhs`,
    `jac`, `gaps`, `output` and `inverse_dynamics` also take `y` as (states, k), with one `t` or k
    of them, and then put k last.
    """

    def __init__(self, backend: Backend) -> None:
        Kernels.__init__(self, backend)
        Studies.__init__(self, backend)
        self.name = self._names.model
        self.states = self._names.states
        self.params = self._names.params
        tables = backend.description.tables if isinstance(backend, Compiled) else ()
        self.tables = tuple(dict.fromkeys(name for name, _ in tables if name))
        self.units = dict(self._names.units)

    def __repr__(self) -> str:
        return f"<System {self.name!r}: {', '.join(self.states)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return System, (self._backend,)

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
