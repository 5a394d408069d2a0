"""Corners: switches across which the Lagrangian can jump, as at the knots of a linear table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from modelgen.derive.equations import CornerLaw
from modelgen.graph.core import Graph, Level
from modelgen.graph.differentiate import gradient


def lagrangian_corners(g: Graph, lagrangian: int, speeds: Sequence[int]) -> CornerLaw | None:
    """For Kane's equations the kinetic energy serves, since their forces are finite."""
    if all(g.op[node] != "switch" for node in g.below([lagrangian])):
        return None
    momenta = gradient(g, [(lagrangian, g.one)], speeds)
    corners = _jumping_switches(g, [lagrangian], speeds, on_speeds=False)
    on_speeds = _jumping_switches(g, momenta, speeds, on_speeds=True)
    if not corners and not on_speeds:
        return None
    return CornerLaw(corners, on_speeds, g.terms(lagrangian), momenta, list(speeds))


def hamiltonian_corners(
    g: Graph, hamiltonian: int, momenta: Sequence[int], velocities: Sequence[int]
) -> CornerLaw | None:
    """The Lagrangian is `p q' - H`."""
    if not (corners := _jumping_switches(g, [hamiltonian], momenta, on_speeds=False)):
        return None
    terms = [*map(g.mul, momenta, velocities), *map(g.neg, g.terms(hamiltonian))]
    return CornerLaw(corners, [], terms, list(momenta), list(velocities), speeds_are_momenta=True)


def _jumping_switches(
    g: Graph, roots: Iterable[int], speeds: Sequence[int], on_speeds: bool
) -> list[int]:
    """Those at which a root can jump, inner ones first: on speeds, or on positions and time."""
    seen: set[int] = set()
    stack = list(roots)
    while stack:
        node = stack.pop()
        if node in seen or g.level[node] < Level.MODE:
            continue
        seen.add(node)
        op, args = g.op[node], g.args[node]
        if op == "select" and g.data[node]:
            stack += args[1:]  # it is continuous across its condition, as `Abs` and `Max` are
        elif op == "pow":
            stack += args[:2]  # and a root is across the sign of its base
        else:
            stack += args
    of_speeds = g.support_of(speeds)
    switches = (node for node in seen if g.op[node] == "switch")
    return sorted(n for n in switches if bool(g.support_of(g.args[n]) & of_speeds) == on_speeds)
