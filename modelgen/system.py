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
    """A built model, as `mg.build` returns it. It pickles, and threads may share it.

    Give a state or a parameter by its name or by its SymPy object. The coordinate `x` has the
    velocity `x_dot` and the acceleration `x_ddot`. A state vector holds the coordinates, then their
    velocities, then any first-order states.

    `rhs`, `jac`, `gaps`, `output` and `inverse_dynamics` also take k states at once, as (states,
    k), with one `t` or k of them. The result then has k last. From 200 states on, a small model
    with no contacts, constraints or switches compiles once more, to take them side by side.

    Attributes:
        name: The model's name.
        description: The model's description.
        states: The states' names, in array order.
        params: The parameters' names, in array order.
        contacts: The contacts' names, in array order.
        tables: The names of the tables whose rows a run's `inputs` can replace.
        units: The model's units, as a dict by name.
        p0: The parameters' defaults, read-only.
        rhs: `rhs(t, y, p=None)` gives the rate of the state `y` at the time `t`, in free motion.
            `p` is an array of all parameters, or a dict of changes. It pickles, and suits
            `solve_ivp`.
        inverse_dynamics: `inverse_dynamics(t, y, acceleration, p=None)` gives the generalised
            forces to add, one for each speed, for that acceleration. That is `M a` less the forces
            that the model has already, its damping and friction included. Those of contacts and
            constraints are left out. `acceleration` is a vector, or (speeds, k).
    """

    def __init__(self, backend: Backend) -> None:
        Kernels.__init__(self, backend)
        Studies.__init__(self, backend)
        self.name = self._names.model
        self.description = self._names.description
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
        """Make one run.

        Args:
            t_span: The end time, or `(start, end)`. It may go backwards if all contacts are elastic
                and frictionless. With a terminal event or `until`, the end may be infinite.
            initial: Start values, as a dict of changes, a pandas row read by its labels, or a whole
                array.
            params: Parameters, in the same forms.
            dt: The time between samples. It has no effect on the steps. By default there are 1,001
                even samples. If an event ends the run within the first tenth of the span, they
                cover only the run that took place.
            t_eval: The times of the samples, in place of `dt`. Without it, a run on an endless span
                is made twice, once to find its end and once to sample it.
            rtol: The error allowed in a step, as a part of each state's size.
            atol: The error below which a state counts as noise, as one number or one for each
                state. By default there is none, so the error control has no unit.
            method: "taylor", "implicit", "moreau", or SciPy's "RK23", "RK45", "DOP853", "Radau",
                "BDF" or "LSODA". The default takes Taylor steps, and implicit ones while the motion
                is stiff. The Python backend's default is "DOP853".
            dense_output: Keep `run.sol`, which gives the state at any time.
            max_step: The longest step allowed.
            max_events: More events than this are an error. The default is what fits in 4 GiB of
                log, and at least ten million with up to 100 states.
            until: "rest" ends the run once nothing will move again.
            progress: Show a progress bar.
            sensitivities: The parameters and start values to differentiate by. Read the derivatives
                with `run.sensitivity`.
            step: The length of each step, with `method="moreau"`.
            guess: A dict of the states to solve for at the start, and where to begin. It picks a
                linkage's branch. It overrides the model's `initial`, but not the run's.
            inputs: `{name: (times, values)}`. A parameter holds each value from its time until the
                next, and has its own before the first. A named `Table` gets these rows.

        Returns:
            A `Result`.

        Raises:
            SimulationError: The run could not go on. The error's `result` is the run so far.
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

                compiled = self._driven("sensitivities", request, inputs)
                run = partial(simulate_with, compiled, by=sensitivities)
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
        """Begin a run that you advance piece by piece, and can change in between.

        Args:
            t: The start time.
            initial: Start values, as a dict of changes or a whole array.
            params: Parameters, in the same forms.
            rtol: The error allowed in a step, as a part of each state's size.
            atol: The error below which a state counts as noise. By default there is none.
            max_step: The longest step allowed.
            method: "taylor", "implicit" or "moreau". The default chooses between the first two.
            step: The length of each step, with `method="moreau"`.
            guess: A dict of the states to solve for at the start, and where to begin.
            inputs: `{name: (times, values)}`, for held values of a parameter or a named table's
                rows.

        Returns:
            A `Simulation`.
        """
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
        """Make many runs, one for each entry of the arrays in `initial`, `params` and `guess`.

        The arrays broadcast, so a row and a column give a grid. A run that fails raises nothing,
        and spoils no other.

        From 200 runs on, a small model with no contacts, events, switches or constraints computes
        several at once, by the CPU's vector instructions. They then agree with `simulate` within
        the tolerance, and not to the bit.

        Args:
            t_span: The end time, or `(start, end)`.
            initial: Start values, each a number or an array.
            params: Parameters, each a number or an array.
            dt: The time between samples. Without it or `t_eval`, only the ends are kept.
            t_eval: The times of the samples. An endless span takes this, but not `dt`.
            rtol: The error allowed in a step, as a part of each state's size.
            atol: The error below which a state counts as noise. By default there is none.
            max_step: The longest step allowed.
            max_events: A run with more events than this fails. By default there is no limit.
            until: "rest" ends each run once nothing will move again.
            workers: The number of threads, by default one for each core. The results are the same
                for any number.
            executor: A `concurrent.futures.Executor` or a Dask `Client` to run on. Runs that it
                loses are done locally, with a warning.
            progress: Show a progress bar.
            method: "taylor", "implicit" or "moreau". The default chooses between the first two.
            section: An event or a contact, whose Poincaré section is kept of every run.
            step: The length of each step, with `method="moreau"`.
            guess: The states to solve for at the start, and where to begin, each a number or an
                array.
            inputs: `{name: (times, values)}`, for held values of a parameter or a named table's
                rows.

        Returns:
            An `Ensemble`.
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
        """Make a web page that runs the model live. It needs the `zig` extra.

        Args:
            path: An `.html` file to write.
            sliders: `{name: (low, high)}` of parameters and start values. By default each parameter
                gets one, except integers and those that events reset.
            plot: Up to 8 graphs, each a name or a list of names. By default they show positions and
                energy.
            view: `(elevation, azimuth)` in degrees, for a 3-D view.
            speed: The model's seconds in each second of play.

        Returns:
            The page, which shows in a notebook. It has `to_html()` and `save(path)`.
        """
        from modelgen.explore.page import explore

        return explore(self, self._compiled("explore"), path, sliders, plot, view, speed)

    def _driven(self, what: str, request: Request, inputs: Inputs | None) -> Compiled:
        compiled = self._compiled(what)
        return compiled if inputs is None else with_inputs(compiled, request, inputs)
