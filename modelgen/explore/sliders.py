"""A live page's sliders: what each sets, and over what range."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from modelgen.compiled import Compiled
from modelgen.errors import ModelError
from modelgen.quantities import key_name, two_numbers
from modelgen.runtime import arguments


@dataclass(frozen=True)
class Slider:
    name: str
    low: float
    high: float
    value: float  # the model's own, or the nearest to it in the range
    index: int  # among the parameters, or the states
    is_start: bool
    is_own: bool  # whether `value` is the model's, which for a start may follow the parameters
    waits: bool  # for a reset, since it only sets start values


def sliders_of(compiled: Compiled, given: Any) -> list[Slider]:
    """Those asked for as `{name: (low, high)}`, or else one for each parameter."""
    names = compiled.names
    own = dict(zip(names.params, names.defaults, strict=True))
    if given is None:
        known, spans = compiled.description, dict(names.spans)
        given = {
            name: _including(value, *spans[name])
            if name in spans
            else _around(value, known.ranges.get(name), known.signs.get(name, 0))
            for name, value in own.items()
            if name not in (*names.reset_params, *known.whole_params)
        }
    if not isinstance(given, Mapping):
        raise ModelError(f'sliders must be a dict, such as {{"e": (0, 1)}}, not {given!r:.60}.')
    start = compiled.start_state(
        0.0, arguments.initial_values(names, None), np.array(names.defaults)
    )
    own |= zip(names.states, start.tolist(), strict=True)
    found = []
    for key, span in given.items():
        name = key_name(key)
        if name not in own:
            arguments.settable_name(names, name)  # raises
        low, high = _checked_span(name, span)
        value, is_start = min(max(own[name], low), high), name in names.states
        index = (names.states if is_start else names.params).index(name)
        is_own, waits = value == own[name], name in names.start_params
        found.append(Slider(name, low, high, value, index, is_start, is_own, waits))
    return found


def _including(value: float, low: float, high: float) -> tuple[float, float]:
    return min(low, value), max(high, value)


def _around(
    value: float, limits: tuple[float, float | None] | None, sign: int
) -> tuple[float, float]:
    """A restitution or a friction gets its usual range. Any other value keeps its sign."""
    if limits is not None:
        return limits[0], max(1.0, 2 * value) if limits[1] is None else limits[1]
    if not value:
        return -float(sign <= 0), float(sign >= 0)
    return min(value / 4, 2 * value), max(value / 4, 2 * value)


def _checked_span(name: str, span: Any) -> tuple[float, float]:
    low, high = two_numbers(span)
    if not (low < high and math.isfinite(high - low)):
        raise ModelError(
            f"The slider for {name!r} needs (low, high): two finite numbers, the smaller first. "
            f"It has {span!r:.40}."
        )
    return low, high
