"""Cycles of a clock, linear models, and derivatives on a switch."""

import numpy as np
import pytest
import sympy as sp

import modelgen as mg

pytestmark = pytest.mark.slow

t = mg.t
x, y, z, theta, p = mg.coordinates("x y z theta p")
u = sp.Symbol("u")
v = x.diff(t)


def response(linear, omega):
    shifted = 1j * omega * np.eye(len(linear.A)) - linear.A
    return (linear.C @ np.linalg.solve(shifted, linear.B) + linear.D)[0, 0]


def test_an_unstable_forced_cycle_is_not_called_stable():
    """x' = x + sin t multiplies a deviation by exp(2 pi) in each period."""
    clock = mg.Event(every=2 * sp.pi, name="strobe")
    system = mg.build(mg.ODE({x: x + sp.sin(t)}, events=[clock], initial={x: -0.4}))
    orbit = system.periodic_orbit("strobe")
    assert not orbit.stable
    assert orbit.floquet == pytest.approx([np.exp(2 * np.pi)], rel=1e-6)


def test_a_forced_oscillator_has_two_multipliers():
    """They are exp(s T) for both roots of s**2 + 0.2 s + 1, with T = pi."""
    model = mg.Lagrangian(
        (v**2 - x**2) / 2,
        [x],
        forces={x: sp.sin(2 * t) - 0.2 * v},
        events=[mg.Event(every=sp.pi, name="strobe")],
    )
    found = mg.build(model).periodic_orbit("strobe").floquet
    right = np.exp(np.pi * np.roots([1, 0.2, 1]))
    assert sorted(found, key=np.imag) == pytest.approx(sorted(right, key=np.imag))


def test_transmissibility_from_a_driven_base():
    """A sprung and damped mass over a moving base: x / u = (1 + 0.2 s) / (s**2 + 0.2 s + 1)."""
    damper = 0.2 * (v - z.diff(t))
    model = mg.Lagrangian(
        v**2 / 2 - (x - z) ** 2 / 2,
        [x, z],
        forces={x: -damper, z: damper},
        drivers={z: u},
        params={u: 0},
    )
    linear = mg.build(model).linearize(inputs=[u], outputs=[x])
    assert response(linear, 10) == pytest.approx((1 + 2j) / (-99 + 2j))


def test_transmissibility_from_a_road_under_a_closed_contact():
    """The wheel follows the road, so x / u = (1 + 0.2 s) / (s**2 + 0.2 s + 1)."""
    damper = 0.2 * (v - z.diff(t))
    model = mg.Lagrangian(
        (v**2 + z.diff(t) ** 2) / 2 - (x - z) ** 2 / 2 - 10 * (x + z),
        [x, z],
        forces={x: -damper, z: damper},
        contacts=[mg.Contact(z - u, restitution=0)],
        params={u: 0},
        initial={x: -10},
    )
    linear = mg.build(model).linearize(inputs=[u], outputs=[x], closed=True)
    assert response(linear, 10) == pytest.approx((1 + 2j) / (-99 + 2j))


SPRINGS = {
    "two_one_sided_springs": -4 * sp.Max(x, 0) + 4 * sp.Max(-x, 0),
    "sign_times_magnitude": -sp.sign(x) * sp.Min(4 * abs(x), 1),
    "odd_table": -sp.sign(x) * mg.Table([0, 1, 2], [0, 4, 6])(abs(x)),
    "three_branches": sp.Piecewise((-4 * x, x > 0), (-4 * x - x**2, x < 0), (0, True)),
}


@pytest.mark.parametrize("name", SPRINGS)
def test_stiffness_on_a_switch(name):
    """Each force is -4 x to first order on both sides of zero."""
    system = mg.build(mg.Lagrangian(v**2 / 2, [x], forces={x: SPRINGS[name]}))
    assert system.linearize().A[1, 0] == pytest.approx(-4)


