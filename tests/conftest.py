"""Every test session gets its own build cache, and draws without a display."""

import os
import shutil
import tempfile

os.environ["MPLBACKEND"] = "Agg"


def pytest_configure(config):
    if hasattr(config, "workerinput"):  # an xdist worker inherits its controller's cache
        return
    folder = os.environ["MODELGEN_CACHE"] = tempfile.mkdtemp(prefix="modelgen-tests-")
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
