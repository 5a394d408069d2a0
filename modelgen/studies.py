"""The methods of `System` that study a model: its stability, fits to data, and its design."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from modelgen.compiled import Compiled
from modelgen.errors import ModelError
from modelgen.runtime import arguments
from modelgen.runtime.arguments import NO_EVENT_LIMIT
from modelgen.runtime.backend import Backend, Request
from modelgen.runtime.progress import tally_bar, time_bar
from modelgen.typing import Array, Bounds, Key, Keys, TimeSpan, Values

# The studies load SciPy, so they are imported where they are used.
if TYPE_CHECKING:
    from pandas import DataFrame

    from modelgen.analysis.design.optimum import Optimum
    from modelgen.analysis.design.steps import Steps
    from modelgen.analysis.fit.fitting import Fit
    from modelgen.analysis.stability.continuation import Branch
    from modelgen.analysis.stability.linearization import Linearization
    from modelgen.analysis.stability.orbits import Orbit
    from modelgen.files import PathLike

    Data: TypeAlias = PathLike | Mapping[Any, ArrayLike] | DataFrame

_NO_TIMES = np.empty(0)
_CYCLE_RTOL = 1e-13


class Studies:
    """Each checks its arguments, makes a `Request` of them, and calls its file in `analysis/`."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._names = backend.names
        self._settings = lru_cache(maxsize=16)(partial(arguments.settings, backend.names))

    def equilibrium(
        self, guess: Values | None = None, *, params: Values | None = None, t: float = 0
    ) -> Array:
        """A state of rest near `guess`, a state or changes to the start. It may be unstable."""
        from modelgen.analysis.stability.equilibria import equilibrium

        return equilibrium(self._compiled("equilibrium"), self._instant(t, guess, params))

    def linearize(
        self,
        y: Values | None = None,
        p: Values | None = None,
        *,
        t: float = 0,
        inputs: Keys = (),
        outputs: Keys = (),
        closed: bool | None = None,
    ) -> Linearization:
        """The motion near `y`, a state or changes to the start.

        `inputs` are parameters, and `outputs` any quantities. The contacts that carry a force
        are held; with `closed=True` all that touch, and with `closed=False` none.
        """
        from modelgen.analysis.stability.linearizing import linearize

        compiled = self._compiled("linearize")
        return linearize(compiled, self._instant(t, y, p), inputs, outputs, closed)

    def lyapunov(
        self,
        t_span: TimeSpan,
        *,
        count: int = 1,
        transient: float = 0,
        initial: Values | None = None,
        params: Values | None = None,
        rtol: float = 1e-10,
        atol: ArrayLike | None = None,
        progress: bool = False,
    ) -> Array:
        """The largest `count` Lyapunov exponents, descending, averaged after a time `transient`."""
        from modelgen.analysis.stability.lyapunov import lyapunov

        compiled = self._compiled("lyapunov")
        request = self._request(t_span, initial, params, rtol, atol, max_events=NO_EVENT_LIMIT)
        with time_bar(request.t0, request.t1, progress) as request.progress:
            return lyapunov(compiled, request, count, transient)

    def periodic_orbit(
        self,
        event: Key,
        *,
        initial: Values | None = None,
        params: Values | None = None,
        ignore: Keys = (),
        count: int = 1,
        rtol: float = _CYCLE_RTOL,
        atol: ArrayLike | None = None,
    ) -> Orbit:
        """A cycle with `count` occurrences of an event or contact, found from a start near it."""
        from modelgen.analysis.stability.orbits import periodic_orbit

        compiled, count = self._compiled("periodic_orbit"), arguments.whole(count, "count", least=1)
        return periodic_orbit(
            compiled, self._request(0, initial, params, rtol, atol), event, ignore, count
        )

    def fit(
        self,
        data: Data | Sequence[Data],
        free: Keys | Mapping[Any, float],
        *,
        initial: Values | Sequence[Values | None] | None = None,
        params: Values | None = None,
        sigma: Values | Sequence[Values] | None = None,
        bounds: Bounds | tuple[ArrayLike, ArrayLike] | None = None,
        t0: float | Sequence[float | None] | None = None,
        columns: Mapping[str, Key] | None = None,
        rtol: float = 1e-10,
        atol: ArrayLike | None = None,
        method: str | None = None,
    ) -> Fit:
        """Least squares for the parameters and start values named in `free`.

        `columns` is {heading: name}, for headings that do not say which quantity they hold. With a
        list of experiments as `data`, `initial`, `sigma` and `t0` may be lists too.
        """
        from modelgen.analysis.fit.fitting import fit

        request = self._request(0, None, params, rtol, atol)
        arguments.set_method(request, "fit", method)
        each = {"data": data, "initial": initial, "sigma": sigma, "t0": t0}
        return fit(self._compiled("fit"), request, free, bounds, columns, **each)

    def trim(
        self,
        hold: Mapping[Any, float],
        free: Keys,
        *,
        guess: Values | None = None,
        params: Values | None = None,
    ) -> tuple[Array, Array]:
        """`(y, p)`: a rest with the states in `hold` at those values, by the parameters `free`."""
        from modelgen.analysis.stability.trim import trim

        return trim(self._compiled("trim"), self._instant(0, guess, params), hold, free)

    def continuation(
        self,
        start: Values | Orbit | None,
        parameter: Key,
        to: float,
        *,
        params: Values | None = None,
        progress: bool = False,
    ) -> Branch:
        """Follows an equilibrium or an `Orbit` as a parameter goes to `to`, round any folds."""
        from modelgen.analysis.stability.continuation import continuation
        from modelgen.analysis.stability.orbits import Orbit

        compiled = self._compiled("continuation")
        index, to = arguments.param_index(self._names, parameter), arguments.number(to, "to")
        if isinstance(start, Orbit):
            orbit, request = start, self._request(0, None, start.section.p, _CYCLE_RTOL, None)
            request.p = arguments.parameters(self._names, params, request.p)
        else:
            orbit, request = None, self._instant(0, start, params)
        with tally_bar("points", progress) as report:
            return continuation(compiled, request, orbit, index, to, report)

    def step(
        self,
        y: ArrayLike,
        dt: float,
        p: Values | None = None,
        *,
        t: ArrayLike = 0,
        inputs: Keys = (),
    ) -> tuple[Array, Array, Array]:
        """The state `dt` later, and its derivatives by `y` and by the parameters in `inputs`.

        `y`, `p` and `t` may have a last axis k, and the results then do.
        """
        return self._steps.take(y, dt, p, t, inputs)

    def optimize(
        self,
        t_span: TimeSpan,
        *,
        integral: Key | None = None,
        terminal: Key | None = None,
        controls: Keys = (),
        free: Keys = (),
        final: Mapping[Any, float] | None = None,
        bounds: Bounds | None = None,
        guess: Mapping[Any, ArrayLike] | None = None,
        intervals: int = 50,
        initial: Values | None = None,
        params: Values | None = None,
        rtol: float = 1e-10,
        atol: ArrayLike | None = None,
        progress: bool = False,
    ) -> Optimum:
        """Minimises the integral of the quantity `integral`, plus the last value of `terminal`.

        `controls` are parameters, held over each of `intervals` equal parts of the span. `free`
        are parameters, start values, or "t" for the end time. `final` is {quantity: value}.
        """
        from modelgen.analysis.design.goals import checked_goal
        from modelgen.analysis.design.optimum import optimize

        compiled, request = (
            self._compiled("optimize"),
            self._request(t_span, initial, params, rtol, atol),
        )
        goal = checked_goal(
            compiled,
            integral=integral,
            terminal=terminal,
            controls=controls,
            free=free,
            final=final,
            bounds=bounds,
            guess=guess,
            intervals=intervals,
        )
        with tally_bar("iterations", progress) as report:
            return optimize(compiled, request, goal, report)

    def _request(
        self,
        t_span: Any,
        initial: Any,
        params: Any,
        rtol: Any,
        atol: Any,
        max_step: Any = None,
        max_events: Any = None,
        until: Any = None,
    ) -> Request:
        """A run by the backend's own method, with no samples."""
        names = self._names
        t0, t1 = arguments.time_span(t_span)
        arguments.check_ending(names, t1, until)
        try:
            checked = self._settings(rtol, atol, max_step, max_events, until)
        except TypeError:  # an array cannot be a key
            checked = arguments.settings(names, rtol, atol, max_step, max_events, until)
        rtol, atol, max_step, max_events, until = checked
        initial, p = arguments.initial_values(names, initial), arguments.parameters(names, params)
        method = self._backend.default_method
        return Request(
            t0, t1, initial, p, _NO_TIMES, rtol, atol, method, max_step, max_events, until
        )

    @cached_property
    def _steps(self) -> Steps:
        from modelgen.analysis.design.steps import Steps

        request = self._request(1, None, None, 1e-10, None, max_events=NO_EVENT_LIMIT)
        return Steps(self._compiled("step"), request)

    def _instant(self, t: Any, y: Any, p: Any) -> Request:
        """A run of no length, with the usual tolerances."""
        t = arguments.number(t, "t")
        return self._request((t, t), y, p, rtol=1e-10, atol=None)

    def _compiled(self, what: str) -> Compiled:
        if not isinstance(self._backend, Compiled):
            raise ModelError(f'The Python backend does not support {what}. Build with backend="c".')
        return self._backend
