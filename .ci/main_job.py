"""The main job on an installed package: 100,000 impacts of the generated jack in the box."""

import sys

import numpy as np

from generated import jack_box

# The flights have a closed form, which gives these times.
FIRST_IMPACTS = [1.0579272483792, 1.5473419123313, 2.4250951432583, 2.4379548184927]

run = jack_box.simulate(3, params={"lift": 206.01}, rtol=1e-13, atol=1e-13)
np.testing.assert_allclose(run.events.t, FIRST_IMPACTS, rtol=0, atol=1e-8)

unforced = {"g": 0, "lift": 0, "torque": 0}
run = jack_box.simulate(800_000, params=unforced, rtol=1e-13, atol=1e-13)
assert len(run.events) >= 100_000, len(run.events)
np.testing.assert_allclose(run["energy"], run["energy"][0], rtol=1e-8)
assert min(jack_box.gaps(t, y).min() for t, y in zip(run.t, run.y.T, strict=True)) > -1e-7
assert "sympy" not in sys.modules
print(f"{len(run.events):,} impacts in {run.stats['seconds']:.2f} s")
