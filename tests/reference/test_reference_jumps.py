"""The rules of jumps in the Python backend: constraints that change, corners, and ties."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from sympy.physics import mechanics

import modelgen as mg
from tests.small_models import kinetic, t, x, y, z

pytestmark = pytest.mark.slow

a, b, p = mg.coordinates("a b p")
n = sp.Symbol("n")
x_dot, y_dot, z_dot, a_dot, b_dot = (each.diff(t) for each in (x, y, z, a, b))
CART = mg.lagrangian_of([mg.Particle((x, 0), 1), mg.Particle((x + sp.sin(a), -sp.cos(a)), 1)])
SHAFTS = a_dot**2 / 2 + 9 * b_dot**2 / 2
RAMP = mg.Table([-5, 0, 5], [0, 0, 5])


def simulate(model, span, **options):
    return mg.build(model, backend="python").simulate(span, **options)


def run_of(L, q, span=1, **keywords):
    return simulate(mg.Lagrangian(L, q, **keywords), span)


def at_half(reset):
    return [mg.Event(t - 0.5, reset=reset, name="half")]


# A change of speed by 1 at t = 1/2, as a kink and as a reset.
JERKS = {
    "kink": lambda q: {"drivers": {q: sp.Max(0, t - 0.5)}},
    "table": lambda q: {"drivers": {q: mg.Table([0, 0.5, 2], [0, 0, 1.5])(t)}},
    "kink at a tick": lambda q: {
        "drivers": {q: sp.Max(0, t - 0.5)},
        "events": [mg.Event(every=0.25, reset={n: n + 1})],
        "params": {n: 0},
    },
    "reset": lambda q: {
        "constraints": [q.diff(t) - n],
        "events": at_half({n: 1}),
        "params": {n: 0},
    },
}
each_jerk = pytest.mark.parametrize("jerk", JERKS.values(), ids=JERKS)


@each_jerk
def test_a_jerked_cart_swings_its_pendulum(jerk):
    """The hanging bob takes no sideways impulse."""
    assert run_of(CART, [x, a], **jerk(x)).y[2:, 500] == approx([1, -1], abs=1e-12)


@each_jerk
@pytest.mark.parametrize("e", [0, 0.5, 1])
def test_a_jerked_bat_strikes_the_ball_that_touches_it(jerk, e):
    contact = mg.Contact(y - z, restitution=e)
    run = run_of(3 * kinetic(y) + kinetic(z), [y, z], contacts=[contact], **jerk(z))
    assert run.y[:, -1] == approx([(1 + e) / 2, 0.5, 1 + e, 1])
    impacts = run.events.kind == "impact"
    assert run.events.t[impacts] == approx([0.5])
    assert run.events.impulse[impacts] == approx([3 * (1 + e)])


def test_a_bat_that_stops_does_not_pull_the_ball():
    driven = {"drivers": {z: 2 * sp.Min(t, 0.5)}, "contacts": [mg.Contact(y - z, restitution=0)]}
    run = run_of(kinetic(y, z), [y, z], initial={y_dot: 2}, **driven)
    assert run.y[:, -1] == approx([2, 1, 2, 0]) and not len(run.events)


def test_a_jerk_with_friction_is_left_to_c():
    contact = mg.Contact(y - z, friction=0.1, slip=x_dot)
    with pytest.raises(mg.ModelError, match='backend="c"'):
        run_of(kinetic(x, y, z), [x, y, z], contacts=[contact], **JERKS["kink"](z))


@pytest.mark.parametrize(
    "keywords",
    [
        {"constraints": [a_dot - n * b_dot], "events": at_half({n: 1})},
        {"constraints": [sp.Heaviside(t - 0.5) * (a_dot - b_dot)]},
        {"constraints": [(n - 2) * (a_dot - b_dot)] * 2, "events": at_half({n: 1})},
    ],
    ids=["gear", "clutch", "clutch twice"],
)
def test_shafts_that_lock_keep_their_angular_momentum(keywords):
    run = run_of(SHAFTS, [a, b], params={n: 2}, initial={a_dot: 2, b_dot: 1}, **keywords)
    assert run.y[:, -1] == approx([1.55, 1.05, 1.1, 1.1])


@pytest.mark.parametrize("given", [2, 5])
def test_a_named_speed_keeps_its_value_even_if_that_is_the_old_one(given):
    gear = {"constraints": [a_dot - n * b_dot], "params": {n: 2}, "initial": {b_dot: 1}}
    run = run_of(SHAFTS, [a, b], events=at_half({n: 1, a_dot: given}), **gear)
    assert run.y[2:, -1] == approx([given, given])


def test_named_speeds_that_contradict_a_constraint_are_an_error():
    with pytest.raises(mg.SimulationError, match="contradict"):
        run_of(SHAFTS, [a, b], constraints=[a - b], events=at_half({a_dot: 1, b_dot: 2}))


@pytest.mark.parametrize(
    ("row", "speeds"), [(z, [0, 1, 0]), (x - z, [1, 2, 1])], ids=["unbroken", "broken"]
)
def test_a_named_speed_is_held_against_a_contact_only_if_a_constraint_breaks(row, speeds):
    keywords, reset = {"constraints": [row]}, {x_dot: 1}
    run = run_of(
        kinetic(x, y, z), [x, y, z], contacts=[mg.Contact(y - x)], events=at_half(reset), **keywords
    )
    assert run.y[3:, -1] == approx(speeds) and list(run.events.kind) == ["event", "impact"]


def test_a_reset_that_drives_a_body_into_a_wall_is_an_error():
    keywords = {"constraints": [x - 3 * z], "contacts": [mg.Contact(-x)]}
    with pytest.raises(mg.SimulationError, match="no impulse can stop"):
        run_of(kinetic(x, z), [x, z], events=at_half({z_dot: 1}), **keywords)


def test_a_bead_loses_speed_at_the_corner_of_a_wire():
    """It keeps the part along the ramp: (1/2, 1/2)."""
    run = run_of(kinetic(x, y), [x, y], 3, constraints=[y - RAMP(x)], initial={x: -1, x_dot: 1})
    assert run.y[:, -1] == approx([1, 1, 0.5, 0.5])


def test_a_kink_and_a_jump_of_mass_at_once_keep_the_free_momentum():
    """The momentum m (x' + y') of y stays 2, as x' goes to 1 and m to 4."""
    L = sp.Piecewise((1, t < 0.5), (4, True)) * kinetic(x + y) + kinetic(x)
    run = run_of(L, [x, y], initial={y_dot: 2}, **JERKS["kink"](x))
    assert run.y[2:, -1] == approx([1, -0.5])


