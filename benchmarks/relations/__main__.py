"""Shows one seed's model, numbers and events, and checks it in this process, for a debugger."""

from __future__ import annotations

import argparse
import warnings

import modelgen as mg
from benchmarks.relations import RELATIONS
from benchmarks.relations.bystander import with_bystander
from benchmarks.relations.generator import END, Case, generate
from benchmarks.relations.nudge import nudged
from benchmarks.relations.sheet import UNITS
from benchmarks.relations.spelling import respelled
from benchmarks.relations.units import rescaled


def describe(case: Case) -> None:
    sheet = case.structure.sheet
    print(f"structure {case.structure.index}:", *sheet.words)
    print(f"{sheet.spelling}, switches by {sheet.switch}, lattice={case.lattice}")
    print("L =", sheet.lagrangian)
    for name in "forces", "constraints", "drivers", "kicks", "named", "stops":
        if getattr(sheet, name):
            print(name, "=", getattr(sheet, name))
    for pair in sheet.pairs:
        first = sheet.contacts[pair.contacts.start]
        if pair.faces:
            print(f"{first.name}: gap = {first.gap}, slip = {first.slip}")
    print(f"simulate({END}, params={case.params})", flush=True)


def show_events(case: Case, most: int) -> None:
    try:
        run = case.simulate()
    except mg.SimulationError as error:
        print(error)
        if (run := error.result) is None:
            return
    log = run.events
    print(f"{len(log)} events; {run.stats}")
    for i in range(min(len(log), most)):
        impulses = f"{log.impulse[i]:.6g} {log.friction_impulse[i]:.6g}"
        print(f"  {log.t[i]:.10f} {log.kind[i]:8}{log.name[i]} {impulses}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("relation", choices=RELATIONS, nargs="?", default="balance")
    parser.add_argument("--events", type=int, default=30, help="how many to list")
    options = parser.parse_args()
    warnings.simplefilter("ignore", mg.ModelgenWarning)
    lattice = ", lattice=True" if options.relation == "nudge" else ""
    case = generate(options.seed, lattice=True if lattice else None)
    print("from benchmarks.relations.generator import generate")
    print(f"case = generate({options.seed}{lattice}); run = case.simulate()")
    describe(case)
    show_events(case, options.events)
    if options.relation == "bystander":
        print("\nbystander.with_bystander(case) gives this:")
        describe(with_bystander(case))
    elif options.relation == "units":
        print("\nunits.rescaled(case) has", {str(x): rescaled(case).params[str(x)] for x in UNITS})
        show_events(rescaled(case), options.events)
    elif options.relation == "nudge":
        for side in 1, -1:
            other = nudged(case, side)
            print(
                f"\nnudge.nudged(case, {side}):", dict(other.params.items() - case.params.items())
            )
            show_events(other, options.events)
    elif options.relation == "spelling" and (found := respelled(case)):
        print(f"\nspelling.respelled(case) gives {found[0]!r}, and this:")
        describe(found[1])
        show_events(found[1], options.events)
    faults = list(RELATIONS[options.relation](case))
    print(f"\n{options.relation}: {len(faults)} faults", *faults, sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    raise SystemExit(main())