def test_sensitivity_of_a_run_that_rests_on_a_switch():
    """The force is exactly -4 x, so dx(1) / dx_dot(0) = sin(2) / 2."""
    model = mg.Lagrangian(v**2 / 2, [x], forces={x: SPRINGS["two_one_sided_springs"]})
    run = mg.build(model).simulate(1, sensitivities=["x_dot"])
    assert run.sensitivity("x", "x_dot")[-1] == pytest.approx(np.sin(2) / 2)


def test_response_of_twenty_masses():
    """The gain is an entry of the inverse of K (1 + 1e-4 i w) - w**2 I, solved by NumPy."""
    n, omega = 20, 180.0
    K = 1e4 * (2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1))
    K[-1, -1] = 1e4
    q = sp.Matrix(mg.coordinates(" ".join(f"x{i}" for i in range(n))))
    rates = q.diff(t)
    model = mg.Lagrangian(
        (rates.T * rates - q.T * sp.Matrix(K) * q) / 2,
        q,
        forces=-1e-4 * sp.Matrix(K) * rates + sp.Matrix([u] + [0] * (n - 1)),
        params={u: 0},
    )
    linear = mg.build(model).linearize(inputs=[u], outputs=[q[-1]])
    right = np.linalg.inv(K * (1 + 1e-4j * omega) - omega**2 * np.eye(n))[-1, 0]
    assert linear.response([omega])[0, 0, 0] == pytest.approx(right, rel=1e-6)


def test_a_hydraulic_cylinder_behind_an_orifice():
    """SciPy's Radau gives x(1.5) = 0.100016004 at both rtol = 1e-8 and 1e-10."""
    drop = 1e7 - p
    flow = 1e-7 * sp.sign(drop) * sp.sqrt(abs(drop))
    model = mg.Lagrangian(
        100 * v**2 / 2,
        [x],
        forces={x: 1e-3 * p - 1e5 * x - 500 * v},
        odes={p: 1e12 * (flow - 1e-3 * v)},
    )
    assert mg.build(model).simulate(1.5)["x"][-1] == pytest.approx(0.100016004, abs=1e-8)


def test_a_stable_spin_has_no_growing_eigenvalue():
    """Euler's equations: a spin about the major axis is stable at any attitude."""
    frame = mg.Frame().free("b")
    body = mg.Body(frame, mass=1, inertia=(4, 3, 2))
    system = mg.build(mg.Lagrangian(mg.lagrangian_of([body]), frame.q))
    assert system.linearize({"b_wx": 5, "b_qw": 0.8, "b_qx": -0.6}).eigenvalues[0].real < 1e-6


def test_lyapunov_spectrum_of_a_stiff_model():
    """A linear system's exponents are its eigenvalues."""
    x, y = sp.symbols("x y")
    system = mg.build(mg.ODE({x: -x, y: x - 1e5 * y}, initial={x: 1, y: 1}))
    assert np.allclose(system.lyapunov(100, count=2, transient=5), [-1, -1e5], 1e-3)


def test_linearize_holds_a_contact_that_carries_a_force():
    """A ball at rest in the bowl y = x²/2 swings at the root of g."""
    L = (v**2 + y.diff(t) ** 2) / 2 - 10 * y
    system = mg.build(mg.Lagrangian(L, [x, y], contacts=[mg.Contact(y - x**2 / 2)]))
    assert system.linearize(np.zeros(4)).frequencies == pytest.approx([10**0.5])


def test_frequencies_away_from_an_equilibrium_are_refused():
    """A pendulum held at one radian has no small oscillations there."""
    system = mg.build(mg.Lagrangian(v**2 / 2 + 10 * sp.cos(x), [x], initial={x: 1}))
    with pytest.raises(mg.ModelgenError):
        _ = system.linearize().frequencies


def test_a_start_that_escapes_gives_no_cycle_of_another_energy():
    """The start has energy 0.19 and leaves the well; a tremor of energy 3e-6 is not its cycle."""
    L = (v**2 + y.diff(t) ** 2 - x**2 - y**2) / 2 - x**2 * y + y**3 / 3
    system = mg.build(mg.Lagrangian(L, [x, y], events=[mg.Event(x, direction=1, name="cut")]))
    with pytest.raises(mg.SimulationError):
        system.periodic_orbit("cut", initial={y: 0.5, v: 0.45, y.diff(t): 0.1})


