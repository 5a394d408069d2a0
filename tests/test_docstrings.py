"""`help()` is enough: each public docstring gives every argument, and every attribute of a result.

docs/reference.md says which members of a class are public. `:members:` names them, or with no names
stands for all but those in `:exclude-members:`. `Class()` marks a class that users do not call.
"""

import ast
import inspect
import pkgutil
import re
import textwrap
from pathlib import Path

import pytest

import modelgen as mg

REFERENCE = (Path(__file__).parents[1] / "docs" / "reference.md").read_text("utf-8")
ENTRY = re.compile(r"^\.\. auto\w+:: (\S+)\n((?: +:.*\n)*)", re.MULTILINE)
OPTIONS = {
    title: {key: set(names.replace(",", " ").split()) for key, names in pairs}
    for title, lines in ENTRY.findall(REFERENCE)
    for pairs in [re.findall(r":([\w-]+):(.*)", lines)]
}


def described(thing, section):
    """The names that have an entry under a heading of its docstring."""
    bodies = re.findall(rf"^{section}:\n((?:    .*\n?)+)", inspect.getdoc(thing) or "", re.M)
    return set(re.findall(r"^    \**(\w+): \S", "\n".join(bodies), re.M))


def argument_faults(title, function):
    if not inspect.getdoc(function):
        return [f"{title} has no docstring"]
    if inspect.isclass(function) and issubclass(function, Exception):
        return []
    parameters = inspect.signature(function).parameters
    given, wanted = described(function, "(?:Keyword )?Args"), parameters.keys() - {"self"}
    keywords = {name for name, each in parameters.items() if each.kind is each.VAR_KEYWORD}
    if keywords and given - wanted:  # they are spelled out
        given = given & wanted | keywords
    missing = [f"{title} lacks the argument {name}" for name in wanted - given]
    return missing + [f"{title} describes {name}, and does not take it" for name in given - wanted]


def all_members(kind):
    """Its methods, properties and fields, and what `__init__` assigns."""
    names = set(dir(kind))
    for base in kind.__mro__[:-1]:
        names |= inspect.get_annotations(base).keys()
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(base)))):
            is_assigned = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if is_assigned and ast.unparse(node.value) == "self":
                names.add(node.attr)
    return {name for name in names if not name.startswith("_")}


def member_faults(title, kind, options):
    public = options["members"] or all_members(kind) - options.get("exclude-members", set())
    for name in public - described(kind, "Attributes"):
        member = getattr(kind, name, None)
        if inspect.isfunction(member) or inspect.ismethod(member):
            yield from argument_faults(f"{title}.{name}", member)
        elif not (hasattr(member, "__get__") and member.__doc__):
            yield f"{title} does not describe the attribute {name}"


def test_the_reference_has_every_public_name():
    assert set(mg.__all__) - {title.removesuffix("()") for title in OPTIONS} == {"t"}


@pytest.mark.parametrize("title", OPTIONS)
def test_docstrings_are_complete(title):
    name = title.removesuffix("()")
    thing = pkgutil.resolve_name(name) if "." in name else getattr(mg, name)
    faults = argument_faults(name, thing) if name == title or not thing.__doc__ else []
    if "members" in OPTIONS[title]:
        faults += member_faults(name, thing, OPTIONS[title])
    assert not faults, "\n".join(sorted(faults))
