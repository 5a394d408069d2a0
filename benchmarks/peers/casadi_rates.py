"""CasADi's generated C for the rates of a smooth problem."""

import shutil
import tempfile
from ctypes import CDLL
from functools import cache
from pathlib import Path

import casadi as ca

from benchmarks import libraries
from benchmarks.problems import Problem

FLAGS = ("-O3", "-march=native", "-ffast-math")


@cache
def compiled(problem: Problem) -> CDLL:
    """A library with the functions of casadi_rates.c."""
    generator = ca.CodeGenerator("rates.c")
    generator.add(_rates(problem))
    with tempfile.TemporaryDirectory() as folder:
        generator.generate(f"{folder}/")
        shutil.copy(Path(__file__).with_suffix(".c"), folder)
        return libraries.with_flags(f"casadi-{problem.name}", Path(folder), FLAGS)


def _rates(problem: Problem) -> ca.Function:
    """Scalar expressions, common subexpressions shared, and an LDL solve."""
    q, v = ca.SX.sym("q", problem.coordinates), ca.SX.sym("v", problem.coordinates)
    L = ca.cse(problem.lagrangian(ca.vertsplit(q), ca.vertsplit(v), ca))
    momenta = ca.gradient(L, v)
    forcing = ca.gradient(L, q) - ca.jtimes(momenta, q, v)
    # On the chains the lower triangle takes a tenth fewer operations than the upper, or `hessian`.
    mass = ca.tril2symm(ca.tril(ca.jacobian(momenta, v)))
    accelerations = ca.ldl_solve(forcing, *ca.ldl(mass))
    return ca.Function("rates", [ca.vertcat(q, v)], [ca.cse(ca.vertcat(v, accelerations))])
