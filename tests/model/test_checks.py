"""A faulty description is refused at once, in the user's names."""

import copy
import pickle

import numpy as np
import pytest
import sympy as sp

import modelgen as mg

t = mg.t
x, y = mg.coordinates("x y")
m, k, j = sp.symbols("m k j")
FREE = x.diff(t) ** 2 / 2
real_t, tau = sp.Symbol("t", real=True), sp.Symbol("tau")


def free(L=FREE, q=(x,), **keywords):
    return mg.Lagrangian(L, q, **keywords)


FAULTS = {
    "unknown symbol": (lambda: free(m * FREE), "'m'.*params"),
    "unknown function": (lambda: free(FREE - y), r"'y\(t\)'"),
    "unknown in a gap": (lambda: free(contacts=[x - k]), "'k'"),
    "unknown in a reset": (lambda: free(events=[mg.Event(x, reset={x: k})]), "'k'"),
    "stand-in symbol": (lambda: free(contacts=[sp.Symbol("x") - 1]), "'x' only share a name"),
    "twin parameter": (lambda: free(m * FREE, params={sp.Symbol("m", real=True): 1}), "once"),
    "twin time": (lambda: free(forces={x: sp.sin(real_t)}), "two different symbols named 't'"),
    "two times": (lambda: free(q=[x, sp.Function("z")(tau)]), "different times"),
    "reserved name": (lambda: free(outputs={"energy": x}), "'energy' is reserved"),
    "time as a parameter": (lambda: free(params={t: 1}), "'t' is reserved"),
    "coordinate twice": (lambda: free(q=[x, x]), "'x'.*twice"),
    "output named as a state": (lambda: free(outputs={"x_dot": x}), "'x_dot' is used twice"),
    "output named as a rate": (lambda: free(outputs={"x_ddot": x}), "'x_ddot' is used twice"),
    "output twice": (lambda: free(outputs={"k": x, k: 2 * x}), "'k'.*twice"),
    "contact name twice": (lambda: free(contacts=[mg.Contact(x, name="a")] * 2), "'a'.*twice"),
    "symbol as a coordinate": (lambda: free(q=[m]), "not a function of time"),
    "no coordinates": (lambda: free(q=[]), "q is empty"),
    "text as L": (lambda: free("x**2"), "Lagrangian must be.*not str"),
    "vector as L": (lambda: free(sp.Matrix([x, x])), "2 entries"),
    "unknown keyword": (lambda: free(parameters={}), "no keyword 'parameters'"),
    "params as a list": (lambda: free(params=[m]), "params must be a dict"),
    "NaN parameter": (lambda: free(params={m: float("nan")}), "'m' is nan"),
    "complex parameter": (lambda: free(params={m: 1j}), "'m'.*real"),
    "parameter in a state": (lambda: free(params={m: x}), "'m' is given in terms of"),
    "circular parameters": (lambda: free(params={m: k, k: m}), "'k', 'm' are defined by each"),
    "unknown start value": (lambda: free(initial={"z": 1}), "'z'.*'x', 'x_dot'"),
    "start value twice": (lambda: free(initial={"x": 1, x: 2}), "'x' twice"),
    "short start state": (lambda: free(initial=[1]), "a value for each"),
    "NaN start value": (lambda: free(initial={x: float("nan")}), r"initial\['x'\] is nan"),
    "infinite guess": (lambda: free(guess={x: sp.oo}), r"guess\['x'\] is oo"),
    "start value in a state": (lambda: free(initial={"x_dot": x}), r"'x_dot'.*uses 'x\(t\)'"),
    "force count": (lambda: free(forces=[1, 2]), "2 entries for 1 coordinates"),
    "force on a stranger": (lambda: free(forces={y: 1}), "forces names 'y'"),
    "driver of a stranger": (lambda: free(drivers={y: t}), "drivers names 'y'"),
    "reset of a derived parameter": (
        lambda: free(params={m: 1, k: m}, events=[mg.Event(x, reset={k: 1})]),
        "resets 'k'",
    ),
    "restitution": (lambda: mg.Contact(x, restitution=1.5, name="a"), "'a' is 1.5"),
    "negative friction": (lambda: mg.Contact(x, friction=-1, slip=x), "friction.*-1"),
    "friction without slip": (lambda: mg.Contact(x, friction=0.3), "slip="),
    "four slips": (lambda: mg.Contact(x, friction=0.3, slip=[x, y, x, y]), "one, two or three"),
    "side": (lambda: mg.Contact(x, side="up"), "'up'"),
    "inequality as a gap": (lambda: mg.Contact(x > 0), "gap.*expression"),
    "expression as a condition": (lambda: mg.Event(x, when=x), "condition"),
    "direction": (lambda: mg.Event(x, direction="up"), "direction"),
    "empty ODE": (lambda: mg.ODE({}), "at least one state"),
    "derivative as an ODE's state": (lambda: mg.ODE({x.diff(t): -x}), "state of its own"),
    "loose linkage": (lambda: mg.Linkage([x - y], [x, y]), "Add 1 more"),
    "unsorted table": (lambda: mg.Table([0, 2, 1], [0, 0, 0]), "row 2"),
    "table with a hole": (lambda: mg.Table([0, 1], [0, np.nan]), "nan in row 1"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(fault):
    make, message = FAULTS[fault]
    with pytest.raises(mg.ModelError, match=message):
        make()


def test_untidy_input_gives_the_tidy_model():
    model = mg.Lagrangian(
        sp.Matrix([m * FREE]),
        sp.Matrix([x]),
        forces=np.array([k], dtype=object),
        params={"m": np.float64(2), j: 3 * k, k: m**2},
        initial=np.array([1, 2]),
    )
    assert (model.L, model.forces, model.state_names) == (m * FREE, (k,), ("x", "x_dot"))
    assert (dict(model.params), list(model.derived)) == ({m: 2}, [k, j])


def test_time_is_whatever_the_coordinates_depend_on():
    z = sp.Function("z")(tau)
    assert mg.Lagrangian(z.diff(tau) ** 2 - tau * z, [z]).time == tau


def test_a_model_cannot_be_changed():
    model = free(params={m: 1})
    with pytest.raises(AttributeError, match="immutable"):
        model.name = "other"
    with pytest.raises(AttributeError, match="immutable"):
        del model.name
    with pytest.raises(TypeError):
        model.params[m] = 2


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_model_with_events_and_tables_survives_copying(clone):
    push = mg.Table([0, 1], [0, 2])(t)
    model = free(forces={x: push}, events=[mg.Event(x - 1, reset={x: 0})], contacts=[x + 1])
    run = mg.build(clone(model), backend="python").simulate(1.6, dt=1.6)
    assert run.events.after[0] == pytest.approx([0])
    assert run["x_dot"][-1] == pytest.approx(2.2)


def test_start_values_may_come_from_a_generator():
    assert list(free(initial=map(int, "12")).initial.values()) == [1, 2]
