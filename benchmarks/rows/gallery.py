"""What the default error control costs, beside a fixed `atol` of 1e-10."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import modelgen as mg
from benchmarks.accuracy import require_close
from benchmarks.table import Row
from benchmarks.timing import race

MODELS = Path(__file__).parents[2] / "models"
ENDS = {
    "billiards": 4,
    "bouncing_ball": 5,
    "cam": 0.4,
    "cart_pole": 10,
    "computed_torque": 4,
    "die": 3,
    "dominoes": 1.2,
    "double_four_bar": 10,
    "dzhanibekov": 8,
    "four_bar": 5,
    "galton_board": 20,
    "jack_box": 8,
    "jack_box_3d": 4,
    "jack_box_student": 8,
    "panda": 4,
    "panda_forces": 4,
    "pendulum": 10,
    "rimless_wheel": 20,
    "rocking_block": 10,
    "rolling_disc": 8,
    "three_jacks": 8,
    "thrown_die": 2,
    "tippe_top": 6,
    "trebuchet": 4,
    "two_bar": 10,
    "walker": 30,
}
PATHS = 30
EARLY = 20  # samples, before chaos parts the two runs


def _runs(system: mg.System, end: float, atol: float | None) -> list[mg.Result]:
    """A chaotic model takes another path at each tolerance, and the cost is that of them all."""
    return [system.simulate(end, rtol=1e-10 * (1 + k / 1000), atol=atol) for k in range(PATHS)]


def default_runs(quick: bool) -> Iterator[Row]:
    for name in list(ENDS)[:: 6 if quick else 1]:
        job = partial(_runs, mg.build(MODELS / f"{name}.py"), ENDS[name])
        laps = race(partial(job, None), partial(job, 1e-10), rounds=2 if quick else 4)
        ours, theirs = (lap.answer[0].y[:, :EARLY] for lap in laps)
        require_close(f"The start of {name}", np.abs(ours - theirs).max(), 0, 1e-5)
        steps = [sum(run.stats["steps"] for run in lap.answer) // PATHS for lap in laps]
        work, notes = f"{name} to t = {ENDS[name]}", f"{steps[0]:,} steps beside {steps[1]:,}"
        default, fixed = (lap.seconds / PATHS for lap in laps)
        yield Row(work, default, "atol=1e-10", fixed, at_most=1.3, notes=notes)
