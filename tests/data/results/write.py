"""Writes samples of stored Results to a folder named after the version. Run it at a release.

A block is thrown sideways at speed 2 from a height of 1, under g = 2, and lands at t = 1. Beside it
a constraint keeps z = t², and an event triples `gain` at t = 1.5.
"""

import pickle
from pathlib import Path

import numpy as np
import sympy as sp

import modelgen as mg

x, y, z = q = mg.coordinates("x y z")
e, mu, gain = sp.symbols("e mu gain")
model = mg.Lagrangian(
    sum(each.diff(mg.t) ** 2 for each in q) / 2 - 2 * y,
    q,
    constraints={"drive": z - mg.t**2},
    contacts=[mg.Contact(y, restitution=e, friction=mu, slip=x.diff(mg.t), name="floor")],
    events=[mg.Event(mg.t - 1.5, reset={gain: 3}, name="shift")],
    params={e: 0, mu: 0.25, gain: 1},
    initial={y: 1, "x_dot": 2},
    outputs={"scaled": gain * z},
    scene=[mg.Particle((x, y), 1), mg.Ground()],
    units={x: "m"},
    name="block",
)

folder = Path(__file__).parent / mg.__version__.rpartition(".")[0]
folder.mkdir()
times = 0.25 + np.arange(10) / 2
run = mg.build(model).simulate(5, t_eval=times, dense_output=True, sensitivities=[mu])
run.save(folder / "run.npz")
(folder / "run.pickle").write_bytes(pickle.dumps(run))
run = mg.build(model, backend="python").simulate(
    1.9, t_eval=times[:4], dense_output=True, params={e: 0.5, mu: 0}
)
(folder / "reference_run.pickle").write_bytes(pickle.dumps(run))
