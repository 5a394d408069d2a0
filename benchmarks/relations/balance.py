"""Balance: momentum and energy change only by forces and by logged impulses.

The run is cut into cells. Over each, the state must change by the integral of its rate. A cell
where it does not is cut finer until it is an instant, and that jump must be explained by the log.
Between jumps, the forces must obey the contacts' laws and give the accelerations.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

import numpy as np

import modelgen as mg
from benchmarks.families.family import DEEPEST, accelerations
from benchmarks.relations.cones import share
from benchmarks.relations.generator import END, Case, Structure
from benchmarks.relations.mechanics import Instant, Mechanics

MARGIN = 1e-9  # half of an instant; the times of events are good to 1e-10
JUMP = 1e-5  # of a speed, an impulse or an energy, all of which are near 1
RESOLUTION = 1e-10  # of the places in a gap: its error
FORCE_ERROR = 1e-5  # of the largest force
BRIDGE_ERROR = 1e-3  # the same, in a run that took bridges
CHECKED = 5  # of the logged impacts, and of the samples' forces


@cache
def mechanics_of(structure: Structure) -> Mechanics:
    return Mechanics(structure.respelled(plain=True).sheet)


def sampled(case: Case, nodes: np.ndarray) -> tuple[mg.Result, np.ndarray]:
    """A run sampled at the cells' ends and middles, and how far each cell's state jumps."""
    times, widths = np.repeat(nodes, 2)[:-1], np.diff(nodes)
    times[1::2] += widths / 2
    run = case.simulate(times)
    rates = np.vstack([run.y[run.coordinates :], accelerations(run)])
    simpson = widths * (rates[:, :-1:2] + 4 * rates[:, 1::2] + rates[:, 2::2]) / 6
    return run, np.abs(np.diff(run.y[:, ::2]) - simpson).max(0)


def cut(case: Case) -> tuple[mg.Result, np.ndarray]:
    """The same, with the cells that jump cut down to instants."""
    marks = np.r_[case.simulate().events.t, case.params["t_change"]]
    first = np.r_[np.linspace(0, END, 64), MARGIN, marks - MARGIN, marks + MARGIN].clip(0, END)
    finer = first
    nodes = np.empty(0)
    for _ in range(9):
        nodes = np.union1d(nodes, finer)
        (run, jumps), widths = sampled(case, nodes), np.diff(nodes)
        [wide] = np.nonzero((jumps > JUMP) & (widths > 4 * MARGIN))
        if not len(wide):
            break
        finer = nodes[wide[:100], None] + widths[wide[:100], None] * np.arange(1, 32) / 32
    # A cut can fall within rounding of a corner, where a sample's place does not tell its side.
    [narrow] = np.nonzero((jumps > JUMP) & (widths <= 4 * MARGIN))
    ends = nodes[np.r_[narrow, narrow + 1]]
    moved = ~np.isin(ends, first)
    outside = (ends + MARGIN * np.repeat([-1, 1], len(narrow)))[moved].clip(0, END)
    nodes = np.setdiff1d(np.r_[nodes, outside], ends[moved])
    return sampled(case, nodes) if moved.any() else (run, jumps)


def points_of(case: Case, run: mg.Result) -> np.ndarray:
    """The arguments of `Mechanics` at each sample."""
    sheet = case.structure.sheet
    varying = {p.name: run[p.name] for p in sheet.sampled}
    varying["changed"] = run.t > case.params["t_change"]
    params = np.empty((len(sheet.numbers), len(run.t)))
    for row, name in zip(params, sheet.numbers, strict=True):
        row[:] = varying.get(name, case.params[name])
    return np.vstack([run.t, run.y, params])


def settling(run: mg.Result) -> float:
    """The momentum of a bounce as high as a gap's error, which is cut off unlogged. A gap has the
    places and the arms of two bodies in it, and may close with twice the weight."""
    error = RESOLUTION * 2 * (np.abs(run.y[: run.coordinates]).max() + 1)
    mass = max(value for name, value in run.params.items() if re.search(r"_m(\d|_|$)", name))
    return max(mass, 1) * np.sqrt(2 * 2 * run.params["g"] * error)


def balance(case: Case) -> Iterator[str]:
    run, jumps = cut(case)
    laws = mechanics_of(case.structure)
    sheet, points, log = laws.sheet, points_of(case, run), run.events
    if len(log) and log.t[0] == 0:  # the first sample is after these events
        points[1 : 1 + len(run.y), 0] = log.before[:, 0]
        jumps[0] = np.abs(run.y[:, 2] - log.before[:, 0]).max()
    points[1 : 1 + laws.n] += 1e-12 * points[1 + laws.n : 1 + 2 * laws.n]  # off any corner
    along = laws.along(points)
    for pair in sheet.pairs:
        if (gaps := laws.gap(pair, along)).min() < -DEEPEST:
            name, time = run.contacts[pair.contacts.start], run.t[gaps.argmin()]
            yield f"overlap: {-gaps.min():.2g} near {name} at t = {time:.9g}"
            return
    if (off := np.abs(along["held"][:, ::2]).max(initial=0)) > JUMP:
        yield f"constraint broken: by {off:.2g}"
    energy = along["energy"][::2]
    if sheet.passive and (rise := energy - np.minimum.accumulate(energy)).max() > JUMP:
        yield f"energy gained: {rise.max():.2g} by t = {run.t[2 * rise.argmax()]:.9g}"

    random, nodes = case.random("balance"), run.t[::2]
    cells = np.maximum(np.searchsorted(nodes, log.t) - 1, 0)
    impulses = np.bincount(cells, np.abs(np.nan_to_num(log.impulse)), len(jumps))
    logged = np.flatnonzero(impulses > JUMP).tolist()
    chosen = {*logged[:2], *random.sample(logged, min(len(logged), CHECKED - 2))}
    chosen |= {*np.flatnonzero(jumps > settling(run) + 100 * impulses)[:20].tolist()}
    chosen.add(np.searchsorted(nodes, case.params["t_change"]) - 1)
    for cell in sorted(chosen):
        ends = points[:, 2 * cell], points[:, 2 * cell + 2]
        gain = energy[cell + 1] - energy[cell]
        for fault in jump_faults(laws, run, np.flatnonzero(cells == cell), *ends, gain):
            yield f"{fault} at t = {nodes[cell + 1] - MARGIN:.9g}"
            return
    flights = np.flatnonzero((np.diff(nodes) > 1e-3) & (jumps < JUMP)).tolist()
    for cell in sorted(random.sample(flights, min(len(flights), CHECKED))):
        for fault in force_faults(laws, run, points, 2 * cell + 1):
            yield f"{fault} at t = {run.t[2 * cell + 1]:.9g}"
            return


def by_pair(laws: Mechanics, parts: np.ndarray) -> np.ndarray:
    """The sums of the contacts' normal parts and frictions."""
    return np.reshape([parts[pair.contacts].sum(0) for pair in laws.sheet.pairs], (-1, 2))