def test_a_start_on_a_kink_has_the_speeds_that_lie_ahead():
    assert run_of(CART, [x, a], drivers={x: sp.Max(0, t)}).y[:, -1] == approx([1, 0, 1, 0])


STEPS = {
    "driver": {"drivers": {x: 2 * sp.Heaviside(t - 0.5)}},
    "driver at an event": {"drivers": {x: 2 * sp.Heaviside(t - 0.5)}, "events": at_half({})},
    "driver at a tick": {"drivers": {x: 2 * sp.floor(t + 0.5)}, "events": [mg.Event(every=0.5)]},
    "parameter": {"drivers": {x: n}, "events": at_half({n: 2}), "params": {n: 0}},
}
TRACTRIX = -np.arctan(np.sinh(2))  # the angle of a rod whose end is dragged 2 lengths across


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
@pytest.mark.parametrize("times", [[0, 0.5], [0, 0.5, 1]], ids=["at the end", "on the way"])
def test_a_stepped_pivot_drags_its_bob_along_a_tractrix(step, times):
    run = simulate(mg.Lagrangian(CART, [x, a], **step), times[-1], t_eval=times)
    assert run.y[:, 0] == approx(0)
    for state in run.y.T[1:]:
        assert state == approx([2, TRACTRIX, 0, 0], abs=1e-10)


