"""From a model to its equations, as graph nodes."""

from modelgen.derive.equations import Equations
from modelgen.derive.pipeline import derive

__all__ = ["Equations", "derive"]
