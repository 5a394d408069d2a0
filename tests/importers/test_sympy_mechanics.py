"""Models imported from sympy.physics.mechanics move as their closed forms say."""

import math

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy.special import ellipk
from sympy.physics import mechanics as me

import modelgen as mg

pytestmark = pytest.mark.slow

t = me.dynamicsymbols._t
a, b, c, x, y, T = me.dynamicsymbols("a b c x y T")
m, g = sp.symbols("m g")
N = me.ReferenceFrame("N")
FORMS = ["lagrange", "kane", "system_lagrange", "system_kane"]


@pytest.fixture(params=["python", "c"])
def build(request):
    return lambda model: mg.build(model, backend=request.param)


def speed(coordinate):
    return me.dynamicsymbols(f"u_{coordinate.name}")


def rate_name(form, coordinate):
    return f"u_{coordinate.name}" if "kane" in form else f"{coordinate.name}_dot"


def point_at(position, name="P"):
    point = me.Point(name)
    point.set_vel(N, position.dt(N))
    return point


def particle(position, mass):
    return me.Particle("particle", point_at(position), mass)


def method(form, q, bodies, loads, holonomic=(), rolling=()):
    """One mechanism in any of the four forms. The dependent coordinates come last."""
    free, moving = len(q) - len(holonomic), len(q) - len(holonomic) - len(rolling)
    u = [speed(each) if "kane" in form else each.diff(t) for each in q]
    kinematics = [each.diff(t) - speed(each) for each in q] if "kane" in form else []
    if form == "lagrange":
        L = me.Lagrangian(N, *bodies)
        return me.LagrangesMethod(L, q, loads, None, N, list(holonomic), list(rolling))
    if form == "kane":
        return me.KanesMethod(
            N,
            q[:free],
            u[:moving],
            kinematics,
            q_dependent=q[free:],
            configuration_constraints=list(holonomic),
            u_dependent=u[moving:],
            velocity_constraints=[*(row.diff(t) for row in holonomic), *rolling],
            bodies=bodies,
            forcelist=loads,
        )
    system = me.System(N)
    system.add_coordinates(*q, independent=[index < free for index in range(len(q))])
    system.add_speeds(*u, independent=[index < moving for index in range(len(q))])
    system.add_kdes(*kinematics)
    system.add_bodies(*bodies)
    system.add_loads(*loads)
    system.add_holonomic_constraints(*holonomic)
    system.add_nonholonomic_constraints(*rolling)
    return system


def weights(*bodies):
    return [(body.masscenter, -body.mass * g * N.y) for body in bodies]


def unit(angle):
    return sp.cos(angle) * N.x + sp.sin(angle) * N.y


def pendulum(form):
    bob = particle(2 * unit(a), m)
    arm = me.ReferenceFrame("A")
    arm.set_ang_vel(N, a.diff(t) * N.z)
    return method(form, [a], [bob], [*weights(bob), (arm, T * N.z)])


@pytest.mark.parametrize("form", FORMS)
def test_a_pendulum_takes_its_torque_as_a_parameter(form, build):
    system = build(mg.from_sympy(pendulum(form), params={m: 3, g: 10, T: 0}))
    assert system.states == ("a", rate_name(form, a))
    assert system.rhs(0, [0.4, 2], {"T": 6}) == approx([2, 0.5 - 5 * math.cos(0.4)])


@pytest.mark.parametrize("form", FORMS)
def test_a_cart_pole_has_the_textbook_accelerations(form, build):
    cart, pole = particle(x * N.x, 2), particle(x * N.x + unit(sp.pi / 2 - a), m)
    loads = [*weights(pole), (cart.masscenter, T * N.x)]
    model = mg.from_sympy(method(form, [x, a], [cart, pole], loads), params={m: 1, g: 10, T: 3})
    sin, cos = math.sin(0.3), math.cos(0.3)
    along = (3 + sin * (2**2 - 10 * cos)) / (2 + sin**2)
    assert build(model).rhs(0, [0, 0.3, 1, 2]) == approx([1, 2, along, 10 * sin - along * cos])


