import numpy as np
import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from modelgen.symbolic.expressions import is_variable, subexpressions

t = mg.t
a, b, c, x, y = Q = mg.coordinates("a b c x y")
m, J, l, g = sp.symbols("m J l g")


def value(expression):
    rates = {q.diff(t): 0.9 - 0.7 * k for k, q in enumerate(Q)}
    places = {q: 0.3 + 0.4 * k for k, q in enumerate(Q)}
    return np.array(expression.xreplace(rates).xreplace(places).subs(t, 0.6), dtype=float)


def test_a_free_planar_body_has_the_textbook_lagrangian():
    body = mg.Body(mg.Frame("w").child("f", x=x, y=y, angle=a), mass=m, inertia=J)
    kinetic = m * (x.diff(t) ** 2 + y.diff(t) ** 2) / 2 + J * a.diff(t) ** 2 / 2
    assert mg.lagrangian_of([body], gravity=(0, -g)) == kinetic - m * g * y


def test_a_pivoted_body_has_no_sines_in_its_kinetic_energy():
    arm = mg.Frame("w").child("arm", x=3, angle=a)
    assert (
        mg.lagrangian_of(mg.Body(arm, m, J, com=(0, -l))).expand()
        == ((m * l**2 + J) * a.diff(t) ** 2 / 2).expand()
    )
    bead = mg.Body(arm.child("bead", x=x), m)
    assert mg.lagrangian_of(bead) == m * (x.diff(t) ** 2 + x**2 * a.diff(t) ** 2) / 2


def test_a_symmetric_tops_lagrangian_is_free_of_its_spin_angle():
    axle = mg.Frame("w").child("turn", angle=a).child("tilt", angle=b, axis="x")
    top = mg.Body(axle.child("top", angle=c), m, (J, J, 2), com=(0, 0, l))
    across = b.diff(t) ** 2 + sp.sin(b) ** 2 * a.diff(t) ** 2
    along = c.diff(t) + sp.cos(b) * a.diff(t)
    textbook = (J + m * l**2) * across / 2 + along**2 - m * g * l * sp.cos(b)
    assert (mg.lagrangian_of([top], gravity=(0, 0, -g)) - textbook).expand() == 0


def frames():
    world = mg.Frame("w")
    euler = sp.eye(4)
    euler[:3, :3], euler[:3, 3] = sp.rot_axis3(a) * sp.rot_axis1(b) * sp.rot_axis3(c), [x, y, x * y]
    planar = world.child("cart", x=x).child("arm", angle=a).child("hand", x=y, y=1, angle=b - t)
    return [
        planar,
        planar.child("wrist", z=2, angle=c, axis="y"),
        world.child("free", transform=euler),
        planar.child("carried", transform=euler).child("rotor", x=1, angle=t**2),
        world.child("turn", angle=a).child("lift", z=x).child("reach", x=y),
    ]


@pytest.mark.parametrize("frame", frames(), ids=lambda frame: frame.name)
@pytest.mark.parametrize(
    "inertia, matrix",
    [
        ((0, 0, 2), np.diag([0, 0, 2])),
        ((2, 2, 3), np.diag([2, 2, 3])),
        ((2, 3, 4), np.diag([2, 3, 4])),
        ([[3, 1, 0.5], [1, 3, -1], [0.5, -1, 5]],) * 2,
    ],
)
def test_energy_is_that_of_the_body_velocity_of_the_transform(frame, inertia, matrix):
    com, gravity = np.array([0.2, -0.5, 0.3]), np.array([1, -2, -3])
    pose = value(frame.transform())
    twist = np.linalg.inv(pose) @ value(frame.transform().diff(t))
    v, w = (twist @ [*com, 1])[:3], twist[[2, 0, 1], [1, 2, 0]]
    expected = 1.5 * (v @ v / 2 + gravity @ (pose @ [*com, 1])[:3]) + w @ matrix @ w / 2
    body = mg.Body(frame, mass=1.5, inertia=inertia, com=com)
    assert value(mg.lagrangian_of([body], gravity)) == approx(expected)


