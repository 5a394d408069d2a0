"""Kane's equations carry their kinetic energy only if it can jump."""

import pickle

import pytest
import sympy as sp
from sympy.physics import mechanics

import modelgen as mg
from modelgen.model.fingerprint import fingerprint

q, u, base = mechanics.dynamicsymbols("q u base")
t = mechanics.dynamicsymbols._t
drift = sp.Symbol("drift")
RAMP = mg.Table([-5, 0, 5], [0, 0, 5])


def particle(speed, force=0, **keywords):
    N, point = mechanics.ReferenceFrame("N"), mechanics.Point("P")
    point.set_vel(N, speed * N.x)
    method = mechanics.KanesMethod(N, [q], [u], [q.diff() - u])
    method.kanes_equations([mechanics.Particle("body", point, 2)], [(point, force * N.x)])
    return mg.from_sympy(method, **keywords)


def test_a_smooth_energy_is_left_out_and_needs_no_parameters():
    assert particle(u + drift, force=sp.sign(q)).kinetic_energy is None
    assert particle(u + RAMP(t)).kinetic_energy is None


def test_it_is_in_the_speeds():
    slope = RAMP(q).diff(q)
    assert particle((1 + slope) * q.diff()).kinetic_energy == (1 + slope) ** 2 * u**2


def test_added_mass_is_part_of_it():
    model = particle(u, force=-6 * sp.Heaviside(q) * u.diff())
    assert model.kinetic_energy == u**2 + 3 * sp.Heaviside(q) * u**2


@pytest.mark.parametrize(("motion", "jumps"), [(RAMP(t), True), (sp.sin(t), False)])
def test_an_input_counts_as_written_out(motion, jumps):
    model = particle(u + base.diff(), params={base: motion})
    assert model.kinetic_energy == ((u + base.diff()) ** 2 if jumps else None)


def jerked(speed, **keywords):
    """The speed of its base is in neither its mass nor its forcing."""
    return particle(u + sp.Piecewise((0, t < 1), (speed, True)), **keywords)


def test_its_symbols_are_checked():
    with pytest.raises(mg.ModelError, match="Not a parameter.*drift"):
        jerked(drift)
    assert list(jerked(drift, params={"drift": 1}).params) == [drift]


def test_it_is_pickled_and_fingerprinted():
    assert pickle.loads(pickle.dumps(jerked(1))).kinetic_energy == jerked(1).kinetic_energy
    assert fingerprint(jerked(1)) == fingerprint(jerked(1)) != fingerprint(jerked(2))
