"""Bystander: a part that is not connected changes nothing, however heavy, fast or large."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import modelgen as mg
from benchmarks.relations.compare import differences, reader
from benchmarks.relations.generator import Case, draw
from benchmarks.relations.sheet import Face, Sheet, t


def stack(sheet: Sheet, heavy: Any, large: Any, fast: Any) -> None:
    low = sheet.slider("low", heavy, 0, 0, heavy * large * sheet.g)
    high = sheet.slider("high", heavy * sheet.mass(), large, 0, heavy * large * sheet.g)
    sheet.touch(Face(low), 0.5)
    sheet.touch(Face(high - low - large), 0.5)


def driven(sheet: Sheet, heavy: Any, large: Any, fast: Any) -> None:
    x = sheet.slider("x", heavy, 0, large * fast)
    sheet.drivers[x] = large * fast * (t - 2 * sheet.ramp(t - sheet.number("turn", 0.25, 1, 0.25)))


def flier(sheet: Sheet, heavy: Any, large: Any, fast: Any) -> None:
    sheet.slider("y", heavy, large, large * fast, heavy * large * sheet.g)


def bouncer(sheet: Sheet, heavy: Any, large: Any, fast: Any) -> None:
    y = sheet.slider(
        "y", heavy, large * sheet.number("h", 0.25, 1, 0.25), 0, heavy * large * sheet.g
    )
    sheet.slider("x", heavy, 0, large * fast)
    sheet.touch(Face(y), sheet.restitution())


def skidder(sheet: Sheet, heavy: Any, large: Any, fast: Any) -> None:
    x = sheet.slider("x", heavy, 0, large * fast * sheet.number("u", 1, 2, 1))
    y = sheet.slider("y", heavy, 0, 0, heavy * large * sheet.g)
    sheet.touch(Face(y, (x.diff(t),)), 0, 0.5)


BYSTANDERS = stack, driven, flier, bouncer, skidder
FACTORS = "heavy", "large", "fast"


def write_bystander(sheet: Sheet) -> None:
    part = BYSTANDERS[sheet.index % len(BYSTANDERS)]
    sheet.words.append(f"| bystander: {part.__name__}")
    part(sheet, *(sheet.number(name, 1, 1, 1) for name in FACTORS))


def with_bystander(case: Case) -> Case:
    """It never oscillates faster."""
    random = case.random("bystander")
    structure = replace(case.structure, extra=write_bystander)
    factor = random.choice(
        ["heavy", *FACTORS[: 2 if "extra_low" in structure.system.states else 3]]
    )
    power = random.choice([-9, -6, -3, 3, 6, 9]) if case.lattice else random.uniform(-9, 9)
    params = draw(structure.sheet, random, case.lattice) | case.params
    params[f"extra_{factor}"] = 10.0**power
    return replace(case, structure=structure, params=params)


def bystander(case: Case) -> Iterator[str]:
    run, crowded = case.simulate(), with_bystander(case)
    [factor] = [name for name in FACTORS if crowded.params[f"extra_{name}"] != 1]
    other = reader(run.states)(crowded.simulate())
    for fault in differences(f"bystander, {factor}", case, run, run.states, other):
        yield f"{fault}, with a factor of {crowded.params[f'extra_{factor}']:.2g}"
    yield from driven_mass(case, run)


def driven_mass(case: Case, run: mg.Result) -> Iterator[str]:
    """Nor does the mass of a floor that is driven."""
    factor = 10.0 ** case.random("driven mass").choice([-9, -6, -3, 3, 6, 9])
    masses = {x: factor * case.params[x] for x in ("floor_x_m", "floor_y_m") if x in case.params}
    if masses:
        other = case.changed(**masses).simulate().y
        for fault in differences("driven mass", case, run, run.states, other):
            yield f"{fault}, with a factor of {factor:.2g}"