@pytest.mark.parametrize("backend", ["c", "python"])
def test_jacobians_on_a_switch_are_the_mean_of_its_sides(backend):
    force = sp.Piecewise((-6 * (x - 1), x > 1), (-2 * (x - 1), True))
    model = mg.Lagrangian(v**2 / 2, [x], forces={x: force}, outputs={"force": force})
    system = mg.build(model, backend=backend)
    assert system.jac(0, [1, 0])[1, 0] == pytest.approx(-4)
    assert system.output_jac("force", 0, [1, 0])[0] == pytest.approx(-4)
    assert system.jac(0, [1.5, 0])[1, 0] == pytest.approx(-6)


def test_an_input_on_its_switch_has_the_mean_gain():
    system = mg.build(mg.ODE({x: 4 * sp.Max(u, 0) - x}, params={u: 0}))
    assert system.linearize(inputs=[u]).B[0, 0] == pytest.approx(2)
    run = system.simulate(1, sensitivities=[u])
    assert run.sensitivity("x", u)[-1] == pytest.approx(2 * (1 - np.exp(-1)))


def test_a_contact_that_only_touches_is_not_held():
    L = (v**2 + y.diff(t) ** 2) / 2 - 10 * y - 2 * x**2
    system = mg.build(mg.Lagrangian(L, [x, y], contacts=[mg.Contact(y), mg.Contact(x)]))
    assert system.linearize().frequencies == pytest.approx([2])
    assert not system.linearize(closed=True).states


def test_a_pendulum_on_a_driven_cart_feels_the_inputs_acceleration():
    """theta'' + 10 theta = -u'', whose rate and whose cart's force no state model can give."""
    bob = mg.Particle((x + sp.sin(theta), -sp.cos(theta)), 1)
    L = mg.lagrangian_of([bob], gravity=(0, -10)) + v**2 / 2
    system = mg.build(mg.Lagrangian(L, [x, theta], drivers={x: u}, params={u: 0}))
    linear = system.linearize(inputs=[u], outputs=[theta, x])
    assert linear.response([2])[:, 0, 0] == pytest.approx([4 / 6, 1])
    assert response(linear, 2) == pytest.approx(4 / 6)
    of_states = system.linearize(inputs=[u])
    assert of_states.response([2])[:, 0, 0] == pytest.approx([4 / 6, 2j * 4 / 6])
    for output in "theta_dot", "x_dot", "x_ddot":
        with pytest.raises(mg.ModelError, match=f"{output}.*derivative of the input 'u'"):
            system.linearize(inputs=[u], outputs=[output])
    with pytest.raises(mg.ModelError, match="theta_dot.*derivative"):
        of_states.to_scipy()


def test_an_input_that_is_a_held_speed_acts_by_its_rate():
    """A rotor's flywheel y is coupled by inertia: 2 y'' + x'' + y = 0, with x' = u."""
    L = (v + y.diff(t)) ** 2 / 2 + y.diff(t) ** 2 / 2 - y**2 / 2
    system = mg.build(mg.Lagrangian(L, [x, y], constraints=[v - u], params={u: 0}))
    gain = system.linearize(inputs=[u], outputs=[y]).response(3)[0, 0, 0]
    assert gain == pytest.approx(-3j / (1 - 18))


def test_a_frequency_on_an_undamped_pole_is_refused():
    free = mg.build(mg.Lagrangian(v**2 / 2, [x], forces={x: u}, params={u: 0}))
    with pytest.raises(mg.ModelError, match="pole at omega = 0"):
        free.linearize(inputs=[u]).response([0, 1])


