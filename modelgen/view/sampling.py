"""Samples fine enough to draw: a run's own may skip whole swings, so it is replayed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from modelgen.errors import SimulationError
from modelgen.typing import Array
from modelgen.warning import warn

if TYPE_CHECKING:
    from modelgen.result import Result

Curves = dict[str, Array]  # by name, with "t" among them

MOST_SAMPLES = 400_000  # a hundred for each column of a thinned curve
_MOST_NUMBERS = 20_000_000  # that a replay may hold
_TERMS = 32  # of a step's polynomial, at most
_COLUMNS = 4000  # more than any picture has pixels across
_PER_STEP = np.append(np.arange(12) / 12, 1 - 1e-6)  # the last is just before an event
_PASSES, _SPLIT = 4, 6  # how often a coarse interval is divided, and into how many parts
# As fractions of a curve's range: an error that shows, and a bend that needs more samples.
_VISIBLE, _BENT = 0.005, 0.04
_LEVEL = 1e-6  # of a curve's size: less change than this is the solver's error


def replay(run: Result, times: Array, **options: Any) -> Result:
    """The run at other times, or the run itself if it cannot be replayed."""
    if run.resample is None:
        return run
    try:
        return run.resample(times, **options)
    except SimulationError as error:  # a failed run fails again, after the same samples
        return error.result if error.result is not None and len(error.result.t) else run


def scene_at(run: Result, times: Array) -> tuple[Array, Array]:
    """Times as near to these as can be had, and the scene's values there.

    Without a replay they are the nearest samples: interpolating would cut through impacts.
    """
    again = replay(run, times)
    picks = nearest(again.t, times)
    return again.t[picks], again.scene_values[:, picks]


def resolved(run: Result, names: Sequence[str]) -> tuple[Curves, bool]:
    """The quantities at enough times to show all that they do, and whether lines may join them.

    Those are the run's own samples if they would draw the same picture. Past `MOST_SAMPLES` the
    times are random, so a curve's envelope is right and no false beat appears. A quantity that
    the user has added to the run or changed is left out.
    """
    own = {name: run[name] for name in ("t", *names)}
    if len(run.t) < 2 or run.t[0] == run.t[-1] or len(run.t) >= MOST_SAMPLES:
        return own, True
    if run.resample is None:
        return _without_replay(run, own), True
    width = 2 * len(run.states) + 2 * len(run.contacts) + len(run.outputs) + len(run.scene_values)
    budget = max(min(MOST_SAMPLES, _MOST_NUMBERS // width), _COLUMNS)
    knots = _knots(run, budget)
    times = _first_times(run, knots, budget)
    for _ in range(_PASSES):
        fine = _reproduced(own, replay(run, times))
        coarse = _coarse_intervals(fine)
        if not coarse.any() or len(times) >= budget:
            break
        times = _divided(fine["t"], coarse, budget)
    if _same_picture(own, fine, run.events.t):
        return own, True
    return fine, bool(coarse.mean() < 0.5)


def thinned(t: Array, values: Array) -> NDArray[np.intp]:
    """Which samples of a curve over time to draw: the ends and the extremes in each column."""
    if len(t) <= 4 * _COLUMNS or t[0] == t[-1]:
        return np.arange(len(t))
    column = ((t - t[0]) / (t[-1] - t[0]) * _COLUMNS).astype(np.intp)
    _, first, group = np.unique(column, return_index=True, return_inverse=True)
    kept = [first, np.append(first[1:], len(t)) - 1]
    for extreme in (np.fmin, np.fmax):
        found = np.flatnonzero(values == extreme.reduceat(values, first)[group])
        kept.append(found[np.unique(group[found], return_index=True)[1]])
    return np.unique(np.concatenate(kept))


def _reproduced(own: Curves, again: Result) -> Curves:
    """Those of a replay's quantities that pass through the run's own samples."""
    at = nearest(again.t, own["t"])
    return {"t": again.t} | {
        name: again[name]
        for name, values in own.items()
        if name in again and np.allclose(again[name][at], values, 1e-6, 1e-6 * _size(values), True)
    }


def _size(values: Array) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def _knots(run: Result, budget: int) -> Array:
    """Where the steps start, if they are few enough to sample each; otherwise the events."""
    steps, solution = run.stats.get("steps", 0), run.sol
    few = steps * len(_PER_STEP) < budget and steps * _TERMS * len(run.states) < _MOST_NUMBERS
    if solution is None and few:
        solution = replay(run, run.t[[0, -1]], dense_output=True).sol
    knots = np.union1d(getattr(solution, "starts", []), run.events.t)
    return knots if len(knots) * len(_PER_STEP) < budget else np.empty(0)


def _first_times(run: Result, knots: Array, budget: int) -> Array:
    """The run's own times, some within each step, and a random one in each of many equal parts."""
    start, end = run.t[[0, -1]]
    knots = _in_order(np.append(knots, [start, end]), start, end)
    within = knots[:-1, np.newaxis] + np.diff(knots)[:, np.newaxis] * _PER_STEP
    unknown = run.stats.get("steps", 0) + len(run.events) - 2 * len(knots)
    count = int(np.clip(4 * unknown, _COLUMNS, budget))
    spread = (np.arange(count) + np.random.default_rng(0).random(count)) / count
    return _in_order(np.r_[run.t, within.ravel(), start + (end - start) * spread], start, end)


