"""The benchmarks by name. Each takes `quick`, checks its answers, and yields rows of the table."""

from collections.abc import Iterator
from importlib import import_module

from benchmarks.table import Row

# Imported on use, so that a benchmark loads only its own peers.
BENCHMARKS = {
    "jack": "jack.beside_heyoka",
    "jack-scipy": "jack.beside_scipy",
    "impacts": "jack.cost_per_impact",
    "friction": "friction.beside_elastic",
    "mujoco": "friction.beside_mujoco",
    "discs": "many.discs",
    "typed-discs": "many.typed_discs",
    "disc-growth": "many.disc_growth",
    "driver": "islands.unrelated_driver",
    "loops": "islands.many_loops",
    "heavy": "islands.heavy_top",
    "settling": "piles.settling_discs",
    "poured": "poured.beside_mujoco",
    "pyramid": "stepped.pyramid",
    "spheres": "stepped.spheres",
    "go2": "quadruped.squats",
    "die": "piles.thrown_die",
    "dice": "boxes.dice",
    "boxes": "boxes.crates",
    "boxes-build": "boxes.crates_build",
    "gallery": "gallery.default_runs",
    "two-bar": "smooth.two_bar",
    "chain10": "smooth.chain_10",
    "chain20": "smooth.chain_20",
    "batch": "smooth.batch",
    "four-bar": "smooth.double_four_bar",
    "gravity": "many.gravity",
    "springs": "many.springs",
    "stiff": "stiff.small_models",
    "brusselator": "stiff.brusselator",
    "grid": "stiff.grid",
    "sensitivities": "derivatives.by_parameters",
    "lyapunov": "derivatives.lorenz",
    "bifurcation": "derivatives.bifurcation",
    "rhs": "calls.from_python",
    "rhs-c": "calls.from_c",
    "jac": "kernels.robot_jacobians",
    "points": "kernels.many_states",
    "arm": "robots.arm",
    "tree": "robots.tree",
    "tree-build": "robots.tree_build",
    "advance": "calls.advance",
    "step": "design.step",
    "swing-up": "design.swing_up",
    "short": "short.one_run",
    "scipy": "short.scipy_methods",
    "rebuild": "short.rebuild",
    "jack-build": "builds.jack",
    "chain-build": "builds.chain",
    "growth": "builds.growth",
    "threads": "threads.beside_processes",
    "memory": "memory.one_run",
    "million": "memory.million_runs",
    "plot": "work_precision.plot",
}


def run(name: str, quick: bool) -> Iterator[Row]:
    module, function = BENCHMARKS[name].split(".")
    return getattr(import_module(f"{__name__}.{module}"), function)(quick)