def test_steady_spins_have_eulers_frequencies_at_any_attitude():
    """Beside the spin itself, w sqrt((I1 - I2) (I1 - I3) / (I2 I3)). The middle one tumbles."""
    frame = mg.Frame().free("b")
    system = mg.build(mg.Lagrangian(mg.lagrangian_of([mg.Body(frame, 1, (4, 3, 2))]), frame.q))
    attitude = {"b_qw": 0.5, "b_qx": -0.5, "b_qy": 0.1, "b_qz": 0.7}
    assert system.linearize(attitude | {"b_wx": 5}).frequencies == pytest.approx([5 / 3**0.5, 5])
    assert system.linearize(attitude | {"b_wy": 5}).eigenvalues[0] == pytest.approx(5 / 8**0.5)
    with pytest.raises(mg.ModelError, match="no steady motion"):
        _ = system.linearize({"b_wx": 5, "b_wy": 1}).frequencies


def test_a_circular_orbit_is_steady_and_a_swing_through_its_middle_is_not():
    L = (v**2 + x**2 * theta.diff(t) ** 2) / 2 + 1 / x
    orbit = mg.build(mg.Lagrangian(L, [x, theta])).linearize({x: 1, "theta_dot": 1})
    assert orbit.frequencies == pytest.approx([1])
    with pytest.raises(mg.ModelError, match="x_dot = 1"):
        _ = mg.build(mg.Lagrangian(v**2 / 2 - x**4, [x])).linearize({v: 1}).frequencies


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("count", [1, 3])
def test_a_stiff_springs_exponents_at_rest_or_not(count, start):
    """They are the real parts of its eigenvalues, of which two are -1e5 ± 1e5 i."""
    model = mg.ODE({x: -x, y: z, z: 2e10 * (x - y) - 2e5 * z}, initial={x: start})
    found = mg.build(model).lyapunov(100, count=count, transient=5)
    assert found == pytest.approx([-1, -1e5, -1e5][:count], rel=1e-4)


def test_the_exponents_of_a_stiff_model_that_varies():
    """Its Jacobian is triangular, so they are the means of the diagonal."""
    rates = {x: (sp.cos(t) - 0.5) * x, y: x - 1e6 * (2 + sp.sin(t)) * y}
    found = mg.build(mg.ODE(rates)).lyapunov(22 * np.pi, count=2, transient=2 * np.pi)
    assert found == pytest.approx([-0.5, -2e6], rel=1e-4)


def test_a_stiff_damper_on_a_constraint_has_its_exponents():
    forces = {x: -1e5 * v, y: -1e5 * y.diff(t)}
    L = (v**2 + y.diff(t) ** 2) / 2 - 1e5 * y
    model = mg.Lagrangian(L, [x, y], forces=forces, constraints=[x**2 + y**2 - 1])
    found = mg.build(model).lyapunov(60, count=2, transient=20, initial={x: 0.6, y: -0.8})
    assert found == pytest.approx([-1, -1e5], rel=1e-3)


def test_a_swing_that_dies_away_has_no_cycle():
    model = mg.ODE(
        {x: y, y: -x - y / 10}, events=[mg.Event(x, direction=1, name="up")], initial={x: 1}
    )
    with pytest.raises(mg.SimulationError, match="dies away"):
        mg.build(model).periodic_orbit("up")


def test_mathieus_multipliers_at_rest_keep_their_product():
    """Liouville's formula makes it exp(-0.1 pi)."""
    rates = {x: y, y: -(1 + sp.cos(2 * t) / 5) * x - y / 10}
    orbit = mg.build(mg.ODE(rates, events=[mg.Event(every=np.pi, name="tick")])).periodic_orbit(
        "tick"
    )
    assert orbit.floquet.prod() == pytest.approx(np.exp(-np.pi / 10), rel=1e-9)


def test_a_stiff_limit_cycle_has_no_growing_exponent():
    system = mg.build(mg.ODE({x: y, y: 1000 * (1 - x**2) * y - x}, initial={x: 2}))
    slow, fast = system.lyapunov(3000, count=2)
    assert abs(slow) < 5e-4 and fast < -1000
