"""Many rough contacts at once."""

import itertools

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from benchmarks.families import FAMILIES
from benchmarks.soak import soak_family

t = mg.t
e, mu = sp.symbols("e mu")
ROW = np.sqrt(3) / 2  # the height between rows of packed discs


def discs(centres, width=None, reach=np.inf):
    """Unit discs on a floor, and between walls `width` apart. Pairs within `reach` may touch."""
    q = [mg.coordinates(f"x{i} y{i} a{i}") for i in range(len(centres))]
    L, touches = 0, []
    for x, y, a in q:
        L += (x.diff(t) ** 2 + y.diff(t) ** 2 + a.diff(t) ** 2 / 8) / 2 - 9.81 * y
        rim = a.diff(t) / 2
        touches.append((y - 0.5, x.diff(t) + rim))
        if width:
            touches += [(x - 0.5, rim - y.diff(t)), (width - x - 0.5, y.diff(t) + rim)]
    for i, j in itertools.combinations(range(len(q)), 2):
        if np.hypot(*np.subtract(centres[i], centres[j])) < reach:
            dx, dy, spin = q[j][0] - q[i][0], q[j][1] - q[i][1], (q[i][2] + q[j][2]).diff(t)
            d = sp.sqrt(dx**2 + dy**2)
            touches.append((d - 1, (dx * dy.diff(t) - dy * dx.diff(t)) / d - spin / 2))
    model = mg.Lagrangian(
        L,
        [c for disc in q for c in disc],
        contacts=[mg.Contact(gap, restitution=e, friction=mu, slip=slip) for gap, slip in touches],
        params={e: 0, mu: 0},
        initial={
            c: value
            for disc, centre in zip(q, centres, strict=True)
            for c, value in zip(disc, centre, strict=False)
        },
    )
    return mg.build(model)


def assert_lawful(system, run):
    assert run.success
    assert min(system.gaps(0, state).min() for state in run.y.T) > -1e-6
    assert np.diff(run["energy"]).max() < 1e-6


def test_discs_settle_in_a_box_that_two_of_them_fill():
    """Every gap is smooth, so each run ends with no overlap and no gain in energy."""
    system = discs([(1, 0.5), (1, 1.5), (1, 2.5)], width=2)
    for bounce, friction in itertools.product((0.3, 0.4, 0.5, 0.6), (0.1, 0.15, 0.2, 0.3)):
        run = system.simulate(5, params={e: bounce, mu: friction}, initial={"x2_dot": -2})
        assert_lawful(system, run)


def test_chain_may_fold_onto_itself_on_a_rough_floor():
    """No force jumps where two bobs meet, so each run ends with no overlap or gain in energy."""
    system = FAMILIES["chain-4"].system
    for start in [(1.6, 4, 2, 3), (1.6, 4, 3, 4), (3, 2, 3, 4)]:
        run = system.simulate(5, initial=[*start, 0, 0, 0, 0], params={e: 0, mu: 0.5})
        assert_lawful(system, run)


@pytest.mark.slow
def test_pyramid_of_five_discs_finishes():
    """Discs that barely creep stall no run, and each ends with no overlap or gain in energy."""
    system = discs([(1, 0.5), (2, 0.5), (3, 0.5), (1.5, 0.5 + ROW), (2.5, 0.5 + ROW)], width=4)
    for friction in (0.6, 0.62, 0.71):
        run = system.simulate(5, params={e: 0.56, mu: friction}, initial={"a4_dot": -2})
        assert_lawful(system, run)


@pytest.mark.slow
def test_impact_on_a_pyramid_of_fifteen_discs_leaves_no_contact_approaching():
    """A plastic impact stops every approach, and adds no energy."""
    centres = [(i + row / 2, 0.5 + row * ROW) for row in range(5) for i in range(5 - row)]
    system, rng = discs(centres, reach=1.01), np.random.default_rng(0)
    q = system.y0[:45]
    touching = np.flatnonzero(system.gaps(0, system.y0) < 1e-9).tolist()
    for friction in [0.3] * 8 + [1] * 8:
        before = np.r_[q, rng.normal(size=45) + np.tile([0, -2, 0], 15)]
        after = system.impact(0, before, touching, {"mu": friction})
        nudge = 1e-6 * np.r_[after[45:], np.zeros(45)]
        rates = (system.gaps(0, after + nudge) - system.gaps(0, after - nudge)) / 2e-6
        assert rates[touching].min() > -1e-6
        assert system.energy(0, after) <= system.energy(0, before)


