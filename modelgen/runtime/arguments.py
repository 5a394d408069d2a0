"""Checking users' arguments, and turning them into arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from modelgen.description import Names
from modelgen.errors import ModelError
from modelgen.quantities import alternatives, is_labelled, key_name
from modelgen.runtime._native import times_between
from modelgen.runtime.backend import NATIVE_METHODS, Request
from modelgen.typing import Array

DEFAULT_SAMPLES = 1001
MAX_SAMPLED_VALUES = 10**9  # samples times states: 8 GB
SMALL_MODEL_STATES, SMALL_MODEL_EVENTS = 100, 10**7  # allowed even past the log's bytes
NOT_GIVEN: Any = object()
NO_EVENT_LIMIT = 2**62
EVENT_LOG_BYTES = 4 * 2**30
SCIPY_METHODS = ("RK23", "RK45", "DOP853", "Radau", "BDF", "LSODA")


def index_of(key: Any, choices: Sequence[str], what: str) -> int:
    name = key_name(key)
    if name in choices:
        return choices.index(name)
    raise ModelError(f"The model has no {what} {name!r}. {alternatives(name, choices)}")


def state_index(names: Names, key: Any) -> int:
    index = names.state_index.get(key_name(key))
    return index_of(key, names.states, "state") if index is None else index


def param_index(names: Names, key: Any) -> int:
    if (index := names.param_index.get(key_name(key))) is not None:
        return index
    if key_name(key) in names.derived:
        raise ModelError(
            f"Parameter {key_name(key)!r} is derived from others and cannot be set. "
            "Set those, or give it a number in the model."
        )
    return index_of(key, names.params, "parameter")


def settable_name(names: Names, key: Any) -> str:
    """The name of a parameter or a state."""
    name = key_name(key)
    if name in names.derived:
        param_index(names, name)  # raises, and says why
    index_of(name, names.params + names.states, "parameter or state")
    return name


def real_array(value: Any, what: str) -> Array:
    """A masked value is missing, as NaN is."""
    if hasattr(value, "magnitude") and hasattr(value, "units"):  # NumPy would drop the unit
        raise ModelError(
            f"{what} has a unit, {value.units}. Give the number in the model's: value.m_as(unit)."
        )
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biufO" or value is None:
            raise TypeError
        if hasattr(value, "mask") and np.ma.isMaskedArray(value):
            return np.ma.filled(value.astype(np.float64), np.nan)
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        raise ModelError(f"{what} must be real numbers, not {value!r:.80}.") from None


def finite_array(value: Any, what: str) -> Array:
    array = real_array(value, what)
    if not np.isfinite(array).all():
        raise ModelError(f"{what} must be finite, but holds {array[~np.isfinite(array)].flat[0]}.")
    return array


def number(value: Any, what: str) -> float:
    if isinstance(value, (float, int)) and math.isfinite(value):
        return float(value)
    array = finite_array(value, what)
    if array.size != 1:
        raise ModelError(f"{what} must be one number, not {array.size}.")
    return float(array.flat[0])


def positive(value: Any, what: str) -> float:
    checked = number(value, what)
    if checked <= 0:
        raise ModelError(f"{what} must be above 0, not {checked:g}.")
    return checked


def whole(value: Any, what: str, least: int) -> int:
    checked = number(value, what)
    if checked < least or checked != int(checked):
        raise ModelError(f"{what} must be a whole number, {least} or more, not {value}.")
    return int(checked)


def _vector(value: Any, names: Sequence[str], what: str) -> Array:
    if hasattr(value, "to_numpy") and is_labelled(value):
        places = [index_of(key, names, f"{what} entry") for key in value.keys()]
        if sorted(places) != list(range(len(names))):
            raise ModelError(f"{what} needs one value for each of {', '.join(names)}.")
        value = np.take(value.to_numpy(), np.argsort(places), axis=-1)
    array = real_array(value, what)
    if array.size != len(names) or array.ndim > 2 or (array.ndim == 2 and 1 not in array.shape):
        many = " Only rhs, jac, gaps, output and inverse_dynamics take an array of (states, k)."
        raise ModelError(
            f"{what} has shape {array.shape}, but needs {len(names)} values: {', '.join(names)}."
            + many * (what == "y" and array.ndim == 2)
        )
    return np.array(array.reshape(-1))


def state(names: Names, y: Any) -> Array:
    return _vector(y, names.states, "y")


def states(names: Names, y: Any) -> Array:
    """One state, or a column for each of several. The caller checks the shape."""
    if getattr(y, "ndim", 0) == 2 and is_labelled(y.T):  # a data frame with a row for each state
        return np.array([state(names, column) for _, column in y.items()]).T
    return state(names, y) if is_labelled(y) else real_array(y, "y")


def for_control(
    names: Names, speeds: int, t: Any, y: Any, p: Any, acceleration: Any = NOT_GIVEN
) -> tuple[float, Array, Array, Any]:
    """The time, the state, all parameters, and an acceleration for each speed if it is given."""
    if acceleration is not NOT_GIVEN:
        rates = names.rates[names.coordinates : names.coordinates + speeds]
        acceleration = finite_array(_vector(acceleration, rates, "acceleration"), "acceleration")
    return number(t, "t"), state(names, y), parameters(names, p), acceleration


def parameters(names: Names, p: Any, usual: Array | None = None) -> Array:
    """All parameter values, from None, an array, or a dict of changes to the `usual` ones."""
    values = np.array(names.defaults if usual is None else usual, np.float64)
    if p is None:
        return values
    if not is_labelled(p):
        return finite_array(_vector(p, names.params, "p"), "p")
    for key, value in p.items():
        values[param_index(names, key)] = number(value, f"Parameter {key_name(key)!r}")
    return values


def initial_values(names: Names, initial: Any, what: str = "initial") -> Array:
    """The start values that a run is given, and NaN for the rest."""
    if initial is not None and not is_labelled(initial):
        return finite_array(_vector(initial, names.states, what), what)
    values = np.empty(len(names.states))
    values.fill(math.nan)
    for key, value in () if initial is None else initial.items():
        index = state_index(names, key)
        values[index] = number(value, f"The start value of {key_name(key)!r}")
    return values


def time_span(t_span: Any) -> tuple[float, float]:
    """The start, and the end, which may be infinite."""
    if isinstance(t_span, (float, int)) and not math.isnan(t_span):
        return 0.0, float(t_span)
    if type(t_span) is tuple and len(t_span) == 2 and isinstance(t_span[0], (float, int)):
        return number(t_span[0], "t_span"), _end_time(t_span[1])
    ends = real_array(t_span, "t_span").reshape(-1)
    if ends.size not in (1, 2):
        raise ModelError("t_span must be an end time or (start, end). Pass sample times as t_eval.")
    return (number(ends[0], "t_span") if ends.size == 2 else 0.0), _end_time(ends[-1])


def _end_time(value: Any) -> float:
    is_endless = isinstance(value, float) and math.isinf(value)
    return float(value) if is_endless else number(value, "t_span")


def check_ending(names: Names, end: float, until: Any) -> None:
    if math.isinf(end) and until is None and not names.has_terminal_event:
        raise ModelError(
            't_span must be finite, unless a terminal Event or until="rest" ends the run.'
        )


def check_sample_count(samples: float, states: int) -> None:
    if samples * states > MAX_SAMPLED_VALUES:
        raise ModelError(
            f"{samples:.3g} samples of {states} states are past the limit of "
            f"{MAX_SAMPLED_VALUES:.0e} values. Use a larger dt: samples do not affect accuracy."
        )


def even_times(t0: float, t1: float) -> Array:
    return np.linspace(t0, t1, DEFAULT_SAMPLES if t1 != t0 else 1)


def _chosen_times(t0: float, t1: float, t_eval: Any, states: int) -> Array:
    times = real_array(t_eval, "t_eval")
    check_sample_count(times.size, states)
    times = np.array(times, ndmin=1)
    if times_between(times, t0, t1) is not None:
        return times
    finite_array(times, "t_eval")
    if times.ndim != 1 or (np.diff(times) * (1 if t1 >= t0 else -1) < 0).any():
        raise ModelError("t_eval must be a list of times, sorted in the run's direction.")
    raise ModelError(f"t_eval reaches outside t_span, {t0:g} to {t1:g}. Widen t_span.")


def sample_times(t0: float, t1: float, dt: Any, t_eval: Any, states: int) -> Array:
    if dt is not None and t_eval is not None:
        raise ModelError("Give dt or t_eval, not both.")
    if t_eval is not None:
        times = times_between(t_eval, t0, t1)
        if times is not None and len(times) * states <= MAX_SAMPLED_VALUES:
            return times
        return _chosen_times(t0, t1, t_eval, states)
    if math.isinf(t1):
        raise ModelError("dt needs a t_span that ends. Give it an end, or pass t_eval instead.")
    if dt is None:
        return even_times(t0, t1)
    direction = 1.0 if t1 >= t0 else -1.0
    signed = direction * number(dt, "dt")  # a backward run takes either sign
    step = signed if signed > 0 else positive(dt, "dt")
    intervals = abs(t1 - t0) / step
    check_sample_count(intervals + 1, states)
    rounding = 8 * np.finfo(float).eps * max(abs(t0), abs(t1)) / step
    count = max(math.ceil(intervals - rounding), int(t1 != t0))
    times = t0 + direction * step * np.arange(count + 1)
    times[-1] = t1
    return times


def settings(
    names: Names, rtol: Any, atol: Any, max_step: Any, max_events: Any, until: Any
) -> tuple[float, Array | None, float, int, bool]:
    """The arguments that seldom change from one run to the next, in the same order."""
    relative, absolute = tolerances(names, rtol, atol)
    limits = step_limit(max_step), event_limit(names, max_events)
    return relative, absolute, *limits, stops_at_rest(until)


def tolerances(names: Names, rtol: Any, atol: Any) -> tuple[float, Array | None]:
    relative = number(rtol, "rtol")
    if atol is None:
        if not 0 < relative < 1:
            raise ModelError("Without atol, rtol must be above 0 and below 1.")
        return relative, None
    absolute = finite_array(atol, "atol")
    if absolute.ndim == 0:
        absolute = np.full(len(names.states), absolute)
    absolute = _vector(absolute, names.states, "atol")
    smallest = absolute.min()
    if not 0 <= relative < 1 or smallest < 0 or relative == smallest == 0:
        raise ModelError("rtol must be from 0 to below 1, atol 0 or more, and not both 0.")
    absolute.flags.writeable = False  # runs may share it
    return relative, absolute


def set_method(request: Request, caller: str, method: Any, step: Any = None) -> None:
    if method is not None:
        request.method = _method_name(method, caller)
    if request.method == "moreau":
        request.step = _fixed_step(request, caller, step)
    elif step is not None:
        raise ModelError(
            'step is only for method="moreau". The others choose their own steps: use max_step to '
            "limit those, or dt for the time between samples."
        )


def _fixed_step(request: Request, caller: str, step: Any) -> float:
    if caller == "fit":
        raise ModelError('fit needs derivatives, which method="moreau" lacks. Use the default.')
    if step is None:
        raise ModelError('method="moreau" needs step=, the length of its steps, such as 1e-3.')
    if request.t1 < request.t0:
        raise ModelError('method="moreau" runs only forwards. Use the default to run backwards.')
    length = min(positive(step, "step"), request.max_step)
    latest = max(abs(t) for t in (request.t0, request.t1) if math.isfinite(t))
    if length < 16 * math.ulp(latest):
        raise ModelError(f"step = {length:g} is too short to tell times near {latest:g} apart.")
    return length


def _method_name(method: Any, caller: str) -> str:
    """Only `simulate` takes SciPy's methods."""
    name, own = getattr(method, "__name__", method), NATIVE_METHODS[1:]
    offered = (*own, *SCIPY_METHODS) if caller == "simulate" else own
    choose = f"Leave it out, or choose {', '.join(offered)}."
    for known in (*own, *SCIPY_METHODS):
        if isinstance(name, str) and name.lower() == known.lower():
            if known not in offered:
                raise ModelError(f"SciPy's method {known} works only in simulate. {choose}")
            return known
    raise ModelError(f"Unknown method {method!r}. {choose}")


def step_limit(max_step: Any) -> float:
    return math.inf if max_step is None or max_step == math.inf else positive(max_step, "max_step")


def event_limit(names: Names, max_events: Any) -> int:
    """The limit asked for, or else as many events as fit the log's memory."""
    if max_events is None or max_events == math.inf:
        states = len(names.states)
        fitting = EVENT_LOG_BYTES // (8 * (5 + 2 * states))
        return max(fitting, SMALL_MODEL_EVENTS) if states <= SMALL_MODEL_STATES else fitting
    return min(whole(max_events, "max_events", least=0), NO_EVENT_LIMIT)


def stops_at_rest(until: Any) -> bool:
    if until is not None and not (isinstance(until, str) and until == "rest"):
        raise ModelError('until must be "rest" or None. To stop elsewhere, add a terminal Event.')
    return until is not None
