"""An FMU's modelDescription.xml. The value references are those of fmu.c."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from modelgen.compiled import Compiled
from modelgen.errors import ModelError
from modelgen.standalone.sampled_names import force_names, output_names
from modelgen.typing import Array

_ABILITIES = (
    "canHandleVariableCommunicationStepSize",
    "canNotUseMemoryManagementFunctions",
    "canGetAndSetFMUstate",
)


class _Variable(NamedTuple):
    name: str
    reference: int
    causality: str
    start: float | None = None


def model_identifier(compiled: Compiled) -> str:
    """A name in C, which the binaries have too."""
    return re.sub(r"\W|^(?=\d|$)", "_", compiled.names.model, flags=re.ASCII)


def model_description(
    compiled: Compiled, y0: Array, inputs: Collection[int], guid: str, sources: Iterable[str]
) -> bytes:
    variables = list(_variables(compiled, y0, inputs))
    units = dict(compiled.names.units)
    for text in (compiled.names.model, *(each.name for each in variables), *units.values()):
        if not text.isprintable():
            raise ModelError(f"An FMU cannot hold the control character in {text!r}. Rename it.")
    root = Element("fmiModelDescription", fmiVersion="2.0", modelName=compiled.names.model)
    root.attrib.update(guid=guid, generationTool="modelgen")
    if words := "".join(x if x.isprintable() else " " for x in compiled.names.description).split():
        root.set("description", " ".join(words))
    unit = SubElement(root, "CoSimulation", modelIdentifier=model_identifier(compiled))
    for ability in _ABILITIES:
        unit.set(ability, "true")
    _add_list(unit, "SourceFiles", "File", "name", sources)
    used = sorted({units[each.name] for each in variables if units.get(each.name)})
    _add_list(root, "UnitDefinitions", "Unit", "name", used)
    listing = SubElement(root, "ModelVariables")
    for name, reference, causality, start in variables:
        variable = SubElement(listing, "ScalarVariable", name=name, valueReference=str(reference))
        variable.set("causality", causality)
        variable.set("variability", "tunable" if causality == "parameter" else "continuous")
        if causality != "input":
            variable.set("initial", "calculated" if start is None else "exact")
        real = {"unit": units.get(name), "start": None if start is None else repr(float(start))}
        SubElement(variable, "Real", {key: value for key, value in real.items() if value})
    structure = SubElement(root, "ModelStructure")
    outputs = {str(k): each for k, each in enumerate(variables, 1) if each.causality == "output"}
    _add_list(structure, "Outputs", "Unknown", "index", outputs)
    calculated = [index for index, each in outputs.items() if each.start is None]
    _add_list(structure, "InitialUnknowns", "Unknown", "index", calculated)
    indent(root)
    return bytes(tostring(root, "UTF-8", xml_declaration=True))


def _add_list(parent: Element, tag: str, item: str, key: str, values: Iterable[str]) -> None:
    """The schema allows no empty list."""
    if items := [Element(item, {key: value}) for value in values]:
        SubElement(parent, tag).extend(items)


def _variables(compiled: Compiled, y0: Array, inputs: Collection[int]) -> Iterator[_Variable]:
    names, model = compiled.names, compiled.model
    for index, name in enumerate(names.states):
        yield _Variable(name, index, "output", y0[index])
    for index, name in enumerate(names.params):
        causality = "input" if index in inputs else "parameter"
        yield _Variable(name, len(y0) + index, causality, names.defaults[index])
    outputs, forces = output_names(model), force_names(model)
    named = {*outputs[1 : model.first_scene_column], *names.contacts}
    named |= {"energy"} if compiled.description.kind.has_energy else set()
    named |= {row.name for row in compiled.description.constraints if row.name}
    named -= {*names.states, *names.params}
    first = len(y0) + len(compiled.all_parameters(np.array(names.defaults)))
    references = {name: first + index for index, name in enumerate([*outputs, *forces])}
    yield from (_Variable(name, at, "output") for name, at in references.items() if name in named)
