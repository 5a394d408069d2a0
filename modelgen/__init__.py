"""modelgen compiles SymPy models of mechanics into fast C extensions."""

from __future__ import annotations

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that a generated module never imports SymPy.
_HOMES = {
    "analysis.ensemble": "Ensemble",
    "analysis.fitting": "Fit",
    "analysis.linearization": "Linearization",
    "analysis.orbits": "Orbit",
    "analysis.simulation": "Simulation",
    "api": "build load load_built",
    "errors": "BuildError ModelError ModelgenError ModelgenWarning SimulationError",
    "model.base": "Model",
    "model.bodies": "Body Particle lagrangian_of",
    "model.collisions": "inside on_ground",
    "model.events": "Contact Event",
    "model.expressions": "coordinates t",
    "model.frames": "Frame",
    "model.importers": "from_sympy",
    "model.kinds": "Lagrangian Linkage ODE",
    "model.scene": "Ground Rod Slider Spring Trace",
    "model.shapes": "Circle Polygon Rectangle",
    "model.table": "Table",
    "result": "Result",
    "system": "System",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'modelgen' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"modelgen.{_HOME_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
