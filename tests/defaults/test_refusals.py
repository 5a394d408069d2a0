"""Models and values that cannot do what they say."""

import pytest
import sympy as sp
from scipy.integrate import solve_ivp
from sympy.physics import mechanics

import modelgen as mg

t = mg.t
x, y, z, p, angle = mg.coordinates("x y z p angle")
x_dot, y_dot, z_dot = x.diff(t), y.diff(t), z.diff(t)
k, c = sp.symbols("k c")


def test_a_polygon_whose_default_size_is_negative_is_solid():
    """With w = -2 the outline is a clockwise rectangle, and clockwise polygons are reversed."""
    w, world = sp.Symbol("w"), mg.Frame()
    block = mg.Body(world.child("block"), shape=mg.Polygon([(0, 0), (w, 0), (w, 1), (0, 1)]))
    ball = mg.Body(world.child("ball", x=x, y=y), mass=1, shape=mg.Circle(0.1))
    model = mg.Lagrangian(
        mg.lagrangian_of([ball], gravity=(0, -10)),
        [x, y],
        contacts=mg.between([ball, block]),
        params={w: -2},
        initial={x: -1, y: 2},
    )
    assert mg.build(model).simulate(1)["y"].min() > 1.1 - 1e-6


def test_a_parameter_that_makes_a_polygon_concave_is_refused():
    """The same outline in numbers is refused, since its sides would reach across the room."""
    h = sp.Symbol("h")
    outline = mg.Polygon([(-1, -1), (1, -1), (1, 1), (0, h), (-1, 1)])
    room, ball = mg.Body(mg.Frame(), shape=outline, name="room"), mg.Particle((x, y), 1)
    model = mg.Lagrangian(
        mg.lagrangian_of([ball]),
        [x, y],
        contacts=mg.inside(ball, room),
        params={h: 2},
        initial={x: 0.5, y: -0.8, y_dot: 1},
    )
    system = mg.build(model)
    with pytest.raises(mg.ModelError):
        system.simulate(1.5, params={h: 0})


def test_a_parameter_that_makes_a_transform_scale_is_refused():
    """The same matrix in numbers is refused, since its transpose is not its inverse."""
    with pytest.raises(mg.ModelError):
        arm = mg.Frame().child("arm", angle=angle).child("tip", transform=sp.diag(k, k, k, 1))
        L = mg.lagrangian_of([mg.Body(arm, mass=1, com=(1, 0))])
        mg.build(mg.Lagrangian(L, [angle], params={k: 2})).simulate(1)


def test_a_value_that_breaks_its_symbols_assumption_is_refused():
    """SymPy has already turned Abs(a) into a, so a negative value would grow and not decay."""
    a = sp.Symbol("a", positive=True)
    system = mg.build(mg.ODE({x: -sp.Abs(a) * x}, params={a: 1}, initial={x: 1}))
    with pytest.raises(mg.ModelError):
        system.simulate(1, params={a: -2})


def test_the_imaginary_part_of_a_complex_value_is_refused():
    """SymPy's im(acos(2)) is 1.317 and not 0, and complex values are not computed."""
    with pytest.raises(mg.ModelgenError):
        mg.build(mg.ODE({x: sp.im(sp.acos(k))}, params={k: 2})).simulate(1)


def test_a_step_of_a_value_that_is_not_real_fails_the_run():
    """A run that meets NaN raises, and the root of -2 is no more at the step than beside it."""
    system = mg.build(mg.ODE({x: -1, y: sp.Heaviside(sp.sqrt(x) - 1)}, initial={x: -2}))
    with pytest.raises(mg.SimulationError):
        system.simulate(4)


def test_a_gap_that_is_never_negative_is_refused():
    """It has no inside, so the ball falls through its floor."""
    with pytest.raises(mg.ModelError):
        contacts = [mg.Contact(y**2)]
        mg.build(mg.Lagrangian(y_dot**2 / 2 - 10 * y, [y], contacts=contacts, initial={y: 1}))


def test_an_event_that_can_never_fire_is_refused():
    """Mod(t, 1) never passes through zero, so its reset would be dropped."""
    with pytest.raises(mg.ModelError):
        mg.build(mg.ODE({x: 1}, events=[mg.Event(sp.Mod(t, 1), reset={x: 0})]))


def test_one_gap_with_two_slips_is_refused():
    """The two would share the normal force, and the puck would slide twice as far."""
    L = (x_dot**2 + y_dot**2 + z_dot**2) / 2 - 10 * z
    with pytest.raises(mg.ModelError):
        contacts = [mg.Contact(z, friction=0.5, slip=slip) for slip in (x_dot, y_dot)]
        mg.build(mg.Lagrangian(L, [x, y, z], contacts=contacts))


