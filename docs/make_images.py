"""Remake docs/images/ from the files in models/: python docs/make_images.py"""

from pathlib import Path

import modelgen as mg

IMAGES = Path(__file__).parent / "images"
MODELS = Path(__file__).parents[1] / "models"
PANDA_TURN = 60 / 78

# For each model: the end time, and how to animate it.
CLIPS = {
    "jack_box": (6, {"size": 320, "fps": 25}),
    "two_bar": (1.6, {"speed": 0.5}),
    "panda": (PANDA_TURN, {"speed": 0.5}),
    "pendulum": (2.14, {}),
    "cart_pole": (3, {}),
    "four_bar": (2.5, {}),
    "double_four_bar": (3.9, {}),
    "rolling_disc": (5, {}),
    "bouncing_ball": (4.5, {}),
    "rocking_block": (3, {}),
    "die": (0.7, {"speed": 0.2}),
    "rimless_wheel": (3, {}),
    "walker": (11.6, {"speed": 4}),
}


def main() -> None:
    runs = {}
    for name, (end, options) in CLIPS.items():
        runs[name] = mg.build(MODELS / f"{name}.py").simulate(end)
        runs[name].animate(IMAGES / f"{name}.gif", **({"size": 220, "fps": 16} | options))
    runs["jack_box"].plot(path=IMAGES / "jack_box_plot.png")
    sliders = [[f"d{rate}", f"d_m{rate}"] for rate in ("", "_dot", "_ddot")]
    runs["panda"].plot(*sliders, x="theta_2", degrees=True, path=IMAGES / "panda_plot.png")


if __name__ == "__main__":
    main()
