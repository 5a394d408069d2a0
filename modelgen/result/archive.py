"""A whole run in an .npz file. docs/file-format.md has the format."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from modelgen.errors import ModelError, OutOfMemoryError
from modelgen.files import atomic_path
from modelgen.result.dense import PiecewisePolynomial
from modelgen.result.events import EVENT_KINDS
from modelgen.result.forces import FORCES, PACKED, PARTS, packed

FORMAT_VERSION = 2

# Fields of a run that go into the JSON header as they are, with their types.
_PLAIN: dict[str, Any] = {
    "model": str,
    "description": str,
    "coordinates": int,
    "params": dict,
    "scene": list,
    "units": dict,
    "stats": dict,
    "success": bool,
    "message": str,
    "stopped_by": str | None,
}
_NAMES = ("states", "contacts", "constraint_names")
_BY_NAME = ("derivatives", "outputs", "reset_params", "derived_params", "named_forces")
_SAMPLED = ("t", "y", "constraint_forces", "scene_values", *PACKED)
_LOGGED = ("t", "source", "kind_code", "impulse", "friction_impulse", "before", "after")
_DENSE = ("starts", "units", "coefficients")

# The axes of each array. Axes of one name have one length, which a list so named in the header
# gives if there is one.
_AXES = {
    "t": "times",
    "y": "states times",
    **{group: f"{group} times" for group in _BY_NAME},
    "energy": "times",
    "constraint_forces": "constraint_names times",
    **{f"{force}_{part}": force for force in FORCES for part in PARTS},
    "scene_values": "values times",
    "sensitivities": "sensitivities times",
    "event_t": "events",
    "event_source": "events",
    "event_kind_code": "events",
    "event_impulse": "events",
    "event_friction_impulse": "events",
    "event_before": "states events",
    "event_after": "states events",
    "sol_starts": "pieces",
    "sol_units": "pieces",
    "sol_coefficients": "pieces terms states",
}


def write_npz(path: Path, run: Mapping[str, Any]) -> None:
    """Save a run, given as its pickled fields, with `events` as a dict of the log's."""
    events, sol = run["events"], run["sol"]
    pairs = [[by, of] for by, found in run["sensitivities"].items() for of in found]
    header = {key: run[key] for key in _PLAIN} | {key: list(run[key]) for key in _NAMES + _BY_NAME}
    header |= {
        "event_sources": list(events["sources"]),
        "sensitivities": pairs,
        "has_energy": run["energy"] is not None,
        "has_sol": isinstance(sol, PiecewisePolynomial),
    }
    stacks = {key: list(run[key].values()) for key in _BY_NAME}
    stacks["sensitivities"] = [run["sensitivities"][by][of] for by, of in pairs]
    arrays = {key: run[key] for key in _SAMPLED} | {f"event_{k}": events[k] for k in _LOGGED}
    arrays |= {key: np.reshape(rows, (len(rows), len(run["t"]))) for key, rows in stacks.items()}
    if header["has_energy"]:
        arrays["energy"] = run["energy"]
    if header["has_sol"]:
        arrays |= {f"sol_{key}": getattr(sol, key) for key in _DENSE}
    text = json.dumps(header, default=lambda value: np.asarray(value).tolist())
    with atomic_path(path) as partial, open(partial, "wb") as file:
        np.savez(file, format_version=FORMAT_VERSION, header=np.bytes_(text), **arrays)


def read_npz(path: Path) -> dict[str, Any]:
    """The fields that `write_npz` was given."""
    try:
        file = open(path, "rb")  # noqa: SIM115 (failing to open is not damage)
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    with file:
        if file.read(2) != b"PK":
            raise ModelError(
                f"{path} is not a saved run, or is damaged. Result.load reads the .npz that "
                'run.save("run.npz") writes; read a .csv with pandas.read_csv.'
            )
        try:
            file.seek(0)
            with np.load(file, allow_pickle=False) as archive:
                _check_version(path, archive)
                _check_sums(archive.zip)
                header = {"description": ""} | json.loads(archive["header"].item())
                arrays = dict(archive)
            if arrays["format_version"] == 1:
                header, arrays = _from_format_1(header, arrays)
            return _fields(header, _checked_arrays(header, arrays))
        except ModelError:
            raise
        except MemoryError as error:
            remedy = (
                f"{path} is too large to load whole here: numpy.load reads one array at a time."
            )
            raise OutOfMemoryError.of(error, remedy) from None
        except Exception as error:  # zipfile, zlib, NumPy and json each fail in their own ways
            raise ModelError(
                f"{path} is damaged ({error}). Restore it from a copy, or save the run again."
            ) from error