@pytest.mark.parametrize(
    "place",
    [
        sp.tan(a) * sp.exp(b * t) / x,
        x**y + 2**a + sp.sqrt(b),
        sp.atan2(x, y) + sp.erf(a) + sp.sinc(b),
        sp.Piecewise((a**2, x > 0), (b, True)),
        sp.Max(a, b) + sp.Min(x, y**2, 4),
    ],
)
def test_a_particles_speed_is_sympys(place):
    found = mg.lagrangian_of([mg.Particle((place, 0), 2)])
    assert value(found) == approx(value(place.diff(t) ** 2))


def test_kinks_steps_and_tables_have_plain_derivatives():
    table = mg.Table([0, 1], [0, 5])
    place = sp.Abs(a - 1) + sp.floor(b) + sp.Mod(3 * c, 2) + sp.sign(x) * y + table(a)
    rate = (5 - 1) * a.diff(t) + 3 * c.diff(t) + y.diff(t)
    assert value(mg.lagrangian_of(mg.Particle((place, 0), 2))) == approx(value(rate) ** 2)


def test_a_particle_may_be_complex_a_point_or_a_frame():
    arm = mg.Frame("w").child("arm", angle=a)
    for position in (l * sp.exp(sp.I * a), arm.point(l, 0), arm.child("tip", x=l)):
        assert mg.Particle(position, m).position[:2] == (l * sp.cos(a), l * sp.sin(a))


@pytest.mark.parametrize("time", [sp.Symbol("t", real=True), sp.Symbol("tau")])
def test_time_is_what_the_coordinates_depend_on(time):
    q = sp.Function("q")(time)
    driven, free = mg.Particle((3 * time, 0), 2), mg.Particle((q, 0), 2)
    assert mg.lagrangian_of([driven, free]) == 9 + q.diff(time) ** 2


@pytest.mark.parametrize("kind", ["particles", "planar", "spatial"])
def test_a_long_chain_stays_small_and_fully_differentiated(kind):
    frame, angle, place, items = mg.Frame("w"), 0, sp.zeros(2, 1), []
    for k, q in enumerate(mg.coordinates("q:50")):
        if kind == "particles":
            angle += q
            place += sp.Matrix([sp.sin(angle), -sp.cos(angle)])
            items.append(mg.Particle(place, m))
        else:
            frame = frame.child(
                "link", y=-l, angle=q, axis="z" if kind == "planar" else "xyz"[k % 3]
            )
            items.append(mg.Body(frame, m, (1, 2, 3)))
    nodes = set(subexpressions(mg.lagrangian_of(items, gravity=(0, -g))))
    assert len(nodes) < 50 * (100 if kind == "spatial" else 30)
    assert all(is_variable(node) for node in nodes if isinstance(node, sp.Derivative))


WORLD, POINT = mg.Frame("w"), mg.Particle((x, y), 1)


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: mg.Body((x, y), 1), "needs a Frame"),
        (lambda: mg.Body(WORLD, -1), "mass of body 'w'"),
        (lambda: mg.Body(WORLD, 1, (1, 2)), "three moments"),
        (lambda: mg.Body(WORLD, 1, (1, -2, 1)), "inertia of body 'w'"),
        (lambda: mg.Body(WORLD, 1, [[1, 2, 0], [0, 1, 0], [0, 0, 1]]), "symmetric"),
        (lambda: mg.Body(WORLD, 1, shape=(1, 1)), "mg.Rectangle"),
        (lambda: mg.Body(WORLD, 1, com=1), "com of body 'w'"),
        (lambda: mg.Particle(x, 1), r"\(x, y\)"),
        (lambda: mg.lagrangian_of([POINT], gravity=9.81), r"\(0, -g\)"),
        (lambda: mg.lagrangian_of([POINT, WORLD]), "not Frame"),
        (lambda: mg.lagrangian_of([POINT, POINT]), "twice"),
        (lambda: mg.lagrangian_of(mg.Particle((sp.Function("f")(x), 0), 1)), "'f'"),
        (lambda: mg.lagrangian_of(mg.Particle((sp.Function("f")(l), x), 1)), "different times"),
    ],
)
def test_bad_input_is_refused_by_name(make, message):
    with pytest.raises(mg.ModelError, match=message):
        make()