def test_a_named_coordinate_drags_the_others():
    rod = {"constraints": [(y - x) ** 2 + z**2 - 1], "initial": {x: 0, y: 0}, "guess": {z: -1}}
    run = run_of(kinetic(x, y, z), [x, y, z], events=at_half({x: 2}), **rod)
    assert run.y[:3, -1] == approx([2, 2 - np.tanh(2), -1 / np.cosh(2)], abs=1e-10)


def test_a_rod_that_grows_at_once_moves_no_centre_of_mass():
    rod = {"constraints": [b - a - n], "events": at_half({n: 10}), "params": {n: 0}}
    assert run_of(SHAFTS, [a, b], **rod).y[:, -1] == approx([-9, 1, 0, 0])


def test_the_speeds_are_kept_through_a_step_and_then_jump():
    """The velocity (1, 0) keeps its part along the slope 2."""
    wire = {"constraints": [y - sp.Max(x, 0) ** 2], "initial": {x: -1, x_dot: 1}}
    run = run_of(kinetic(x, y), [x, y], 0.6, events=at_half({x: 1}), **wire)
    assert run.events.after[:, 0] == approx([1, 1, 0.2, 0.4])


def test_a_state_that_meets_the_constraints_is_only_set():
    """Continuation would have to pass through the pivot."""
    rod = {"constraints": [x**2 + y**2 - 1], "initial": {x: 1}}
    assert run_of(kinetic(x, y), [x, y], events=at_half({x: -1}), **rod).y[:2, -1] == approx(
        [-1, 0]
    )


def test_a_bead_is_lifted_by_a_step_in_its_wire():
    wire = {"constraints": [y - sp.Heaviside(x)], "initial": {x: -1, x_dot: 1}}
    assert run_of(kinetic(x, y), [x, y], 3, **wire).y[:, -1] == approx([2, 1, 1, 0])


def test_a_wheel_rolls_along_a_step():
    rolling = {"constraints": [x_dot - a_dot / 4], "drivers": {x: sp.Heaviside(t - 0.5)}}
    assert run_of(kinetic(x, a), [x, a], **rolling).y[:, -1] == approx([1, 4, 0, 0])


def slider_crank(coupler, step):
    loop = [sp.exp(sp.I * a) + coupler * sp.exp(sp.I * b) - x]
    drivers = {a: step * sp.Heaviside(t - 0.5)}
    return mg.Linkage(loop, [a, b, x], drivers=drivers, guess={x: 1 + coupler})


def test_a_linkage_stays_on_its_branch_through_a_long_step():
    angle = -np.arcsin(np.sin(9) / 1.2)
    run = simulate(slider_crank(1.2, 9), 1)
    assert run.y[:3, -1] == approx([9, angle, np.cos(9) + 1.2 * np.cos(angle)])


def test_a_step_past_the_end_of_a_branch_is_an_error():
    """The loop closes again at half a turn, but not on the way."""
    with pytest.raises(mg.SimulationError, match="branch ends"):
        simulate(slider_crank(0.5, sp.pi), 1)


def test_a_step_that_pushes_on_a_contact_is_left_to_c():
    driven = {"drivers": {z: sp.Heaviside(t - 0.5)}, "contacts": [mg.Contact(y - z)]}
    with pytest.raises(mg.ModelError, match='backend="c"'):
        run_of(kinetic(y, z), [y, z], initial={y: 0.5}, **driven)