@pytest.mark.sanitize
def test_friction_that_no_forces_can_hold_ends_the_slip_by_an_impulse():
    """A belt drags a block into a corner, along both walls. Each wall pushes with 1 / (1 - mu)."""
    x, y, belt = q = mg.coordinates("x y belt")
    walls = [
        mg.Contact(gap, friction=mu, slip=(along + belt).diff(t)) for gap, along in [(x, y), (y, x)]
    ]
    L = sum(c.diff(t) ** 2 for c in q) / 2 - x - y
    system = mg.build(
        mg.Lagrangian(L, q, contacts=walls, params={mu: 0.5}, initial={"belt_dot": 3})
    )
    dragged = system.simulate(2)
    assert dragged.contact_forces[:, 0] == approx([2, 2])
    assert dragged["belt"][-1] == approx(3**2 / (2 * 2))
    jammed = system.simulate(2, params={mu: 2})
    assert list(jammed.events.kind[:2]) == ["impact"] * 2 and jammed.events.t[:2] == approx(0)
    assert jammed.events.friction_impulse[:2].sum() == approx(-3)
    assert jammed.y[:, -1] == approx(0, abs=1e-9)


SEEDS = {"dropped-3": range(20, 26), "packed-3": range(8, 16), "chain-4": range(30, 50)}
SEEDS |= {"dice": range(30), "shaken": range(10)}
# Narrow wedges, jams at a friction of one, and slips that flicker.
SEEDS |= {"dropped-5": [27, 63, 119, 333], "packed-5": [63, 91, 105, 192, 221, 350]}
# Contacts that share their forces with constraints, and that fold onto each other.
SEEDS |= {"jointed-5": [165, 230, 286]}
SLOW_SEEDS = {"dropped-10": [33, 52, 60], "packed-10": [26, 78], "chain-8": range(10)}
SLOW_SEEDS |= {"shapes": [0, 50], "dominoes": [3, 6]}


@pytest.mark.parametrize(
    ("family", "seeds"),
    [pytest.param(*each, id=each[0]) for each in SEEDS.items()]
    + [pytest.param(*each, id=each[0], marks=pytest.mark.slow) for each in SLOW_SEEDS.items()],
)
def test_a_slice_of_the_soak(family, seeds):
    assert soak_family(FAMILIES[family], seeds).faults == []


@pytest.mark.parametrize(("seed", "tolerance"), [(22, 1e-6), (16, 1e-12), (26, 1e-12)])
def test_a_wedge_holds_no_run_up_at_other_tolerances(seed, tolerance):
    family = FAMILIES["packed-5"]
    run = family.system.simulate(0.3, rtol=tolerance, atol=tolerance, **family.draw(seed))
    assert family.gaps(run).min() > -100 * tolerance
    assert np.diff(family.energy(run)).max() < 1000 * tolerance


@pytest.mark.parametrize(
    "method", [pytest.param(None, marks=pytest.mark.sanitize), "implicit", "DOP853"]
)
def test_samples_on_bridges_obey_the_laws(method):
    family = FAMILIES["packed-5"]
    options = {"method": method} if method else {}
    runs = [family.system.simulate(0.05, dt=1e-5, **options, **family.draw(s)) for s in (16, 105)]
    assert sum(run.stats["bridges"] for run in runs) > 0
    assert [fault for run in runs for fault in family.faults(run)] == []


def test_a_run_goes_on_from_a_state_that_is_sunk_as_far_as_a_bridge_allows():
    system = FAMILIES["packed-3"].system
    start = np.array(system.y0)
    start[1] = 0.5 - 1e-9
    run = system.simulate(0.1, initial=start)
    assert run["y0"][-1] == approx(0.5, abs=1e-10)
