"""MuJoCo on the jack in the box with e = 0.5 and mu = 0.3. `rollout` keeps its loop in C."""

from pathlib import Path

import mujoco
import numpy as np
from mujoco import rollout

from benchmarks import jack_box


class Jack:
    def __init__(self, end: float) -> None:
        self._model = mujoco.MjModel.from_xml_path(str(Path(__file__).with_suffix(".xml")))
        self._data = mujoco.MjData(self._model)
        self.step = self._model.opt.timestep
        middles = (np.arange(round(end / self.step)) + 0.5) * self.step
        torque = jack_box.TORQUE * np.cos(jack_box.OMEGA * middles)
        self._controls = np.column_stack([np.full_like(torque, jack_box.LIFT), torque])

    def run(self, start: np.ndarray) -> np.ndarray:
        """The state after each step, (states, steps)."""
        states, _ = rollout.rollout(self._model, self._data, np.r_[0.0, start], self._controls)
        return states[0, :, 1:].T