@pytest.mark.parametrize("form", FORMS)
def test_a_parallelogram_four_bar_swings_as_a_pendulum(form, build):
    bobs = [particle(unit(a), 1), particle(unit(a) + 2 * unit(b), 3)]
    loop = unit(a) + 2 * unit(b) - unit(c) - 2 * N.x
    four_bar = method(form, [a, b, c], bobs, weights(*bobs), [loop.dot(N.x), loop.dot(N.y)])
    model = mg.from_sympy(four_bar, params={g: 10}, initial={a: -1}, guess={c: -1.1})
    half_period = 2 * ellipk(math.sin((math.pi / 2 - 1) / 2) ** 2) / math.sqrt(10)
    run = build(model).simulate(half_period, dt=half_period)
    assert run.y[:, -1] == approx([1 - math.pi, 0, 1 - math.pi, 0, 0, 0], abs=1e-7)


@pytest.mark.parametrize("form", FORMS)
def test_a_rolling_disc_keeps_its_steady_circle(form, build):
    heading, lean, spin = a, b, c
    yawed = N.orientnew("Y", "Axis", (heading, N.z))
    leaning = yawed.orientnew("L", "Axis", (lean, yawed.x))
    frame = leaning.orientnew("D", "Axis", (spin, leaning.y))
    centre = point_at(x * N.x + y * N.y + leaning.z)
    inertia = me.inertia(leaning, 1, 2, 1) / 4
    disc = me.RigidBody("disc", centre, frame, 1, (inertia, centre))
    rolling = [x.diff(t) - spin.diff(t) * sp.cos(a), y.diff(t) - spin.diff(t) * sp.sin(a)]
    source = method(form, [a, b, c, x, y], [disc], [(centre, -g * N.z)], rolling=rolling)
    # In steady rolling, g tan(lean) + 3/2 turn spin + 5/4 turn² sin(lean) = 0.
    turn = -0.5
    roll = -(10 * math.tan(0.2) + 1.25 * turn**2 * math.sin(0.2)) / (1.5 * turn)
    initial = {b: 0.2, rate_name(form, a): turn, rate_name(form, b): 0, rate_name(form, c): roll}
    run = build(mg.from_sympy(source, params={g: 10}, initial=initial)).simulate(3, dt=0.5)
    assert run["b"] == approx(np.full(7, 0.2), abs=1e-8)
    assert run["x"] == approx(roll / turn * np.sin(turn * run.t), abs=1e-7)


def test_auxiliary_speeds_leave_the_states_and_give_their_forces(build):
    lift, normal = me.dynamicsymbols("lift normal")
    point = me.Point("P")
    point.set_vel(N, speed(x) * N.x + lift * N.y)
    loads = [(point, (normal - m * g) * N.y - normal / 4 * N.x)]
    kane = me.KanesMethod(N, [x], [speed(x)], [x.diff(t) - speed(x)], u_auxiliary=[lift])
    kane.kanes_equations([me.Particle("block", point, m)], loads)
    model = mg.from_sympy(kane, params={m: 2, g: 10}, initial={"u_x": 5}, outputs={"push": normal})
    run = build(model).simulate(1, dt=1)
    assert run.y[:, -1] == approx([3.75, 2.5])
    assert run["push"] == approx([20, 20])


def test_lagranges_method_takes_more_forces_constraints_and_contacts(build):
    ball = particle(x * N.x + y * N.y + c * N.z, 1)
    source = method("lagrange", [x, y, c], [ball], weights(ball), [c])
    source.form_lagranges_equations()
    model = mg.from_sympy(
        source,
        forces={y: 8, "x": 3},
        constraints={"rail": x},
        contacts=[mg.Contact(y)],
        params={g: 10},
        initial={y: 1},
    )
    run = build(model).simulate(4, dt=4)
    assert run.events.t == approx([1, 3])
    assert run["rail"] == approx([-3, -3])


def test_importing_leaves_the_users_objects_as_they_were():
    system, kane = pendulum("system_kane"), pendulum("kane")
    for source in (system, kane):
        mg.from_sympy(source, params={m: 1, g: 1, T: 0})
    assert system.eom_method is None
    with pytest.raises(ValueError, match="compute"):
        _ = kane.mass_matrix


def test_a_formed_system_keeps_its_own_method():
    system = pendulum("system_lagrange")
    system.form_eoms(me.LagrangesMethod)
    assert isinstance(mg.from_sympy(system, params={m: 1, g: 1, T: 0}), mg.Lagrangian)


