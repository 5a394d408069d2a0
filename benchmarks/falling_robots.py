"""Every robot of example-robot-data falls from a random pose by fixed steps, and must gain no
energy: `python -m benchmarks.falling_robots [PART OF A NAME...]`."""

import sys
import warnings

import numpy as np

import modelgen as mg
from benchmarks.robots import example_robots

END, STEP = 2.0, 1e-3
GAIN = 1e-3  # of the largest kinetic energy


def random_pose(system: mg.System, count: int) -> np.ndarray:
    """Each joint in turn takes a random value within its limits."""
    random, y = np.random.default_rng(0), system.y0.copy()
    for joint in range(count):
        for reach in 0.5 ** np.arange(12):
            trial = y.copy()
            trial[joint] += reach * random.uniform(-1, 1)
            if (system.gaps(0, trial) >= 0).all():
                y = trial
                break
    return y


def gain_of(system: mg.System, count: int) -> float:
    run = system.simulate(
        END, initial=random_pose(system, count), dt=STEP, method="moreau", step=STEP
    )
    energy, still = run["energy"], run.y * (np.arange(len(run.y)) < count)[:, None]
    kinetic = max(energy[i] - system.energy(0, still[:, i]) for i in range(0, len(energy), 20))
    return (energy.max() - energy[0]) / kinetic if kinetic > 0 else 0


def main(chosen: list[str]) -> int:
    warnings.simplefilter("ignore", mg.ModelgenWarning)
    files = sorted(example_robots().rglob("*.urdf"), key=lambda file: file.stat().st_size)
    ran = faults = 0
    for file in (f for f in files if not chosen or any(part in f.name for part in chosen)):
        try:
            robot = mg.Robot.from_urdf(file)
            system = mg.build(robot.model())
        except mg.ModelError as error:
            print(f"{file.name}: not loaded ({str(error)[:70]})", flush=True)
            continue
        try:
            gain = gain_of(system, len(robot.q))
            verdict = f"gains {gain:.1e} of its kinetic energy"
        except mg.ModelgenError as error:
            gain, verdict = np.inf, str(error)[:150]
        ran, faults = ran + 1, faults + (gain > GAIN)
        print(f"{file.name}: {verdict}{' FAULT' * int(gain > GAIN)}", flush=True)
    print(f"{ran} robots ran, with {faults} faults.")
    return int(faults > 0)


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]))
