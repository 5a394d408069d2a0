"""Each remedy for a run that stalls, with a run that fails without it.

The other remedies have theirs elsewhere: test_rest.py for impacts that lose their rebound,
test_corners.py for late crossings, test_steps.py for a forced switch, test_round_cones.py for the
sharing of friction, and test_piles.py for a jam's impact.
"""

import pytest
import sympy as sp

import modelgen as mg
from benchmarks.families import FAMILIES
from benchmarks.soak import soak_family
from tests.small_models import built

NEEDS = {
    "a bridge after futile choices": ("packed-5", [13, 41, 63]),
    "a bridge when no modes are found": ("flush", [275]),
    "a bridge when steps collapse": ("masses-boxes", [148, 246, 278]),
    "a bridge when a jam recurs": ("packed-5", [63, 105]),
    "bridges that lengthen": ("masses-discs", [355]),
    "bridges that count though they are cut short": ("masses-discs", [1432967]),
    "soft bridges": ("masses-discs", [107, 111, 582]),
    "bridges no softer than the heaviest body allows": ("masses-boxes", [295]),
    "bridges that go on through a switch": ("dominoes", [6]),
    "opening the contacts of a jam": ("packed-5", [105, 141]),
    "the solver's sharing of forces": ("packed-5", [114, 125]),
    "keeping that sharing": ("masses-discs", [207, 441]),
    "a choice that starts from the present forces": ("dropped-10", [33, 60]),
    "breaking ties a little later": ("packed-5", [1246]),
    "plastic grazes": ("packed-5", [365]),
    "plastic rattles": ("packed-5", [246]),
    "ignoring rounding in an impact": ("masses-boxes", [137]),
    "stopping a hop under a heavy body": ("masses-discs", [1100334, 1102726]),
    "stopping a light body's slow drift": ("masses-discs", [1102898, 1104764]),
    "samples that keep to one sharing": ("packed-5", [1400663]),
    "leaving open a wedged gap that has risen": ("packed-5", [1400774]),
    "projection that sinks no open contact": ("boxes", [1700151]),
    "impacts that excuse a switch's turning back": ("dominoes", [1600030]),
    "the wedge angle": ("packed-5", [93]),
}
SLOW = "boxes", "dominoes", "dropped-10"
MOST_STEPS = 30_000


@pytest.mark.parametrize(
    "remedy",
    [pytest.param(k, marks=[pytest.mark.slow] * (NEEDS[k][0] in SLOW)) for k in NEEDS],
)
def test_a_run_that_needs(remedy):
    name, seeds = NEEDS[remedy]
    family = FAMILIES[name]
    for seed in seeds:
        run = family.system.simulate(family.end, **family.draw(seed))
        assert list(family.faults(run)) == [] and run.stats["steps"] < MOST_STEPS


@pytest.mark.parametrize("nudge", [145, 189, 554])
def test_a_body_that_rocks_within_its_gaps_errors_takes_a_bridge(nudge):
    run = built("jack_box_3d").simulate(4, rtol=1e-10 * (1 + nudge / 1000), t_eval=[])
    assert run.stats["steps"] < 1500


def test_a_held_bodys_errors_do_not_grow_in_the_long_steps_before_a_seam():
    assert soak_family(FAMILIES["seams"], [1100585]).faults == []


def test_tiny_steps_do_not_let_a_falling_body_sink_and_gain_energy():
    y = mg.coordinates("y")
    L = y.diff(mg.t) ** 2 * sp.S.Half - 10 * y
    system = mg.build(mg.Lagrangian(L, [y], contacts=[mg.Contact(y, restitution=1)]))
    run = system.simulate(2e-6, initial={y: 3e-10, "y_dot": -1e-3}, max_step=1e-9, atol=1e-10)
    assert run["energy"] == pytest.approx(run["energy"][0], abs=1e-15)
