"""The gallery's free bodies."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.special import ellipk

from benchmarks.families.boxes import height, separation


def test_the_brick_flips_with_the_period_of_jacobis_functions(compiled):
    run = compiled("dzhanibekov").simulate(8, dt=1e-3)
    A, B, C = np.array([0.18**2 + 0.05**2, 0.05**2 + 0.3**2, 0.3**2 + 0.18**2]) / 12
    twice_energy, squared = A * 0.05**2 + B * 64, (A * 0.05) ** 2 + (B * 8) ** 2
    scale = (B - A) * (twice_energy * C - squared)
    half_period = 2 * ellipk((C - B) * (squared - twice_energy * A) / scale)
    flips = run.t[np.flatnonzero(np.diff(np.sign(run["brick_wy"])))]
    assert len(flips) > 2
    assert np.diff(flips) == pytest.approx(half_period * np.sqrt(A * B * C / scale), abs=2e-3)


@pytest.mark.slow
def test_the_jack_stays_in_its_shaken_box(compiled):
    run = compiled("jack_box_3d").simulate(3, dt=0.002)
    jack = Rotation.from_quat(np.array([run[f"jack_q{part}"] for part in "xyzw"]).T)
    box = Rotation.from_rotvec(np.outer(0.4 * np.sin(6 * run.t), [0, 1, 0]))
    centre = run.y[:3].T - np.outer(0.08 * np.sin(12 * run.t), [0, 0, 1])
    ends = [box.inv().apply(centre + jack.apply(arm)) for arm in np.r_[np.eye(3), -np.eye(3)] / 10]
    assert 0.275 - 1e-4 < abs(np.array(ends)).max() < 0.275 + 1e-9
    assert abs(run.events.friction_impulse).max() > 0


def box_of(run, name, side):
    attitude = Rotation.from_quat(np.array([run[f"{name}_q{part}"] for part in "xyzw"]).T)
    centre = np.array([run[f"{name}_{axis}"] for axis in "xyz"]).T
    return centre, attitude.as_matrix(), np.full(3, side / 2)


@pytest.mark.slow
def test_the_dice_touch_and_never_overlap(compiled):
    run = compiled("two_dice").simulate(0.7, dt=1e-4)
    gaps = separation(box_of(run, "a", 0.016), box_of(run, "b", 0.016))
    assert -1e-10 < gaps.min() < 1e-4
    assert any(name.startswith("a:b") for name in run.events.name)


@pytest.mark.slow
def test_the_tower_stands_until_it_is_struck(compiled):
    system = compiled("tower")
    before = system.simulate(0.05)
    assert abs(before["block4_z"] - 0.18).max() < 1e-10
    assert system.simulate(1, method="moreau", step=2e-4)["block4_z"][-1] < 0.11


@pytest.mark.slow
def test_the_arm_pushes_the_crate_along_the_floor(compiled):
    run = compiled("arm_and_crate").simulate(3.5)
    assert abs(height(box_of(run, "crate", 0.25))).max() < 1e-8
    assert run["crate_y"][-1] > 0.2
