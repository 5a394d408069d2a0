"""Peak resident memory, each figure from a process of its own."""

import resource
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import jack_box, ours
from benchmarks.accuracy import require, require_close
from benchmarks.table import Row
from benchmarks.timing import in_fresh_process

DOUBLE = 8  # bytes


def one_run(quick: bool) -> Iterator[Row]:
    scale = 0.2 if quick else 1
    ours.built("two_bar"), ours.built("jack_box")  # so that no child has to compile them
    base, few = in_fresh_process(_two_bar, 100, 1001)
    peak, many = in_fresh_process(_two_bar, 1e5 * scale, 1001)
    work = f"peak memory of the two-bar linkage, 1,001 samples, {many:,} steps"
    yield Row(work, peak, f"the same with {few:,} steps", base, at_most=1.05, unit="B")

    samples = round(1e6 * scale)
    peak, _ = in_fresh_process(_two_bar, 100, 1001 + samples)
    work = f"peak memory per sample, over {samples:,}"
    yield Row(work, (peak - base) / samples, "its time and state", DOUBLE * (1 + 8), unit="B")

    (base, few), (peak, many) = (in_fresh_process(_jack, end) for end in (100, 3e5 * scale))
    work, floor = f"peak memory per impact, over {many:,}", DOUBLE * (1 + 2 * 12)
    yield Row(work, (peak - base) / (many - few), "its time and two states", floor, unit="B")


def million_runs(quick: bool) -> Iterator[Row]:
    count = 10**5 if quick else 10**6
    ours.built("two_bar")
    peak = in_fresh_process(_ensemble, count)
    work = f"peak memory of an ensemble of {count:,} short two-bar runs"
    yield Row(work, peak, limit=400e6, unit="B", notes="the whole process")


def _two_bar(end: float, samples: int) -> tuple[int, int]:
    """The peak, and the number of steps. Without gravity it stays near enough to check."""
    system, params = ours.built("two_bar"), {"g": 0}
    run = system.simulate(end, dt=end / (samples - 1), params=params)
    peak = _peak()
    require(len(run.t) == samples, f"{len(run.t)} samples came back, not {samples}.")
    energies = (system.energy(0, y, params) for y in run.y[:, [0, -1]].T)
    require_close("The energy", *energies, 1e-3)
    return peak, run.stats["steps"]


def _jack(end: float) -> tuple[int, int]:
    """The peak, and the number of impacts."""
    system, params = ours.built("jack_box"), {"g": 0, "lift": 0, "torque": 0}
    run = ours.to_end(system, end, jack_box.TOLERANCE, params=params)
    peak = _peak()
    jack_box.check_end("modelgen", system.y0, run.y[:, -1])
    return peak, len(run.events.t)


def _ensemble(count: int) -> int:
    system, angles = ours.built("two_bar"), np.linspace(0, 1, count)
    runs = system.ensemble(0.1, initial={"theta": angles})
    peak = _peak()
    require(np.all(runs.success), "A run of the ensemble failed.")
    for index in (0, count // 2, count - 1):
        alone = system.simulate(0.1, initial={"theta": angles[index]})
        require_close(f"Run {index}", runs.y_final[index], alone.y[:, -1], 1e-9)
    return peak


def _peak() -> int:
    """In bytes. On Linux, getrusage would count the parent's memory from before the exec."""
    status = Path("/proc/self/status")
    if status.exists():
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