def outside_cones(laws: Mechanics, now: Instant, parts: np.ndarray, is_impulse: bool) -> float:
    sizes = [pair.contacts.stop - pair.contacts.start for pair in laws.sheet.pairs]
    mu, (normal, friction) = np.repeat(now.laws.reshape(-1, 3)[:, 1 + is_impulse], sizes), parts.T
    return np.maximum(-normal, np.abs(friction) - mu * normal).max(initial=0)


def force_faults(laws: Mechanics, run: mg.Result, points: np.ndarray, i: int) -> Iterator[str]:
    now = laws.at(points[:, i])
    parts = np.column_stack([run.contact_forces[:, i], run.friction_forces[:, i]])
    error = BRIDGE_ERROR if run.stats["bridges"] else FORCE_ERROR
    error *= np.abs(parts).max(initial=10)
    if not (outside := outside_cones(laws, now, parts, False)) <= error:
        yield f"force outside its cone: by {outside:.2g}"
    load = now.mass @ accelerations(run)[:, i] - now.forces
    load -= run.constraint_forces[:, i] @ now.constraints[:, :-1]
    if (
        not (left := share(now, load, now.constraints[:0], by_pair(laws, parts), True).left)
        <= error
    ):
        yield f"forces out of balance: by {left:.2g}"


