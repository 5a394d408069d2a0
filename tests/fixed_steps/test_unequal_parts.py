"""Fixed steps with parts of very different sizes."""

import numpy as np
import pytest
import sympy as sp

import modelgen as mg

t = mg.t


def test_a_sprung_latch_elsewhere_does_not_stop_a_ball_bouncing_in_fixed_steps():
    """From a height of 1 with e = 0.8 a ball rises to 0.64, in a hop of 716 steps."""
    y, latch = mg.coordinates("y latch")
    model = mg.Lagrangian(
        y.diff(t) ** 2 / 2 - 10 * y + 1e-3 * latch.diff(t) ** 2 / 2 - 10 * latch,
        [y, latch],
        contacts=[mg.Contact(y, restitution=0.8), mg.Contact(latch, restitution=0)],
        initial={y: 1},
    )
    run = mg.build(model).simulate(1, method="moreau", step=1e-3)
    assert run["y"][run.t > 0.5].max() == pytest.approx(0.64, abs=0.02)


def discs_in_box(radii, masses, width, height, **law):
    world, discs, q = mg.Frame("world"), [], []
    for i, (r, m) in enumerate(zip(radii, masses, strict=True)):
        x, y, angle = own = mg.coordinates(f"x{i} y{i} angle{i}")
        frame = world.child(f"d{i}", x=x, y=y, angle=angle)
        discs.append(mg.Body(frame, m, m * r**2 / 2, shape=mg.Circle(r)))
        q += own
    box = mg.Body(world.child("box"), shape=mg.Rectangle(width, height))
    contacts = [mg.between(discs, **law), [mg.inside(disc, box, **law) for disc in discs]]
    return mg.build(
        mg.Lagrangian(mg.lagrangian_of(discs, gravity=(0, -9.81)), q, contacts=contacts)
    )


def random_pile(seed, count, mass_ratio):
    """Radii, masses, the box's sizes and a start, with no overlap."""
    random = np.random.default_rng(seed)
    r = 0.5 * 1.5 ** random.uniform(-1, 0, count)
    m = mass_ratio ** random.uniform(-0.5, 0.5, count)
    area = 4 * np.pi * (r**2).sum()
    sizes = np.array([0.6 * area**0.5, area**0.5 / 0.6])
    z, order = np.zeros((count, 2)), np.argsort(-r)
    for k, i in enumerate(order):
        while True:
            z[i] = random.uniform(-1, 1, 2) * (sizes / 2 - 1.01 * r[i])
            if (np.linalg.norm(z[order[:k]] - z[i], axis=1) > 1.01 * (r[order[:k]] + r[i])).all():
                break
    speeds = random.normal(size=3 * count)
    return r, m, sizes, np.r_[np.column_stack([z, np.zeros(count)]).ravel(), speeds]


def least_gap(run, r, sizes):
    n, (i, j) = len(r), np.triu_indices(len(r), 1)
    x, y, r = run.y[0 : 3 * n : 3], run.y[1 : 3 * n : 3], r[:, None]
    between = np.hypot(x[i] - x[j], y[i] - y[j]) - r[i] - r[j]
    return min(between.min(), (sizes[0] / 2 - abs(x) - r).min(), (sizes[1] / 2 - abs(y) - r).min())


def test_fixed_steps_keep_heavy_discs_out_of_light_ones():
    """Rigid discs do not overlap."""
    r, m, sizes, start = random_pile(7, 14, 1e6)
    system = discs_in_box(r, m, *sizes, restitution=0, friction=0.3)
    run = system.simulate(2, initial=start, method="moreau", step=1e-3)
    assert least_gap(run, r, sizes) > -0.01 * r.min()


def test_bodies_that_coast_together_leave_the_solver_a_tolerance():
    """After a plastic impact the contacts' speeds and forces fade through every scale to zero."""
    x, y, z = q = mg.coordinates("x y z")
    m = sp.Symbol("m")
    L = (x.diff(t) ** 2 + m * (y.diff(t) ** 2 + z.diff(t) ** 2)) / 2
    contacts = [mg.Contact(gap, restitution=0) for gap in (y - x, z - y)]
    system = mg.build(mg.Lagrangian(L, q, contacts=contacts, params={m: 1}, initial={x: -0.1}))
    for mass, speed in np.random.default_rng(0).uniform(0.5, 3, (200, 2)):
        run = system.simulate(
            0.5, initial={"x_dot": speed}, params={m: mass}, method="moreau", step=1e-3
        )
        assert run["z_dot"][-1] == pytest.approx(speed / (1 + 2 * mass))


def test_dry_friction_may_hold_a_body_against_a_wall():
    """The two rows then disagree by rounding, which is nothing beside friction's force."""
    x, y = q = mg.coordinates("x y")
    mu = sp.Symbol("mu")
    model = mg.Lagrangian(
        (x.diff(t) ** 2 + 2.75 * y.diff(t) ** 2) / 2,
        q,
        constraints=[y - 0.92 * x],
        forces={y: -mu * sp.sign(y.diff(t))},
        contacts=[mg.Contact(-x, restitution=0)],
        params={mu: 1},
        initial={x: -0.1},
    )
    system = mg.build(model)
    for friction, speed in np.random.default_rng(0).uniform(1, 3, (100, 2)):
        run = system.simulate(
            0.5, initial={"x_dot": speed}, params={mu: friction}, method="moreau", step=1e-3
        )
        assert run.y[:, -1] == pytest.approx(0, abs=1e-9)
