"""From graph nodes to C text."""

from modelgen.emit.program import emit

__all__ = ["emit"]
