"""CyRK's DOP853 on CasADi's generated C: compiled code throughout, with no Python per step."""

import ctypes
from collections.abc import Callable

import numpy as np
from CyRK import find_ode_method_int
from CyRK.nb import numba_solver as cyrk

from benchmarks.accuracy import require
from benchmarks.peers import casadi_rates
from benchmarks.problems import Problem


def solver(problem: Problem) -> Callable[[float], np.ndarray]:
    """The final angles, as a function of the tolerance."""
    rates = ctypes.cast(casadi_rates.compiled(problem).rates_for_cyrk, ctypes.c_void_p)
    start, method = np.array(problem.start, float), find_ode_method_int("dop853")

    def solve(tolerance: float) -> np.ndarray:
        tolerances = (ctypes.byref(ctypes.c_double(tolerance)), 1)
        # The C function behind nbsolve2_ivp, whose Numba wrapper would add 0.1 ms to each run.
        solution = cyrk.c_numba_cysolve_ivp(
            *(rates, 0.0, problem.end, start.ctypes.data, len(start), method),
            *(0, 0, None, 0),  # no expected size, extra outputs or arguments
            *(0, 2000, False),  # any number of steps, 2000 MB, no dense output
            *(None, 0, None, None, 0),  # no t_eval, hook or events: keeping steps is no slower
            *tolerances,
            *tolerances,
            *(np.inf, 0.0, False),  # any step, its own first one, and the solver is not retained
        )
        try:
            require(cyrk.c_get_success(solution), f"CyRK failed at a tolerance of {tolerance:g}.")
            last = (cyrk.c_get_size(solution) - 1) * len(start)
            return np.array(cyrk.c_get_y_ptr(solution)[last : last + problem.angles])
        finally:
            cyrk.c_free(solution)

    return solve
