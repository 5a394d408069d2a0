"""SymPy as people write it: its functions, and its kinds of symbol."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from sympy.codegen.cfunctions import Cbrt, expm1, hypot, log1p, log10
from sympy.physics import biomechanics

import modelgen as mg

t = mg.t
x, V = mg.coordinates("x V")
k, half = sp.symbols("k half")


@pytest.fixture(params=["python", "c"])
def build(request):
    return lambda model: mg.build(model, backend=request.param)


def rates_of(build, expressions, **keywords):
    """The expressions, as a function of V."""
    states = sp.symbols(f"s:{len(expressions)}")
    system = build(mg.ODE({V: 0} | dict(zip(states, expressions, strict=True)), **keywords))
    return lambda value: system.rhs(0, [value] + [0] * len(states))[1:]


def test_quotients_keep_their_digits_at_a_removable_singularity(build):
    u = V + 55
    limits = {
        0.01 * u / (1 - sp.exp(-u / 10)): 0.1,
        0.01 * u / (1 - sp.exp(-0.1 * u)): 0.1,
        0.3 * (V - half) / (sp.exp((V - half) / k) - 1): 1.2,
        (k - k * sp.exp(0.3 * u)) / u: -1.2,
        sp.sin(0.1 * u) / u: 0.1,
        (1 - sp.cos(k * u)) / u**2: 8,
    }
    rates = rates_of(build, list(limits), params={k: 4, half: -55})
    for value in (-55, -54.99999999999998, -55 - 1e-11):
        assert rates(value) == approx(list(limits.values()), rel=1e-10)
    for value in (-90, -55.9, -52.6, 20):
        exact = [float(each.subs({V: value, k: 4, half: -55})) for each in limits]
        assert rates(value) == approx(exact, rel=1e-12)


def test_a_run_passes_through_a_removable_singularity(build):
    """The integral of u / (exp(u) - 1) from -a to a is a²/2 + 2 (π²/6 less a tail of 1e-16)."""
    model = mg.ODE({V: 1, x: V / (sp.exp(V) - 1)}, initial={V: -40})
    assert build(model).simulate(80)["x"][-1] == approx(800 + np.pi**2 / 3, rel=1e-9)


def test_expm1_and_log1p_are_accurate(build):
    """The integral of f(k t) / k over (0, 1) is elementary at k = 1, and tends to 1/2 with k."""
    forms = [expm1(k * t), sp.exp(k * t) - 1, log1p(k * t), sp.log(1 + k * t)]
    rates = {state: form / k for state, form in zip(sp.symbols("s:4"), forms, strict=True)}
    system = build(mg.ODE(rates, params={k: 1}))
    assert system.simulate(1).y[:, -1] == approx([np.e - 2] * 2 + [np.log(4) - 1] * 2)
    assert system.simulate(1, params={k: 1e-15}).y[:, -1] == approx([0.5] * 4)


@pytest.mark.parametrize("step", [sp.Heaviside(-x), sp.Piecewise((1, x < 0), (0, True))])
def test_a_step_guards_a_factor_that_is_not_real(step, build):
    """Hertz's force is 0 out of contact and elastic in it, so the ball keeps its speed."""
    hertz = 1e6 * step * (-x) ** 1.5
    model = mg.Lagrangian(x.diff() ** 2 / 2, [x], forces={x: hertz}, initial={x: 1, "x_dot": -1})
    assert build(model).simulate(2)["x_dot"][-1] == approx(1)


@pytest.mark.parametrize("K", [sp.IndexedBase("K"), sp.MatrixSymbol("K", 2, 1)])
def test_elements_of_an_array_are_parameters(K, build):
    """x' = b - x gives x = b (1 - exp(-t))."""
    rates = {x: K[1, 0] - K[0, 0] * x}
    assert mg.ODE(rates, params={K: [[1], [2]]}).params == {K[0, 0]: 1, K[1, 0]: 2}
    system = build(mg.ODE(rates, params={K[0, 0]: 1, K[1, 0]: 2}))
    assert system.simulate(1)["x"][-1] == approx(2 * (1 - np.exp(-1)))
    assert system.simulate(1, params={K[1, 0]: 3})["x"][-1] == approx(3 * (1 - np.exp(-1)))


def test_an_array_needs_a_value_for_each_element():
    K = sp.MatrixSymbol("K", 2, 2)
    with pytest.raises(mg.ModelError, match="3 values for the array 'K'"):
        mg.ODE({x: K[0, 0]}, params={K: [1, 2, 3]})


def test_what_stands_for_a_formula_means_it(build):
    class Softening(sp.Function):
        def doit(self, **hints):
            return sp.tanh(*self.args)

    C, i = sp.IndexedBase("C"), sp.Symbol("i", integer=True)
    values = {
        biomechanics.FiberForceLengthPassiveDeGroote2016.with_defaults(V): (
            np.expm1(4 * 0.4 / 0.6) / np.expm1(4)
        ),
        Softening(Softening(V)): np.tanh(np.tanh(1.4)),
        sp.Sum(C[i] * V**i, (i, 0, 2)): 1 + 2 * 1.4 + 3 * 1.4**2,
        sp.SingularityFunction(V, 1, 2) + sp.SingularityFunction(V, 2, 1): 0.16,
        hypot(V, 1) + log10(V) + Cbrt(-V): np.hypot(1.4, 1) + np.log10(1.4) - np.cbrt(1.4),
    }
    assert rates_of(build, list(values), params={C: [1, 2, 3]})(1.4) == approx([*values.values()])
