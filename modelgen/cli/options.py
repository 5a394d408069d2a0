"""The commands and their options."""

from __future__ import annotations

import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from typing import Any

from modelgen import __version__

_MODEL = "a URDF file, or a Python file that defines `model`"
_METHOD = "taylor or implicit (default: whichever suits the motion)"
_STEP = "the length of each step, with --method moreau"
_MODEL_OR_BUILT = f"{_MODEL}, or a folder that `modelgen build` wrote"


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="modelgen",
        description="Compile SymPy models of mechanics into C extensions, and run them.",
        epilog="Exit status: 0 for success, 1 for a failed run or check, 2 for bad input.",
    )
    parser.add_argument("--version", action="version", version=f"modelgen {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary, add_options in (
        ("new", "write a small model file to start from", _new),
        ("build", "compile model files into importable modules", _build),
        ("run", "simulate a model, and print a summary", _run),
        ("check", "compare the generated code with the pure-Python reference", _check),
        ("show", "print the Lagrangian, the equations of motion and the gaps", _show),
        ("sweep", "run a model once for each row of a table", _sweep),
        ("fit", "fit parameters and start values to measurements", _fit),
        ("export", "write a model as standalone C, or as an FMU", _export),
        ("explore", "write a web page that runs a model live", _explore),
    ):
        description = f"{summary[0].upper()}{summary[1:]}."
        add_options(commands.add_parser(name, help=summary, description=description).add_argument)
    return parser


def _new(add: Any) -> None:
    add("name", metavar="NAME", help="the file to write is NAME.py")
    add("--from", dest="source", metavar="MODEL", help="a model of the gallery, such as jack_box")


def _build(add: Any) -> None:
    add("models", metavar="MODEL", nargs="+", help=_MODEL)
    add("-o", "--out", metavar="DIR", default="generated", help="where to (default: generated)")


def _run(add: Any) -> None:
    add("model", metavar="MODEL", help=_MODEL_OR_BUILT)
    add("--t-end", metavar="T", type=_number, default=10.0, help="end time (default: 10)")
    add("--dt", type=_number, help="time between samples (default: 1,001 samples)")
    _settings(add)
    _solver(add)
    add("--inputs", metavar="F.csv", help="a column t, and one for each parameter or named table")
    _columns(add)
    add("--max-step", metavar="H", type=_number, help="the longest step allowed")
    add("--method", help=f"{_METHOD}, moreau, or a SciPy solver such as DOP853")
    add("--step", metavar="H", type=_number, help=_STEP)
    add("--backend", choices=("c", "python"), default="c", help="python is the slow reference")
    add("-o", "--out", metavar="F", help="save the run: .npz for all of it, .csv for the samples")
    add("--plot", metavar="F", help="save a plot: .png, .svg or .pdf")
    add("--against", metavar="NAME", help="the plot's horizontal axis (default: t)")
    add("--degrees", action="store_true", help="show that axis in degrees")
    add("--animate", metavar="F", help="save an animation: .gif, .mp4 or .html")
    _pictures(add, "the plot's panels, and the graphs beside the animation")
    add("--json", action="store_true", help="print the summary as JSON")


def _check(add: Any) -> None:
    add("model", metavar="MODEL", help=_MODEL)
    add("--t-end", metavar="T", type=_number, help="end time of the compared run")
    add("--seed", metavar="N", type=_whole_number, help="seed of the random states")


def _show(add: Any) -> None:
    add("model", metavar="MODEL", help=_MODEL)
    add("--latex", action="store_true", help="print LaTeX")
    add("--impact", metavar="NAME", help="print that contact's impact law instead")


def _sweep(add: Any) -> None:
    add("model", metavar="MODEL", help=_MODEL_OR_BUILT)
    add("table", metavar="TABLE.csv", help="a column for each parameter or start value")
    add("--t-end", metavar="T", type=_number, required=True, help="end time")
    add("-o", "--out", metavar="F.csv", required=True, help="each row with its final state")
    _columns(add)
    _settings(add)
    _solver(add)
    add("--method", help=f"{_METHOD}, or moreau")
    add("--step", metavar="H", type=_number, help=_STEP)
    add("--workers", metavar="N", type=_whole_number, help="threads (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster of this scheduler")