def test_a_scalar_inertia_on_a_body_that_tilts_is_refused():
    """Its moment about x was never given, and zero is no body's."""
    with pytest.raises(mg.ModelError):
        body = mg.Body(mg.Frame().child("b", angle=angle, axis="x"), 1, 1, com=(0, 0, -1))
        mg.build(mg.Lagrangian(mg.lagrangian_of([body]), [angle]))


def test_a_potential_that_kanes_method_would_drop_is_refused():
    """With no loads at all nothing stands for the spring, which would exert no force."""
    q, u = mechanics.dynamicsymbols("q u")
    N, point = mechanics.ReferenceFrame("N"), mechanics.Point("P")
    point.set_vel(N, u * N.x)
    bob = mechanics.Particle("bob", point, 1)
    bob.potential_energy = q**2 / 2
    method = mechanics.KanesMethod(N, [q], [u], [q.diff() - u])
    method.kanes_equations([bob])
    with pytest.raises(mg.ModelError):
        mg.build(mg.from_sympy(method))


def test_scipy_events_leave_out_a_wall_whose_condition_is_false():
    """The shelf ends at x = 1, so a ball at x = 5 falls past it, as it does under simulate."""
    L, shelf = (x_dot**2 + y_dot**2) / 2 - 10 * y, mg.Contact(y, when=x < 1)
    system = mg.build(mg.Lagrangian(L, [x, y], contacts=[shelf], initial={x: 5, y: 1}))
    assert solve_ivp(system.rhs, (0, 1), system.y0, events=system.scipy_events()).t[-1] == 1


@pytest.mark.parametrize("backend", ["c", "python"])
def test_every_kind_of_assumption_is_held(backend):
    a, g = sp.Symbol("a", positive=True), sp.Symbol("g", negative=True)
    n, w = sp.Symbol("n", integer=True), sp.Symbol("w", nonzero=True)
    model = mg.ODE({x: a + g + n + w}, params={a: 1, g: -1, n: 2, w: 1})
    system = mg.build(model, backend=backend)
    assert system.simulate(1, params={a: 0, n: -3})["x"][-1] == pytest.approx(-3)
    for symbol, value in (a, -1), (g, 2), (n, 1.5), (w, 0):
        with pytest.raises(mg.ModelError, match=f"'{symbol}' was declared"):
            system.simulate(1, params={symbol: value})


@pytest.mark.parametrize(
    "rate", [sp.Max(sp.sqrt(x), 1), sp.Piecewise((1, sp.sqrt(x) > 1), (0, True))], ids=str
)
def test_a_comparison_does_not_hide_a_value_that_is_not_real(rate):
    with pytest.raises(mg.SimulationError, match="not a finite real"):
        mg.build(mg.ODE({x: -1, y: rate}, initial={x: -2})).simulate(1)


def test_a_condition_may_guard_a_value_that_is_not_real():
    rate = sp.Piecewise((1, (x > 0) & (sp.sqrt(x) > 1)), (0, True))
    run = mg.build(mg.ODE({x: 1, y: rate}, initial={x: -2})).simulate(5)
    assert run["y"][-1] == pytest.approx(2)


def test_a_state_that_loses_its_declared_sign_fails_the_run():
    """SymPy has turned Abs(h) into h, so past t = 1 the equations are not those written."""
    h, total = sp.Symbol("h", positive=True), sp.Symbol("total")
    system = mg.build(mg.ODE({h: -1, total: abs(h)}, initial={h: 1}))
    assert system.simulate(1)["total"][-1] == pytest.approx(0.5)
    with pytest.raises(mg.SimulationError, match="'h' was declared to have one sign"):
        system.simulate(2)


@pytest.mark.parametrize("options", [{}, {"rtol": 1e-3}, {"method": "moreau", "step": 1e-2}])
def test_a_positive_height_may_rest_on_its_floor(options):
    y = sp.Function("y", positive=True)(mg.t)
    contact = mg.Contact(y, restitution=0.5)
    ball = mg.Lagrangian(y.diff(mg.t) ** 2 / 2 - 10 * y, [y], contacts=[contact], initial={y: 1})
    assert mg.build(ball).simulate(5, **options)["y"][-1] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("backend", ["c", "python"])
@pytest.mark.parametrize("kind", [mg.Event, mg.Contact])
def test_a_condition_that_is_not_real_is_not_taken_for_false(kind, backend):
    def falling(when):
        given = {"events" if kind is mg.Event else "contacts": [kind(x + 1, when=when)]}
        model = mg.Lagrangian(x.diff(mg.t) ** 2 / 2 - x, [x], initial={x: 1}, **given)
        return mg.build(model, backend=backend).simulate(3)

    with pytest.raises(mg.SimulationError, match="t = 2.*`when`|`when`.*t = 2"):
        falling(sp.sqrt(x) < 3)
    assert len(falling((x >= 0) & (sp.sqrt(x) < 3)).events) == 0
