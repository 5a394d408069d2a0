"""The methods of `System` that study a model: its stability, fits to data, and its design."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from modelgen.compiled import Compiled
from modelgen.description import Names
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
        self._backend: Backend = backend
        self._names: Names = backend.names
        self._settings = lru_cache(maxsize=16)(partial(arguments.settings, backend.names))

    def equilibrium(
        self, guess: Values | None = None, *, params: Values | None = None, t: float = 0
    ) -> Array:
        """Find a state of rest, stable or not, and return it as an array.

        The search keeps to the constraints, and to the contacts that touch at the guess. A rough
        wheel rolls to its rest. It also keeps the guess's linear conserved totals, such as the mass
        in a reaction. Where Newton's method fails, it tries again from where the motion goes, and
        at last raises `SimulationError`.

        Args:
            guess: Where to search from, as a state or a dict of changes to the start.
            params: Parameters, as a dict of changes or a whole array.
            t: The time.
        """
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
        """Find the linear motion near a state, along the constraints, as a `Linearization`.

        On a switch, as of `Abs(x)` at 0, a derivative is the mean of the two sides'.

        Args:
            y: The state, or a dict of changes to the start.
            p: An array of all parameters, or a dict of changes.
            t: The time.
            inputs: The parameters that give the columns of `B` and `D`.
            outputs: The quantities that give the rows of `C` and `D`.
            closed: Which contacts are held. By default, those that carry a force. True holds all
                that touch, unless they would pull, and those that stick roll. False holds none.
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
        """Find the largest Lyapunov exponents, as a descending array.

        They include impacts and resets. A direction that one of those forgets, or shrinks to below
        a thousand times `rtol`, gives `-inf`. A grazing impact, two impacts at once, or a terminal
        event within the span raises `SimulationError`.

        Args:
            t_span: The end time, or `(start, end)`.
            count: How many. There is one for each independent state, and for each parameter that an
                event resets.
            transient: How long to run before the averaging begins.
            initial: Start values, as a dict of changes or a whole array.
            params: Parameters, in the same forms.
            rtol: The error allowed in a step, as a part of each state's size.
            atol: The error below which a state counts as noise. By default there is none.
            progress: Show a progress bar.
        """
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
        """Find a cycle, stable or not, by Newton's method on its return map. Returns an `Orbit`.

        Without losses, cycles come in families, and you get the one with the start's energy. If no
        cycle is found, it raises `SimulationError`.

        Args:
            event: The event or the contact that occurs in each cycle.
            initial: A start near the cycle, as a dict of changes or a whole array.
            params: Parameters, in the same forms.
            ignore: States that drift, such as a distance walked. One that the motion depends on,
                such as a whirling pendulum's angle, keeps its multiplier.
            count: The number of occurrences in one cycle.
            rtol: The error allowed in a step, as a part of each state's size.
            atol: The error below which a state counts as noise. By default there is none.
        """
        from modelgen.analysis.stability.orbits import periodic_orbit

        compiled, count = self._compiled("periodic_orbit"), arguments.whole(count, "count", least=1)
        request = self._request(0, initial, params, rtol, atol)
        return periodic_orbit(compiled, request, event, ignore, count)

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
        """Find parameters and start values from measurements, by least squares. Returns a `Fit`.

        Args:
            data: Columns named `t` and after any quantities, as a dict, a data frame or a CSV file.
                NaN or a masked value is missing. A column named after a parameter is a held input.
                A list gives several experiments, which share all free values. `initial`, `sigma`
                and `t0` may then be lists too.
            free: The parameters and start values to find, or a dict of their first guesses.
            initial: Start values, which are fixed unless they are free.
            params: Parameters, which are fixed unless they are free.
            sigma: The noise, in the model's units. It is a number, an array, or a dict of those by
                column. Without it, the standard errors take the noise from the residuals.
            bounds: `{name: (lowest, highest)}`. A restitution, a friction or a positive symbol
                keeps to its own range by itself.
            t0: When the run starts, by default at the first measurement.
            columns: `{heading: name}`, for headings that are not the model's names.
            rtol: The error allowed in a step, as a part of each state's size.
            atol: The error below which a state counts as noise. By default there is none.
            method: "taylor" or "implicit". The default chooses between them.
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
        """Find the parameters that hold some states at given values, at rest. Returns `(y, p)`.

        Args:
            hold: `{state: value}`. A coordinate whose speed is held goes on at that speed.
            free: The parameters to find.
            guess: Where to search from. It takes from `hold` what it does not name. Contacts stay
                open or closed as they are there.
            params: Parameters, as a dict of changes or a whole array.
        """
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
        """Follow an equilibrium or a cycle as a parameter changes. Returns a `Branch`.

        Args:
            start: An `Orbit`, or a guess at an equilibrium. None is the model's start.
            parameter: The parameter to change.
            to: Its last value. The branch goes round any folds on the way.
            params: Parameters at the start, as a dict of changes or a whole array.
            progress: Show a progress bar.
        """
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
        """Take a step through any impacts, with its derivatives. Returns `(y, A, B)`.

        `A` is the derivative of the new state by the old, and `B` that by `inputs`. If `y`, `p` or
        `t` has a last axis k, it takes k steps, and the results have that axis too.

        Args:
            y: The state at the start.
            dt: The length of the step.
            p: An array of all parameters, or a dict of changes.
            t: The time at the start.
            inputs: The parameters that give the columns of `B`.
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
        """Minimise one quantity's integral plus another's last value. Returns an `Optimum`.

        Args:
            t_span: The end time, or `(start, end)`.
            integral: The quantity to integrate. If it jumps, make its integral a state in `odes`.
            terminal: The quantity whose last value is added. For the least time, give "t" here and
                in `free`.
            controls: The parameters to vary. Each is held over each interval.
            free: Parameters and start values to find, or "t" for the end time.
            final: `{quantity: value}` at the end.
            bounds: `{name: (lowest, highest)}`. A state or an output keeps to them at the
                intervals' ends.
            guess: `{name: values at even times}`. By default states go straight to `final`.
            intervals: The number of equal parts of the span.
            initial: Start values, as a dict of changes or a whole array.
            params: Parameters, in the same forms.
            rtol: The error allowed in a step, as a part of each state's size.
            atol: The error below which a state counts as noise. By default there is none.
            progress: Show a progress bar.
        """
        from modelgen.analysis.design.goals import checked_goal
        from modelgen.analysis.design.optimum import optimize

        compiled = self._compiled("optimize")
        request = self._request(t_span, initial, params, rtol, atol)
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
