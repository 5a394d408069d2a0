"""`modelgen fit`: parameters and start values from measurements."""

from __future__ import annotations

from argparse import Namespace

import numpy as np

from modelgen.cli.inputs import given, load_system, split_settings
from modelgen.cli.terminal import FAILED, OK, complain, print_json, print_table


def execute(options: Namespace) -> int:
    system = load_system(options.model)
    keywords = split_settings(system, options.set) | given(options, "sigma", "t0", "method")
    keywords |= {"columns": dict(options.column), "bounds": dict(options.bound or ())}
    fit = system.fit(options.data, options.free, **keywords)
    rms = float(np.sqrt(np.nanmean(np.square(fit.residuals))))
    if options.json:
        fields = "success", "message", "values", "stderr", "covariance"
        units = {name: system.units[name] for name in fit.values if name in system.units}
        extra = {"rms_residual": rms, "units": units}
        print_json({name: getattr(fit, name) for name in fields} | extra)
    else:
        rows = [(name, value, fit.stderr[name]) for name, value in fit.values.items()]
        print_table(["", "value", "standard error"], rows, system.units)
        print(f"\nRoot-mean-square residual: {rms:.4g}")
    if not fit.success:
        complain(fit.message)
    return OK if fit.success else FAILED
