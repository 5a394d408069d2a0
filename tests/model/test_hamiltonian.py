"""Hamiltonian models, and the Legendre transform of Lagrangian ones."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg

t = mg.t
x, y, p_x, p_y = mg.coordinates("x y p_x p_y")
m, g, l = sp.symbols("m g l")


@pytest.fixture(params=["python", "c"])
def build(request):
    return lambda model: mg.build(model, backend=request.param)


def test_a_relativistic_particle_gains_momentum_evenly(build):
    """Under a unit force p = t, and x = sqrt(1 + t²) - 1. Plain symbols do as states."""
    q, p = sp.symbols("q p")
    system = build(mg.Hamiltonian(sp.sqrt(1 + p**2) - q, q, p))
    run = system.simulate(3, dt=1)
    assert system.states == ("q", "p") and run["p"] == approx(run.t)
    assert run["q"] == approx(np.hypot(1, run.t) - 1) and run["energy"] == approx(1)
    assert system.energy(0, [2, 0.75]) == approx(-0.75)
    assert system.jac(0, [2, 0.75]) == approx(np.array([[0, 0.512], [0, 0]]))
    with pytest.raises(mg.ModelError, match="Lagrangian"):
        system.mass_matrix(0, [0, 0])


def test_a_pendulums_hamiltonian_is_the_textbooks():
    L = m * (l * x.diff(t)) ** 2 / 2 + m * g * l * sp.cos(x)
    start = {x: 1, "x_dot": 3}
    model = mg.Lagrangian(L, [x], params={m: 1, g: 1, l: 2}, initial=start).hamiltonian()
    assert model.H == p_x**2 / (2 * m * l**2) - m * g * l * sp.cos(x)
    assert model.initial == {"x": 1, "p_x": 3 * m * l**2}
    rates = [p_x / (m * l**2), -m * g * l * sp.sin(x)]
    assert model.equations() == list(map(sp.Eq, [x.diff(t), p_x.diff(t)], rates))


def test_the_two_bars_hamiltonian_has_the_same_motion():
    model = mg.load("models/two_bar.py")
    runs = [mg.build(each).simulate(2, dt=0.5) for each in (model, model.hamiltonian())]
    assert runs[1].y[:4] == approx(runs[0].y[:4], abs=1e-7)
    assert runs[1]["energy"] == approx(runs[0]["energy"])


def test_forces_contacts_resets_and_outputs_carry_over(build):
    u, v = x.diff(t), y.diff(t)
    model = mg.Lagrangian(
        m * (u**2 + (2 + sp.sin(x)) * v**2 + u * v) / 2 + x * v - 10 * y,
        [x, y],
        forces={x: -u / 4},
        contacts=[mg.Contact(y + x / 5, restitution=0.9)],
        events=[mg.Event(t - 0.3, reset={m: 2, x: x + 0.5, v: 2 * v})],
        outputs={"lift": y.diff(t, 2), "speed": u},
        params={m: 1},
        initial={y: 1, u: 1},
    )
    lagrange, hamilton = (build(each).simulate(2, dt=0.5) for each in (model, model.hamiltonian()))
    assert list(hamilton.events.kind) == ["event", "impact"]
    for name in ("x", "y", "lift", "speed", "energy"):
        assert hamilton[name] == approx(lagrange[name], abs=1e-6)


def test_the_dies_hamiltonian_slides_to_the_same_rest():
    model = mg.load("models/die.py")
    runs = [mg.build(each).simulate(5, until="rest") for each in (model, model.hamiltonian())]
    assert runs[1].y[:3, -1] == approx(runs[0].y[:3, -1], abs=1e-6)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mg.Hamiltonian(p_x**2, [x, y], [p_x]), "2 coordinates, but p has 1"),
        (lambda: mg.Hamiltonian(p_x**2, [2 * x], [p_x]), "q must list"),
        (lambda: mg.Hamiltonian(p_x**2, [x], [p_x], constraints=[x]), "mg.Lagrangian"),
        (lambda: mg.load("models/four_bar.py").hamiltonian(), "independent coordinates"),
        (lambda: mg.ODE({x: 1}).hamiltonian(), "no Lagrangian"),
        (lambda: mg.Lagrangian(x.diff(t) ** 4, [x]).hamiltonian(), "not quadratic"),
        (lambda: mg.Lagrangian((x.diff(t) + y.diff(t)) ** 2, [x, y]).hamiltonian(), "singular"),
    ],
)
def test_what_has_no_hamiltonian_says_why(make, message):
    with pytest.raises(mg.ModelError, match=message):
        make()


def test_it_still_refuses_values_that_make_a_frame_not_rigid():
    (cos, sin), place = sp.symbols("cos sin"), mg.coordinates("place")
    turn = sp.diag(sp.Matrix([[cos, -sin], [sin, cos]]), 1, 1)
    frame = mg.Frame().child("ramp", transform=turn).child("cart", x=place)
    L = mg.lagrangian_of(mg.Body(frame, 1))
    model = mg.Lagrangian(L, place, params={cos: 1, sin: 0}).hamiltonian()
    with pytest.raises(mg.ModelError, match="not rigid"):
        mg.build(model).simulate(1, params={cos: 2})