@pytest.mark.parametrize(
    ("source", "keywords", "message"),
    [
        (lambda: x**2, {}, "not Pow"),
        (lambda: pendulum("kane"), {"params": {m: 1, g: 1}}, r"'T\(t\)'.*params"),
        (lambda: pendulum("kane"), {"forces": [a]}, "no forces"),
        (lambda: pendulum("kane"), {"params": {m: t, g: 1, T: 0}}, "Symbol as constant"),
        (lambda: me.LagrangesMethod(T * x.diff(t) ** 2, [x]), {"params": {T: x}}, "as a force"),
        (lambda: me.KanesMethod(N, [x], [y], [x.diff(t) - y]), {}, "kanes_equations"),
        (lambda: me.KanesMethod(N, [x], [y]), {}, "kd_eqs"),
        (lambda: me.LagrangesMethod(x, [x], [(me.Point("P"), N.x)]), {}, "frame="),
        (lambda: me.LagrangesMethod(x, [x], [(me.Point("P"), N.x)], frame=N), {}, "load on P"),
    ],
)
def test_what_cannot_be_imported_is_named(source, keywords, message):
    with pytest.raises(mg.ModelError, match=message):
        mg.from_sympy(source(), **keywords)


u, v, F = me.dynamicsymbols("u v F")


def kanes_particle(velocity, force, *args, **options):
    """Kane's equations of a unit mass."""
    point = me.Point("P")
    point.set_vel(N, velocity)
    kane = me.KanesMethod(N, *args, **options)
    kane.kanes_equations([me.Particle("p", point, 1)], [(point, force)])
    return kane


def test_an_auxiliary_speed_needs_no_pivot_for_the_dependent_ones(build):
    """A pendulum that is let go from the horizontal falls, and keeps its energy of 0."""
    rod = {"q_dependent": [y], "configuration_constraints": [x**2 + y**2 - 1]}
    rod |= {"u_dependent": [v], "velocity_constraints": [x * u + y * v], "u_auxiliary": [c]}
    velocity, force = u * N.x + v * N.y + c * N.z, -10 * N.y + F * N.z
    kane = kanes_particle(velocity, force, [x], [u], [x.diff() - u, y.diff() - v], **rod)
    run = build(mg.from_sympy(kane, initial={x: 1, y: 0})).simulate(0.5)
    assert run["y"][-1] < -0.1
    assert (run["u"] ** 2 + run["v"] ** 2) / 2 + 10 * run["y"] == approx(0, abs=1e-6)


def test_an_auxiliary_speed_in_a_constraint_gives_its_force(build):
    """The rod of a pendulum that falls from the horizontal pulls with -3 g y."""
    rod = {"q_dependent": [y], "configuration_constraints": [x**2 + y**2 - 1]}
    rod |= {"u_dependent": [v], "velocity_constraints": [x * u + y * v - c], "u_auxiliary": [c]}
    force = -10 * N.y - F * (x * N.x + y * N.y)
    kane = kanes_particle(u * N.x + v * N.y, force, [x], [u], [x.diff() - u, y.diff() - v], **rod)
    model = mg.from_sympy(kane, initial={x: 1, y: -1e-9}, outputs={"pull": F})
    run = build(model).simulate(0.5, dt=0.1)
    assert run["pull"][1:] == approx(-30 * run["y"][1:], rel=1e-6)


@pytest.mark.parametrize("form", ["lagrange", "kane"])
def test_inputs_follow_time_the_states_and_extra_states(form, build):
    """Three sliders: x'' + x = sin 2t; y'' + y = -2 y'; and a'' = c with c' = 1 - c."""
    bob = particle(x * N.x + y * N.y + a * N.z, 1)
    source = method(form, [x, y, a], [bob], [(bob.masscenter, (T - x) * N.x + F * N.y + c * N.z)])
    inputs = {T: b.diff(t), b: -sp.cos(2 * t) / 2, F: -y - m * y.diff(t), m: 2}
    model = mg.from_sympy(source, params=inputs, odes={c: 1 - c}, initial={y: 1})
    run = build(model).simulate(3, dt=1)
    assert run["x"][-1] == approx((2 * np.sin(3) - np.sin(6)) / 3)
    assert run["y"][-1] == approx(4 * np.exp(-3))
    assert run[rate_name(form, a)][-1] == approx(2 + np.exp(-3))
    assert run["T"] == approx(np.sin(2 * run.t))