def jump_faults(
    laws: Mechanics,
    run: mg.Result,
    events: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    gain: float,
) -> Iterator[str]:
    """Of the instant from `start` to `end`, in which the energy rose by `gain`."""
    log, n, old, now = run.events, laws.n, laws.at(start), laws.at(end)
    parts, names = np.zeros((len(run.contacts), 2)), {log.name[i] for i in events}
    for i in events:
        if log.kind[i] == "impact":
            parts[run.contacts.index(log.name[i])] += log.impulse[i], log.friction_impulse[i]
    error = settling(run) + JUMP * np.abs(parts).max(initial=0)
    if not (outside := outside_cones(laws, now, parts, True)) <= error:
        yield f"impulse outside its cone: by {outside:.2g}"
    changes = start[0] <= run.params["t_change"] < end[0]
    if (moved := np.abs(end - start)[1 : n + 1].max()) > JUMP:
        if not (changes and laws.sheet.steps):
            yield f"coordinates jump: by {moved:.2g}"
        return  # the rows turn along the way, so Spelling judges the speeds
    named = ~np.isnan(now.named) & changes
    stops = [row for name, row in now.stops.items() if name in names]
    # A body that lands at this very instant may do so before the change, or after it.
    lands = any(touch.normal @ old.speeds < -JUMP for touch in old.touches)
    if not lands and (off := np.abs(now.speeds[:-1] - now.named)[named].max(initial=0)) > JUMP:
        yield f"named speed not kept: off by {off:.2g}"
    kicks = now.kicks * ("kick" in names)
    load = now.momenta - old.momenta - now.mass @ kicks
    free = np.vstack([now.constraints, *stops, np.eye(n + 1)[:-1][named], now.corners])
    if lands and changes:  # the landing may have met the constraints as they were
        free = np.vstack([free, old.constraints])
    corner = len(now.corners) > 0  # its contacts' impulses are not logged
    found = share(now, load, free, None if corner else by_pair(laws, parts), False)
    if not found.left <= error:
        kind = "impact not as logged" if parts.any() else "unlogged impulse"
        yield f"{kind}: {found.left:.2g} is left over"
    if kicks.any() or stops or named.any() or (lands and changes):
        return
    if corner:
        alone = not (changes or parts.any())
        if alone and (gain > error or (gain < -error and np.abs(found.row).max() < error)):
            yield f"corner changes the energy: by {gain:.2g}"
        return
    # The speeds that the contacts meet: those that the constraints alone would leave.
    rows, inverse = now.constraints[:, :-1], np.linalg.inv(now.mass)
    met = now.speeds - np.append(inverse @ load, 0)
    if len(rows):
        yielding = inverse @ rows.T @ np.linalg.pinv(rows @ inverse @ rows.T)
        met[:-1] -= yielding @ now.constraints @ met
        inverse -= yielding @ rows @ inverse
    if (work := found.row @ (met + now.speeds) / 2) > 10 * error:
        yield f"impact does work: {work:.2g}"
    if len(now.touches) == 1 and parts.any():
        [touch] = now.touches
        e, _, mu = now.laws[touch.pair]
        coupling = mu * np.abs(touch.slips[:, :-1] @ inverse @ touch.normal[:-1]).max(initial=0)
        before, after = touch.normal @ met, touch.normal @ now.speeds
        if coupling < 1e-9 and before < -0.02 and abs(after + e * before) > error:
            yield f"wrong restitution: {-after / before:.4g} for {e:.4g}"
