"""Two unrelated jumps at one instant each move with their own parameter."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

from modelgen import Contact, Event
from tests.small_models import kinetic, lagrangian, ode, t, x, y

a, b = sp.symbols("a b")
TIED = {a: 1, b: 1}


def free(**keywords):
    return lagrangian(kinetic(x, y), [x, y], params=TIED, **keywords)


def kick(q):
    return {q.diff(t): q.diff(t) + 1}


def bouncing(**keywords):
    """Here x loses its unit of speed, by a bounce."""
    return free(contacts=[Contact(a / 2 - x)], initial={"x_dot": 0.5}, **keywords)


# Each gives x a unit of speed at the time a, and y one at the time b.
SYSTEMS = {
    "stairs": lambda: ode({x: sp.floor(t / a), y: sp.floor(t / b)}, params=TIED),
    "constraints": lambda: free(
        constraints=[x.diff(t) - sp.Heaviside(t - a), y.diff(t) - sp.Heaviside(t - b)]
    ),
    "events": lambda: free(events=[Event(t - a, reset=kick(x)), Event(t - b, reset=kick(y))]),
    "clocks": lambda: free(events=[Event(every=a, reset=kick(x)), Event(every=b, reset=kick(y))]),
    "impact and clock": lambda: bouncing(events=[Event(every=b, reset=kick(y))]),
    "impact and event": lambda: bouncing(events=[Event(t - b, reset=kick(y))]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SYSTEMS)
def test_each_state_follows_its_own_jump(name):
    system, own = SYSTEMS[name](), 1 if "impact" in name else -1
    for method in None, "implicit":
        run = system.simulate(1.7, sensitivities=[a, b], method=method)
        found = [[run.sensitivity(q, p)[-1] for p in "ab"] for q in "xy"]
        assert found == approx(np.diag([own, -1]), abs=1e-8)