def bead(form):
    """On a level track that turns into a ramp at 45 degrees, at speed 4 under g = 10."""
    q, u = mechanics.dynamicsymbols("x u")
    N, origin = mechanics.ReferenceFrame("N"), mechanics.Point("O")
    origin.set_vel(N, 0)
    point = origin.locatenew("P", q * N.x + RAMP(q) * N.y)
    point.set_vel(N, point.pos_from(origin).dt(N).subs(q.diff(), u))
    body, weight = mechanics.Particle("bead", point, 1), (point, -10 * N.y)
    if form == "system":
        method = mechanics.System(N, origin)
        method.add_coordinates(q)
        method.add_speeds(u)
        method.add_kdes(q.diff() - u)
        method.add_bodies(body)
        method.add_loads(weight)
    else:
        method = mechanics.KanesMethod(N, [q], [u], [q.diff() - u])
        method.kanes_equations([body], [weight])
    return mg.from_sympy(method, initial={q: -1, u: 4})


@pytest.mark.parametrize("form", ["kane", "system", "hamiltonian"])
def test_every_form_keeps_the_energy_at_the_corner_of_a_track(form):
    """It starts up the ramp at t = 1/4 with x'^2 = 8."""
    track = mg.Lagrangian(kinetic(x, RAMP(x)) - 10 * RAMP(x), [x], initial={x: -1, x_dot: 4})
    run = simulate(track.hamiltonian() if form == "hamiltonian" else bead(form), 0.65)
    assert run["x"][-1] == approx(np.sqrt(8) * 0.4 - 5 * 0.4**2 / 2)


@pytest.mark.parametrize(
    ("H", "end"),
    [
        (p**2 / 2 + 10 * sp.Heaviside(x), [-1, -1]),
        (p**2 / 2 + 0.32 * sp.Heaviside(x), [0.6, 0.6]),
        (p**2 / 2 + 10 * sp.Heaviside(x - 1 + t), [-3, -3]),
        ((p - 3 * sp.Heaviside(x)) ** 2 / 2, [1, 4]),
        (p**2 / sp.Piecewise((2, t < 1), (8, True)), [0.25, 1]),
        (sp.sqrt(1 + p**2) * sp.sqrt(2) - sp.Heaviside(x), [np.sqrt(7) / 3 * np.sqrt(2), 3.5**0.5]),
    ],
    ids=["reflects", "refracts", "bat", "vector potential", "mass in time", "relativistic"],
)
def test_a_corner_in_a_hamiltonian(H, end):
    """Each meets its corner at x = 0 and t = 1."""
    model = mg.Hamiltonian(H, [x], [p], initial={x: -1, p: 1})
    assert simulate(model, 2).y[:, -1] == approx(end)
    assert simulate(model, (2, 0), initial=end).y[:, -1] == approx([-1, 1])


def test_a_hamiltonian_starts_on_a_first_knot_as_its_lagrangian_does():
    """The base sets off at speed 1, and leaves the free mass behind."""
    model = mg.Lagrangian(kinetic(x + mg.Table([0, 5], [0, 5])(t)), [x])
    assert simulate(model, 1)["x"][-1] == approx(-1)
    assert simulate(model.hamiltonian(), 1)["x"][-1] == approx(-1)


def test_two_different_corners_at_once_are_left_to_c():
    L = kinetic(x, y) - sp.Heaviside(x - 1) - sp.Heaviside(y - 1) / 4
    with pytest.raises(mg.ModelError, match='two different corners.*backend="c"'):
        run_of(L, [x, y], 2, initial={x_dot: 1, y_dot: 1})


def test_a_momentum_may_not_jump_with_its_velocity():
    L = sp.Piecewise((x_dot**2 / 2, x_dot < 1), (x_dot**2, True)) + x
    assert run_of(L, [x], 0.9)["x_dot"][-1] == approx(0.9)
    with pytest.raises(mg.SimulationError, match="momentum of 'x' jumps"):
        run_of(L, [x], 3)


def test_a_momentum_may_have_a_kink():
    """It is t, which is v + 2 (v - 1) above v = 1."""
    assert run_of(kinetic(x) + sp.Max(0, x_dot - 1) ** 2 + x, [x], 4)["x_dot"][-1] == approx(2)


