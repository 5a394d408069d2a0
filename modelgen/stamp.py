"""Marks a pickled build product with the version that made it, which alone can load it."""

from __future__ import annotations

from typing import Any

import modelgen
from modelgen.errors import BuildError


class Stamp:
    """Pickle it before what it guards: it is checked on loading, whatever else has changed."""

    def __reduce__(self) -> tuple[Any, ...]:
        return check_version, (modelgen.__version__,)


def check_version(version: str) -> None:
    if version != modelgen.__version__:
        raise BuildError(
            f"This system or model was pickled by another version of modelgen ({version}; this is "
            f"{modelgen.__version__}). Build it again from its source, with mg.build or `modelgen "
            "build`. On a cluster, install one version on every machine."
        )