def _columns(add: Any) -> None:
    meaning = "read the column with that heading as this name; may be repeated"
    add("--column", metavar="HEADING=NAME", type=_column, action="append", default=[], help=meaning)


def _fit(add: Any) -> None:
    add("model", metavar="MODEL", help=_MODEL_OR_BUILT)
    add("data", metavar="DATA.csv", help="a column t, and one for each measured quantity")
    add("--free", metavar="A,B", type=_names, action="extend", required=True, help="what to fit")
    _columns(add)
    _settings(add)
    add("--bound", metavar="NAME=LOW:HIGH", type=_bound, action="append", help="may be repeated")
    add("--method", help=_METHOD)
    add("--sigma", metavar="S", type=_number, help="the measurements' standard deviation")
    add("--t0", metavar="T", type=_number, help="when the run starts (default: the first time)")
    add("--json", action="store_true", help="print the result as JSON")


def _export(add: Any) -> None:
    add("model", metavar="MODEL", help=_MODEL)
    add("-o", "--out", metavar="DIR", required=True, help="the folder to write, or F.fmu")
    add("--inputs", metavar="A,B", type=_names, action="extend", help="an FMU's input parameters")


def _explore(add: Any) -> None:
    add("model", metavar="MODEL", help=_MODEL_OR_BUILT)
    add("-o", "--out", metavar="F.html", required=True, help="the page to write")
    add("--slider", metavar="NAME=LOW:HIGH", type=_bound, action="append", help="may be repeated")
    _pictures(add, "the graphs")


def _pictures(add: Any, graphs: str) -> None:
    add("--quantities", metavar="A,B+C", type=_names, action="extend", help=graphs)
    add("--view", metavar=("ELEVATION", "AZIMUTH"), type=_number, nargs=2, help="for 3-D")
    add("--speed", metavar="S", type=_positive, help="the model's seconds in one of play")


def _settings(add: Any) -> None:
    meaning = "a parameter or a start value; may be repeated"
    add("--set", metavar="NAME=VALUE", type=_setting, action="append", default=[], help=meaning)


def _solver(add: Any) -> None:
    add("--rtol", type=_number, help="relative tolerance (default: 1e-10)")
    add(
        "--atol",
        type=_number,
        help="absolute tolerance (default: none; each state is held to rtol of its size)",
    )
    add("--until", choices=("rest",), help="stop once all motion has")
    add(
        "--progress",
        action=BooleanOptionalAction,
        default=sys.stderr.isatty(),
        help="a bar for long work (default: on a terminal)",
    )


def _number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ArgumentTypeError(f"{text!r} is not a finite number, such as 0.5 or 1e-8")
    return value


def _positive(text: str) -> float:
    if (value := _number(text)) <= 0:
        raise ArgumentTypeError(f"{text!r} is not a number above 0")
    return value


def _whole_number(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)


def _names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",") if name.strip()]
    if not names:
        raise ArgumentTypeError("give one name or more, separated by commas")
    return names


def _setting(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    if not name.strip():
        raise ArgumentTypeError(f"{text!r} is not NAME=VALUE, such as e=0.9")
    try:
        return name.strip(), _number(value)
    except ArgumentTypeError as error:
        raise ArgumentTypeError(f"in {text!r}, {error}") from None


def _column(text: str) -> tuple[str, str]:
    heading, _, name = text.rpartition("=")
    if not (heading.strip() and name.strip()):
        raise ArgumentTypeError(f"{text!r} is not HEADING=NAME, as 'Angle (rad)=theta' is")
    return heading.strip(), name.strip()


def _bound(text: str) -> tuple[str, tuple[float, float]]:
    name, _, span = text.rpartition("=")
    low, colon, high = span.partition(":")
    if not name.strip() or not colon:
        raise ArgumentTypeError(f"{text!r} is not NAME=LOW:HIGH, such as e=0:1 or m=0:")
    return name.strip(), (_number(low) if low else -math.inf, _number(high) if high else math.inf)
