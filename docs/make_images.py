"""Remake docs/images/ from the files in models/: python docs/make_images.py [NAME...]"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import modelgen as mg

DOCS = Path(__file__).resolve().parent
IMAGES, MODELS = DOCS / "images", DOCS.parent / "models"
PANDA_TURN, CAM_TURN = 60 / 78, 2 * np.pi / 150

# For each model: the end time, and how to animate it.
CLIPS = {
    "jack_box": (6, {"size": 360, "fps": 20}),
    "two_bar": (1.6, {"speed": 0.5, "size": 400, "follow": True}),
    "panda": (PANDA_TURN, {"speed": 0.4, "size": 440}),
    "panda_forces": (PANDA_TURN, {"speed": 0.3, "size": 400}),
    "cam": (2 * CAM_TURN, {"speed": 0.025, "size": 400}),
    "trebuchet": (0.9, {"speed": 0.25, "size": 440, "follow": False}),
    "pendulum": (2.14, {"plot": ["theta", "theta_dot"]}),
    "cart_pole": (3, {}),
    "four_bar": (2.51, {}),
    "double_four_bar": (3.9, {}),
    "rolling_disc": (5, {"view": (30, -50), "size": 400}),
    "bouncing_ball": (4.5, {}),
    "rocking_block": (3, {}),
    "die": (0.7, {"speed": 0.2}),
    "rimless_wheel": (2, {}),
    "walker": (7.75, {"speed": 3}),
    "billiards": (3, {"size": 440}),
    "dominoes": (0.6, {"speed": 0.2, "size": 440}),
    "galton_board": (10, {"speed": 0.6}),
    "three_jacks": (4, {}),
    "jack_box_3d": (1.5, {"speed": 0.4}),
    "thrown_die": (0.45, {"speed": 0.12}),
    "tippe_top": (3.5, {"size": 260, "fps": 12}),
    "dzhanibekov": (4, {}),
    "computed_torque": (3.5, {}),
    "two_dice": (0.7, {"speed": 0.2}),
    "tower": (0.6, {"speed": 0.2, "follow": False, "view": (20, -75), "size": 400}),
    "arm_and_crate": (3.5, {"fps": 12}),
}


def simulated(name: str, end: float) -> mg.Result:
    return mg.build(MODELS / f"{name}.py").simulate(end)


def clip(name: str, path: Path) -> None:
    end, options = CLIPS[name]
    simulated(name, end).animate(path, **({"size": 320, "fps": 16} | options))


def jack_box_plot(path: Path) -> None:
    simulated("jack_box", 6).plot(path=path)


def jack_box_schematic(path: Path) -> None:
    """The same bodies held still, with the jack drawn larger so that its corners' frames fit."""
    world = mg.Frame("w")
    b = world.child("b", x=7, y=6.4, angle=0.25)
    j = world.child("j", x=10.45, y=4.15, angle=0.55)
    corners = list(enumerate([(-1, -1), (1, -1), (1, 1), (-1, 1)], 1))
    scene = [
        mg.Body(b, mass=20, shape=mg.Rectangle(10, 10), label="box"),
        mg.Body(j, mass=1, shape=mg.Rectangle(2.2, 2.2)),
        [world, b, j],
        [b.child(f"b_{k}", x=5 * x, y=5 * y) for k, (x, y) in corners],
        [j.child(f"j_{k}", x=1.1 * x, y=1.1 * y) for k, (x, y) in corners],
        mg.Force(b, (0, 196.2), label="lift", color="purple"),
        mg.Torque(b, 2000, label=r"torque $\cos \omega t$", color="purple"),
    ]
    axes = Figure((7.4, 7.4)).add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    still = mg.ODE({mg.coordinates("x"): 0}, scene=scene)
    mg.build(still).simulate(0).draw(path=path, ax=axes)


def two_bar_schematic(path: Path) -> None:
    run = mg.build(MODELS / "two_bar.py").simulate(0, initial={"theta": 0.7, "phi": 2})
    run.draw(path=path, title="")


def panda_linkage(path: Path) -> None:
    simulated("panda", PANDA_TURN).draw(0.12, path=path)


def panda_plot(path: Path) -> None:
    sliders = [[f"d{rate}", f"d_m{rate}"] for rate in ("", "_dot", "_ddot")]
    simulated("panda", PANDA_TURN).plot(*sliders, x="theta_2", degrees=True, path=path)


def panda_forces_plot(path: Path) -> None:
    panels = ["pin", "wrist"], ["pin_m", "wrist_m"], "torque"
    simulated("panda_forces", PANDA_TURN).plot(*panels, x="theta_2", degrees=True, path=path)


def cam_plot(path: Path) -> None:
    simulated("cam", 2 * CAM_TURN).plot(["y", "lift"], "force", "torque", path=path)


def trebuchet_plot(path: Path) -> None:
    simulated("trebuchet", 0.9).plot("tension", "speed", path=path)


def galton_histogram(path: Path) -> None:
    starts = np.random.default_rng(0).uniform(-0.005, 0.005, 2000)
    runs = mg.build(MODELS / "galton_board.py").ensemble(20, initial={"x": starts})
    figure = Figure((3.6, 3.2), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "$x$ at the bottom", "ylabel": "balls"})
    axes.hist(runs.y_final[:, 0], np.arange(-0.375, 0.376, 0.05), rwidth=0.9)
    figure.savefig(path)


def main(chosen: list[str]) -> None:
    stills = [jack_box_plot, jack_box_schematic, two_bar_schematic, panda_linkage, panda_plot]
    stills += [panda_forces_plot, cam_plot, trebuchet_plot, galton_histogram]
    makers = {f"{name}.gif": partial(clip, name) for name in CLIPS}
    makers |= {f"{make.__name__}.png": make for make in stills}
    for name, make in makers.items():
        if not chosen or Path(name).stem in chosen:
            make(IMAGES / name)


if __name__ == "__main__":
    main(sys.argv[1:])
