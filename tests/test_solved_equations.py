"""Equations solved for their accelerations, differentiated loops, and polygons' gaps."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from modelgen.equations import describe
from modelgen.symbolic.expressions import evaluated, name_of

t = mg.t
x, y, theta, phi, d = mg.coordinates("x y theta phi d")
m, g, l, a, b, omega = sp.symbols("m g l a b omega")
vx, vy = x.diff(t), y.diff(t)
LOOP = a * sp.exp(sp.I * theta) + b * sp.exp(sp.I * phi) - d


def sides(equations):
    return {equation.lhs: equation.rhs for equation in equations}


def same(found, expected):
    return sp.simplify(found - expected) == 0


def on_a_string(constraints):
    L = m * (vx**2 + vy**2) / 2 - m * g * y
    params = {m: 2, g: 10, l: 1}
    return mg.Lagrangian(L, [x, y], constraints=constraints, params=params, initial={x: 1})


def slider_crank(*loops):
    params = {a: 1, b: 3, omega: 2}
    drivers = {theta: omega * t}
    return mg.Linkage([LOOP, *loops], [theta, phi, d], drivers=drivers, params=params, guess={d: 4})


def test_a_cart_and_its_pendulum_have_the_textbooks_accelerations():
    bob = mg.Particle((x + l * sp.sin(theta), -l * sp.cos(theta)), m)
    L = mg.lagrangian_of([mg.Particle((x, 0), a), bob], gravity=(0, -g))
    found = sides(
        mg.Lagrangian(L, [x, theta], params={m: 1, a: 2, l: 1, g: 10}).equations(solved=True)
    )
    s, c = sp.sin(theta), sp.cos(theta)
    cart = m * s * (l * theta.diff(t) ** 2 + g * c) / (a + m * s**2)
    assert list(found) == [x.diff(t, 2), theta.diff(t, 2)]
    assert same(found[x.diff(t, 2)], cart) and same(
        found[theta.diff(t, 2)], -(g * s + c * cart) / l
    )


def test_a_constraints_multiplier_is_solved_for_too_and_a_repeat_has_none():
    circle = (x**2 + y**2 - l**2) / 2
    found = sides(on_a_string({"pull": circle, "again": 2 * circle}).equations(solved=True))
    pull = m * (g * y - vx**2 - vy**2) / (x**2 + y**2)
    assert same(found[sp.Symbol("pull")], pull) and found[sp.Symbol("again")] == 0
    assert same(found[x.diff(t, 2)], pull * x / m) and same(found[y.diff(t, 2)], pull * y / m - g)
    for place in ({x: 0, y: -1}, {x: 1, y: 0}):  # no pivot has left a pole at either
        assert found[x.diff(t, 2)].xreplace({vx: 0, vy: 0}).xreplace(place) == 0


def test_a_tiny_constraint_counts_and_one_that_is_only_rounding_does_not():
    nothing = sp.sin(sp.exp(x + y)) - sp.sin(sp.exp(x) * sp.exp(y))
    found = sides(on_a_string([nothing, 1e-20 * (x - y - 1)]).equations(solved=True))
    assert float(found[x.diff(t, 2)].subs({g: 10, m: 2})) == approx(-5)


def test_a_mass_that_depends_on_the_speed_is_solved_for_near_its_limit():
    model = mg.Lagrangian(-sp.sqrt(1 - vx**2) - x, [x], initial={vx: 0.99})
    assert float(model.equations(solved=True)[0].rhs.subs(vx, 0.6)) == approx(-(0.8**3))


def test_a_coordinate_with_no_mass_needs_a_constraint():
    L = vx**2 / 2 - x - y
    found = sides(mg.Lagrangian(L, [x, y], constraints=[y - 2 * x]).equations(solved=True))
    assert (found[x.diff(t, 2)], found[y.diff(t, 2)]) == (-3, -6)
    for singular in (L, (vx + sp.sin(x) * vy) ** 2):
        with pytest.raises(mg.ModelError, match="mass matrix is singular"):
            mg.Lagrangian(singular, [x, y]).equations(solved=True)


def test_first_order_models_are_solved_already():
    for model in (mg.ODE({x: -x}), mg.Hamiltonian((x**2 + y**2) / 2, [x], [y])):
        assert model.equations(solved=True) == model.equations()


def test_a_free_body_has_eulers_equations():
    frame = mg.Frame("world").free("top")
    L = mg.lagrangian_of([mg.Body(frame, 1, (a, b, l))])
    model = mg.Lagrangian(L, frame.q, params={a: 2, b: 3, l: 4})
    wx, wy, wz = model.u[-3:]
    assert same(sides(model.equations(solved=True))[wx.diff(t)], (b - l) * wy * wz / a)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["two_bar", "panda", "double_four_bar", "rolling_disc"])
def test_solved_equations_give_a_runs_accelerations(name):
    model = mg.load(f"models/{name}.py")
    run, found = mg.build(model).simulate(0.3), sides(model.equations(solved=True))
    point = {**model.params, t: 0.3} | dict(zip(model.states, run.y[:, -1], strict=True))
    rates = [speed.diff(t) for speed in model.u]
    values = evaluated([found[rate] for rate in rates], point.__getitem__)
    assert values == approx([run[name_of(rate)][-1] for rate in rates], abs=1e-7)


@pytest.mark.parametrize("order", [0, 1, 2])
def test_a_linkages_loops_and_drivers_are_differentiated(order):
    rows = [a * sp.cos(theta) + b * sp.cos(phi) - d, a * sp.sin(theta) + b * sp.sin(phi)]
    found = slider_crank().equations(order=order)
    for equation, row in zip(found, [*rows, theta - omega * t], strict=True):
        assert same(equation.lhs - equation.rhs, row.diff(t, order))


@pytest.mark.parametrize("repeated", [[], [2 * LOOP]])
def test_a_linkage_is_solved_with_no_pole_at_the_sliders_dead_centre(repeated):
    velocities = sides(slider_crank(*repeated).equations(order=1, solved=True))
    assert same(velocities[d.diff(t)], a * omega * sp.sin(phi - theta) / sp.cos(phi))
    acceleration = sides(slider_crank(*repeated).equations(solved=True))[d.diff(t, 2)]
    at_the_end = acceleration.subs(velocities).subs({theta: 0, phi: 0})
    assert same(at_the_end, -a * omega**2 * (1 + a / b))


def test_a_constraint_in_the_velocities_is_differentiated_only_for_order_2():
    model = on_a_string([vy - x * vx])
    assert same(model.equations(order=1)[-1].lhs, vy - x * vx)
    assert same(model.equations(order=2)[-1].lhs, (vy - x * vx).diff(t))


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: slider_crank().equations(order=3), "1 for velocities or 2 for accelerations"),
        (lambda: slider_crank().equations(order="1"), "not '1'"),
        (lambda: mg.ODE({x: 1}).equations(order=1), "has none"),
        (lambda: mg.Linkage([x - y, 2 * y - 2 * x], [x, y]).equations(solved=True), "free to move"),
    ],
)
def test_what_cannot_be_given_is_named(call, said):
    with pytest.raises(mg.ModelError, match=said):
        call()


@pytest.mark.parametrize("shape", [mg.Rectangle(1, 1), mg.Circle(0.5)])
def test_a_polygons_gap_is_shown_with_no_internal_functions(shape):
    world = mg.Frame("world")
    block = mg.Body(world.child("block", x=x, y=y, angle=theta), 1, 1, shape=shape)
    contacts = mg.between(block, mg.Body(world.child("post", x=3), shape=mg.Rectangle(1, 1)))
    gap = contacts[0].gap
    model = mg.Lagrangian(
        mg.lagrangian_of([block]),
        [x, y, theta],
        contacts=contacts,
        events=[mg.Event(x, when=gap < 1)],
        outputs={"clearance": gap},
    )
    for shown in (model._repr_latex_(), describe(model), describe(model, impact=contacts[0].name)):
        assert "choice" not in shown and "Each kappa is constant" in shown
    push = model.impact_equations(0)[0].rhs  # as SymPy, it still has a value: away from the post
    assert evaluated(
        [push], lambda variable: {x: 2, sp.Symbol("impulse"): 1}.get(variable, 0)
    ) == approx(np.array([-1]))
