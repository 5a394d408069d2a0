"""A name for each column of the engine's samples of outputs and forces."""

from __future__ import annotations

from collections import Counter
from itertools import chain

from modelgen.runtime.model import CompiledModel


def output_names(model: CompiledModel) -> list[str]:
    drawn = range(model.library.outputs - model.first_scene_column)
    named = model.output_columns, model.reset_columns, model.derived_columns, model.joint_columns
    return ["energy", *chain(*named), *(f"scene_{i}" for i in drawn)]


def force_names(model: CompiledModel) -> list[str]:
    names, rows_so_far = [], Counter[tuple[str, int]]()
    for kind, owner in model.description.forces:
        rows_so_far[kind, owner] += 1
        if kind == "constraint":
            row = model.description.constraints[owner]
            names.append(row.name or row.label)
        elif kind == "normal":
            names.append(model.names.contacts[owner])
        elif kind == "tangent":
            tangent = rows_so_far[kind, owner]
            names.append(f"{model.names.contacts[owner]} friction{f' {tangent}' * (tangent > 1)}")
        else:
            names.append(f"sliding switch {owner}")
    return names