def test_an_input_in_the_lagrangian_is_held_fixed_as_sympy_holds_it(build):
    source = me.LagrangesMethod(x.diff(t) ** 2 / 2 + F * x, [x])
    system = build(mg.from_sympy(source, params={F: -3 * x - 2 * x.diff(t)}))
    assert system.rhs(0, [1, 5]) == approx([5, -13])


def test_a_system_whose_potential_energy_would_not_act_is_refused():
    system = pendulum("system_kane")
    (bob,) = system.bodies
    bob.potential_energy = 2 * m * g * sp.sin(a)  # which its weight stands for
    mg.from_sympy(system, params={m: 1, g: 1, T: 0})
    bob.potential_energy += sp.Symbol("k") * a**2
    with pytest.raises(mg.ModelError, match="potential energy of 'particle'"):
        mg.from_sympy(system, params={m: 1, g: 1, T: 0})


def test_the_unit_norm_of_a_quaternion_exerts_no_torque(build):
    """A free body keeps its kinetic energy: w.I.w stays 1 + 2 * 0.5^2 + 3 * 0.3^2."""
    e, w = me.dynamicsymbols("e0:4"), me.dynamicsymbols("w1:4")
    B, centre = N.orientnew("B", "Quaternion", e), point_at(0 * N.x)
    kinematics = [B.ang_vel_in(N).dot(axis) - rate for axis, rate in zip(B, w, strict=True)]
    kinematics.append(sum(part * part.diff() for part in e))
    B.set_ang_vel(N, w[0] * B.x + w[1] * B.y + w[2] * B.z)
    norm = sum(part**2 for part in e) - 1
    kane = me.KanesMethod(N, e[:3], w, kinematics, e[3:], configuration_constraints=[norm])
    kane.kanes_equations([me.RigidBody("b", centre, B, 1, (me.inertia(B, 1, 2, 3), centre))], [])
    start = dict(zip(e + w, [0.5, 0.5, 0.5, 0.5, 1, 0.5, 0.3], strict=True))
    run = build(mg.from_sympy(kane, initial=start)).simulate(3)
    assert run["w1"] ** 2 + 2 * run["w2"] ** 2 + 3 * run["w3"] ** 2 == approx(1.77)
    assert np.linalg.norm(run.y[:4, -1]) == approx(1, abs=1e-14)


def test_a_bead_on_a_wire_that_its_kinematics_keep_bounces_off_a_stop(build):
    """It starts on y = sin x, and keeps its energy of 10 sin 0.3."""
    kinematics = [x.diff() - u, y.diff() - sp.cos(x) * u]
    wire = {"q_dependent": [y], "configuration_constraints": [y - sp.sin(x)]}
    kane = kanes_particle(u * (N.x + sp.cos(x) * N.y), -10 * N.y, [x], [u], kinematics, **wire)
    run = build(mg.from_sympy(kane, contacts=[mg.Contact(y)], initial={x: 0.3})).simulate(1)
    energy = (1 + np.cos(run["x"]) ** 2) * run["u"] ** 2 / 2 + 10 * run["y"]
    assert len(run.events.t) == 1 and energy == approx(10 * np.sin(0.3))


def test_kanes_ball_slides_to_rest_in_speeds_that_are_not_its_velocities():
    """Thrown at (3, 0) from a height of 0.2, it lands at 2, loses 1 of its 3, and slides 0.4."""
    kinematics = [x.diff() - u - v, y.diff() - u + v]
    kane = kanes_particle((u + v) * N.x + (u - v) * N.y, -10 * N.y, [x, y], [u, v], kinematics)
    floor = mg.Contact(y, restitution=0, friction=0.5, slip=x.diff())
    model = mg.from_sympy(kane, contacts=[floor], initial={y: 0.2, u: 1.5, v: 1.5})
    run = mg.build(model).simulate(5, until="rest")
    assert run.y[:, -1] == approx([0.6 + 0.4, 0, 0, 0], abs=1e-8)
    assert run.contact_forces[0, -1] == approx(10)
