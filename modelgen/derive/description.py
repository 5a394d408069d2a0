"""A model's `Description`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from modelgen.derive.contacts import Site
from modelgen.derive.equations import Guard, Row
from modelgen.derive.variables import Variables
from modelgen.description import ConstraintRow, Description
from modelgen.graph.core import Graph
from modelgen.model.base import Model
from modelgen.model.forces import joint_forces
from modelgen.symbolic.assumptions import sign_of
from modelgen.symbolic.expressions import name_of

_Limits = tuple[float, float | None]


def describe(
    variables: Variables,
    guards: list[Guard],
    sites: list[Site],
    rows: list[Row],
    implicit: Sequence[int],
    scene: list[dict[str, Any]],
    depends_on_time: bool,
) -> Description:
    """`guards` are those after the gaps."""
    model, g = variables.model, variables.graph
    gaps = [f"contact {contact.name!r}" for contact in model.contacts]
    clocks = tuple(str(event.name) for event in model.events if event.every is not None)
    return Description(
        names=model.names(),
        kind=model.kind,
        outputs=tuple(model.outputs),
        joint_forces=tuple(joint_forces(model)),
        constraints=tuple(
            ConstraintRow(row.label, row.name, None if row.driven is None else name_of(row.driven))
            for row in model.constraints
        ),
        speeds=len(model.u),
        invariants=tuple(ConstraintRow(row.label, None, None) for row in model.invariants),
        guards=(*gaps, *(guard.label for guard in guards)),
        forces=_forces(len(model.constraints), sites, rows),
        sided=tuple(site.contacts[0] for site in sites if site.side is not None),
        typed_contacts=tuple(i for i, x in enumerate(model.contacts) if x.assumed is None),
        assumptions=tuple(each.fault for each in model.assumptions),
        ranges=_ranges(model, g, sites),
        signs=_signs(model),
        whole_params=tuple(name_of(x) for x in model.params if x.is_integer),
        implicit=tuple(implicit),
        scene=scene,
        depends_on_time=depends_on_time or bool(clocks),
        clocks=clocks,
        tables=tuple((table.name or "", table.kind) for table in variables.lower.tables),
    )


def _forces(constraints: int, sites: list[Site], rows: list[Row]) -> tuple[tuple[str, int], ...]:
    counts = [pair for site in sites for pair in zip(site.contacts, site.tangents, strict=True)]
    return (
        *(("constraint", index) for index in range(constraints)),
        *(("normal", contact) for contact, _ in counts),
        *(("tangent", contact) for contact, tangents in counts for _ in range(tangents)),
        *((row.kind, row.owner) for row in rows if row.kind == "sliding"),
    )


def _signs(model: Model) -> dict[str, int]:
    """Of the symbols that were declared with one, and of the sizes of shapes."""
    margins = (margin for each in model.assumptions for margin in each.margins)
    found = {name_of(x): sign_of(x) for x in (*model.params, *model.states) if sign_of(x)}
    return found | {name_of(margin): 1 for margin in margins if margin in model.params}


def _ranges(model: Model, g: Graph, sites: list[Site]) -> dict[str, _Limits]:
    """The values open to the parameters that are coefficients of friction or restitution."""
    ranges: dict[int, _Limits] = {mu: (0, None) for site in sites for mu in site.friction}
    ranges |= {site.restitution: (0, 1) for site in sites}
    return {
        model.param_names[g.data[node][1]]: limits
        for node, limits in ranges.items()
        if g.is_input(node, "param")
    }
