"""The matrix by which forces resist the speeds. Fixed steps add it to the mass matrix."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from modelgen.emit.context import Context
from modelgen.emit.mass import Mass
from modelgen.emit.spelling import padded
from modelgen.graph.differentiate import gradient


class DampingKernel(NamedTuple):
    text: str
    places: list[int]  # of its entries, in the mass matrix


def damping_kernel(context: Context, mass: Mass) -> DampingKernel:
    """Any matrix gives a step of order one, and any that is large enough a stable one.

    So this takes the slopes' symmetric part, leaves out a negative diagonal, and moves onto the
    diagonal what lies outside the mass matrix's pattern.
    """
    g, speeds = context.graph, context.speeds
    halves: dict[tuple[int, int], list[int]] = defaultdict(list)
    for i, force in enumerate(context.equations.applied_forces):
        if not (support := g.support[force]):
            continue
        columns = [j for j, speed in enumerate(speeds) if support & g.support[speed]]
        slopes = gradient(g, [(force, g.const(-0.5))], [speeds[j] for j in columns])
        for j, slope in zip(columns, slopes, strict=True):
            halves[i, j].append(slope)
            halves[j, i].append(slope)
    terms: dict[tuple[int, int], list[int]] = defaultdict(list)
    for (i, j), parts in halves.items():
        entry = g.sum(parts)
        if i == j:
            terms[i, i].append(g.scale(0.5, g.add(entry, g.size(entry))))
        elif mass.couples(i, j):
            terms[i, j].append(entry)
        else:
            terms[i, i].append(g.size(entry))
    entries = {place: x for place, parts in sorted(terms.items()) if (x := g.sum(parts)) != g.zero}
    block = context.block()
    for index, entry in enumerate(entries.values()):
        block.assign(f"out[{index}]", entry)
    text = block.function(
        "How the forces resist the speeds.", "void mg_model_damping(mg_work *w, mg_real *out)"
    )
    return DampingKernel(text, [i * padded(len(speeds)) + j for i, j in entries])