def _in_order(times: Array, start: float, end: float) -> Array:
    inside = np.unique(times[(times >= min(start, end)) & (times <= max(start, end))])
    return inside if start < end else inside[::-1]


def _coarse_intervals(curves: Curves) -> NDArray[np.bool_]:
    """Those in which a curve bends sharply again and again. A jump bends it only twice."""
    t = curves["t"]
    coarse = np.zeros(max(len(t) - 1, 1), bool)
    if len(t) < 5:
        return coarse
    with np.errstate(all="ignore"):
        part = (t[1:-1] - t[:-2]) / (t[2:] - t[:-2])
        for values in curves.values():
            chord = values[:-2] + part * (values[2:] - values[:-2])
            bent = np.abs(values[1:-1] - chord) > _BENT * _range(values)
            often = np.convolve(bent, np.ones(6))[2:-2] >= 3
            coarse |= often
    return coarse


def _divided(t: Array, coarse: NDArray[np.bool_], budget: int) -> Array:
    count = int(coarse.sum())
    parts = min(_SPLIT, -((len(t) - budget) // count))
    within = (np.arange(parts) + np.random.default_rng(0).random((count, parts))) / parts
    added = t[:-1][coarse, np.newaxis] + np.diff(t)[coarse, np.newaxis] * within
    return _in_order(np.append(t, added), t[0], t[-1])


def _same_picture(own: Curves, fine: Curves, events: Array) -> bool:
    """Whether lines through the run's own samples pass through all the fine ones."""
    sign = np.sign(own["t"][-1] - own["t"][0])
    t, times = sign * own["t"], sign * fine["t"]
    # A sample that falls on a lone event shows its jump, though over one interval.
    before = np.searchsorted(sign * events, t)  # how many events precede each sample
    lone = np.isin(own["t"], events) & (before == np.append([-1, -1], before)[:-2])
    judged = ~lone[np.minimum(np.searchsorted(t, times), len(t) - 1)]
    with np.errstate(all="ignore"):
        return not any(
            (np.abs(np.interp(times, t, own[name]) - values) > _VISIBLE * _range(values))[
                judged
            ].any()
            for name, values in fine.items()
        )


def _range(values: Array) -> float:
    finite = values[np.isfinite(values)]
    if not len(finite) or np.ptp(finite) <= _LEVEL * _size(finite):
        return np.inf
    return float(np.ptp(finite))


def _without_replay(run: Result, own: Curves) -> Curves:
    """A loaded run has its samples, and perhaps the states' polynomials."""
    if run.sol is not None and set(own) <= {"t", *run.states}:
        times = _first_times(run, _knots(run, MOST_SAMPLES), MOST_SAMPLES)
        fine = {"t": times, **dict(zip(run.states, run.sol(times), strict=True))}
        fine = {name: fine[name] for name in own}
        return own if _same_picture(own, fine, run.events.t) else fine
    if name := _undersampled(run, own):
        warn(
            f"{name!r} changes faster than the run's {len(run.t)} samples can show, and a loaded "
            "run cannot be replayed, so the plot misleads. Simulate with a smaller dt, or plot "
            "before saving."
        )
    return own


def _undersampled(run: Result, shown: Mapping[str, Array]) -> str | None:
    """A state whose changes between samples, time after time, contradict its rate."""
    for name in [name for name in run.states if name in shown] or run.states:
        rate = next((run[n] for n in (f"{name}_dot", f"{name[:-3]}ddot") if n in run), None)
        if rate is not None:
            error = np.diff(run[name]) - np.diff(run.t) * (rate[1:] + rate[:-1]) / 2
            wrong = np.abs(error) > 0.5 * _range(run[name])
            if (wrong[:-2] & wrong[1:-1] & wrong[2:]).any():
                return name
    return None


def nearest(samples: Array, times: Array) -> NDArray[np.intp]:
    """The index of the sample nearest to each time. Samples may run backwards."""
    sign = -1.0 if samples[-1] < samples[0] else 1.0
    samples, times = sign * samples, sign * times
    after = np.minimum(np.searchsorted(samples, times), len(samples) - 1)
    before = np.maximum(after - 1, 0)
    return np.where(times - samples[before] < samples[after] - times, before, after)