@pytest.mark.parametrize("form", ["lagrangian", "hamiltonian"])
@pytest.mark.parametrize("height", [1, 0.3, 7])
def test_a_step_as_high_as_the_fall_gives_no_energy(form, height):
    model = mg.Lagrangian(kinetic(x) + x - height * sp.Heaviside(x), [x], initial={x: -height})
    run = simulate(model if form == "lagrangian" else model.hamiltonian(), 5)
    assert run["energy"] == approx(height, abs=1e-8)


@pytest.mark.parametrize("form", ["lagrangian", "hamiltonian"])
@pytest.mark.parametrize(("height", "speed"), [(1, -1), (0.5001, -1), (0.32, 0.6)])
def test_a_heavy_body_elsewhere_changes_no_barrier(form, height, speed):
    L = kinetic(x) + 1e15 * kinetic(y) - n * (height * sp.Heaviside(x) + 1e16 * y)
    model = mg.Lagrangian(L, [x, y], params={n: 1}, initial={x: -1, x_dot: 1})
    run = simulate(model if form == "lagrangian" else model.hamiltonian(), 2)
    assert run.y[:3, -1] == approx([speed, -20, speed])


def bennett(driver):
    """It is closed by all twelve entries of its transform."""
    q = mg.coordinates("q1 q2 q3 q4")
    alpha, beta = np.radians([40, 75])
    frame = mg.Frame()
    for i, (length, twist) in enumerate([(1, alpha), (np.sin(beta) / np.sin(alpha), beta)] * 2):
        frame = frame.child(f"joint{i}", angle=q[i])
        frame = frame.child(f"end{i}", x=length, angle=twist, axis="x")
    ratio = np.sin((beta + alpha) / 2) / np.sin((beta - alpha) / 2)
    second = 2 * np.arctan(ratio / np.tan(0.5))
    guess = {q[1]: second, q[2]: -1, q[3]: -second}
    loops = list((frame.transform() - sp.eye(4))[:3, :])
    return mg.Linkage(loops, q, drivers={q[0]: driver}, guess=guess), ratio


@pytest.mark.parametrize("driver", [1 + t, 1 + sp.Heaviside(t - 0.5)], ids=["turned", "stepped"])
def test_a_bennett_linkage(driver):
    """Bennett's relation is tan(q1 / 2) tan(q2 / 2) = ratio."""
    model, ratio = bennett(driver)
    assert simulate(model, 1, dt=0.5)["q2"][-1] == approx(2 * np.arctan(ratio / np.tan(1)))


def test_a_hinge_written_as_a_cross_product():
    """A pendulum released level passes the bottom at sqrt(2 m g d / I)."""
    frame = mg.Frame().free("link")
    link = mg.Body(frame, mass=1, inertia=(0.01, 0.1, 0.1))
    parallel = frame.transform()[:3, 2].cross(sp.Matrix([0, 0, 1]))
    model = mg.Lagrangian(
        mg.lagrangian_of([link], gravity=(0, -9.81, 0)),
        frame.q,
        constraints=[frame.point(-0.5, 0, 0), parallel],
        events=[mg.Event(frame.q[0], terminal=True)],
        guess={"link_x": 0.5},
    )
    assert simulate(model, 1, dt=1)["link_wz"][-1] == approx(-np.sqrt(9.81 / 0.35))
    assert sp.Eq(0, 0, evaluate=False) in model.equations()


def test_constraints_that_are_identically_zero_exert_no_force():
    rows = [
        0,
        sp.sin(x) ** 2 + sp.cos(x) ** 2 - 1,
        sp.sin(3 * x) - 3 * sp.sin(x) + 4 * sp.sin(x) ** 3,
    ]
    run = run_of(kinetic(x) + x, [x], constraints=rows)
    assert run["x"][-1] == approx(0.5) and run.constraint_forces == approx(0)