def _from_format_1(
    header: dict[str, Any], arrays: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """It has whole forces, no units, and fewer groups by name: modelgen 0.1's has only two."""
    for force in FORCES:
        if arrays[force].shape != (len(header["contacts"]), len(arrays["t"])):
            raise ValueError(f"{force} is not an array of numbers by contacts and times")
    none = dict.fromkeys(_BY_NAME, np.empty((0, len(arrays["t"]))))
    return {"units": {}, **{group: [] for group in _BY_NAME}} | header, none | packed(arrays)


def _check_version(path: Path, archive: Mapping[str, Any]) -> None:
    if "format_version" not in archive:
        raise ModelError(f"{path} has no format version, so run.save did not write it.")
    version = int(archive["format_version"].item())
    if version > FORMAT_VERSION:
        raise ModelError(
            f"{path} has format version {version}, which is newer than the {FORMAT_VERSION} that "
            "this modelgen reads. Upgrade modelgen."
        )
    if version < 1:
        raise ValueError(f"its format version is {version}")


def _check_sums(archive: zipfile.ZipFile) -> None:
    # NumPy reads only as much as an array's header says, which can leave its checksum untested.
    if broken := archive.testzip():
        raise ValueError(f"{broken} fails its checksum")


def _checked_arrays(header: dict[str, Any], archive: Mapping[str, Any]) -> dict[str, Any]:
    lengths = {key: len(value) for key, value in header.items() if isinstance(value, list)}
    codes = {"event_source": len(header["event_sources"]), "event_kind_code": len(EVENT_KINDS)}
    for force in FORCES:
        codes |= {f"{force}_contact": len(header["contacts"]), f"{force}_sample": len(archive["t"])}
    absent = [] if header["has_energy"] else ["energy"]
    absent += [] if header["has_sol"] else [f"sol_{key}" for key in _DENSE]
    arrays = {key: archive[key] for key in _AXES if key not in absent}
    for key, array in arrays.items():
        axes = _AXES[key].split()
        expected = tuple(lengths.setdefault(a, n) for a, n in zip(axes, array.shape, strict=False))
        if array.dtype.kind not in "iuf" or array.ndim != len(axes) or array.shape != expected:
            raise ValueError(f"{key} is not an array of numbers by {' and '.join(axes)}")
        if key in PACKED and key in codes and array.dtype.kind == "f":
            raise ValueError(f"{key} is not an array of whole numbers")
        if key in codes and not ((array >= 0) & (array < codes[key])).all():
            raise ValueError(f"{key} holds an unknown code")
    return arrays


def _fields(header: dict[str, Any], arrays: dict[str, Any]) -> dict[str, Any]:
    for key, kind in _PLAIN.items():
        if not isinstance(header[key], kind):
            raise ValueError(f"{key} has the wrong type")
    run: dict[str, Any] = {key: header[key] for key in _PLAIN}
    run |= {key: tuple(header[key]) for key in _NAMES}
    run |= {key: dict(zip(header[key], arrays[key], strict=True)) for key in _BY_NAME}
    run |= {key: arrays[key] for key in _SAMPLED}
    run["energy"] = arrays.get("energy")
    run["events"] = {key: arrays[f"event_{key}"] for key in _LOGGED}
    run["events"]["sources"] = tuple(header["event_sources"])
    if header["has_sol"]:
        run["sol"] = PiecewisePolynomial(*(arrays[f"sol_{key}"] for key in _DENSE))
    run["sensitivities"] = {}
    for (by, of), values in zip(header["sensitivities"], arrays["sensitivities"], strict=True):
        run["sensitivities"].setdefault(by, {})[of] = values
    return run
