"""`modelgen sweep`: a run for each row of a table."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modelgen.cli.inputs import check_output, given, load_system, split_settings
from modelgen.cli.terminal import FAILED, OK, complain, counted
from modelgen.errors import ModelError
from modelgen.files import as_path
from modelgen.runtime.arguments import index_of
from modelgen.system import System
from modelgen.tables.reading import Columns, read_table
from modelgen.tables.writing import spreadsheet_text, write_csv

_FAILURES_SHOWN = 5
_CONNECT_SECONDS = 10


def execute(options: Namespace) -> int:
    check_output(options.out, [".csv"], [options.model, options.table])
    system = load_system(options.model, outputs=[options.out])
    table = _read(options.table, system, dict(options.column))
    if twice := [name for name, _ in options.set if name in table.values]:
        raise ModelError(f"{twice[0]!r} is both in {options.table} and in --set. Drop one.")
    keywords = split_settings(system, [*options.set, *table.values.items()])
    keywords |= given(options, "rtol", "atol", "method", "step", "until", "workers", "progress")
    with _cluster(options.scheduler) as client:
        runs = system.ensemble(options.t_end, executor=client, **keywords)
        _write(options.out, table, system, runs)
    failed = np.flatnonzero(~np.asarray(runs.success))
    print(f"Wrote {options.out}: {counted(len(table.lines), 'run')}, {len(failed):,} failed")
    for row in failed[:_FAILURES_SHOWN]:
        complain(f"{options.table}, line {table.lines[row]}: {runs.message[row]}")
    return FAILED if len(failed) else OK


def _read(path: str, system: System, columns: dict[str, str]) -> Columns:
    names = system.params + system.states
    table = read_table(path, names + system._names.derived, system.units, columns)
    for heading in table.unknown:
        try:
            index_of(heading, names, "parameter or state")
        except ModelError as error:
            raise ModelError(f"{path}, column {heading!r}: {error}") from None
    for name, values in table.values.items():
        for row in np.flatnonzero(np.isnan(values)):
            raise ModelError(
                f"{path}, line {table.lines[row]}, column {table.positions[name]} ({name!r}): "
                "there is no value. Fill the cell, or remove the row."
            )
    return table


def _cluster(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError:
        raise ModelError("--scheduler needs Dask. Run: pip install distributed") from None
    if not address.strip():  # Dask would start a cluster of its own
        raise ModelError("--scheduler is empty. Give the address that `dask scheduler` prints.")
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, RuntimeError, ValueError) as error:
        raise ModelError(
            f"No Dask scheduler answers at {address} ({error}). "
            "Give the address that `dask scheduler` prints."
        ) from None


def _write(path: str, table: Columns, system: System, runs: Any) -> None:
    success = np.asarray(runs.success)
    # Where a failed run stopped is no answer, so it must not look like one.
    finals = np.where(success[:, None], runs.y_final, np.nan).T
    added: list[tuple[str, Any]] = [
        *((f"{state}_final", final) for state, final in zip(system.states, finals, strict=True)),
        ("t_final", runs.t_final),
        ("event_count", runs.event_count),
        ("success", success.astype(int)),
    ]
    if any(runs.stopped_by):
        added.append(("stopped_by", _text_column(runs.stopped_by)))
    if not success.all():
        added.append(("message", np.where(success, "", _text_column(runs.message))))
    columns: dict[str, Any] = dict(table.values)
    for name, column in added:
        while name in columns:  # the model may have a parameter of that name
            name += "_"
        columns[name] = np.asarray(column)
    write_csv(as_path(path), columns)


def _text_column(texts: Iterable[str | None]) -> NDArray[np.object_]:
    return np.array([spreadsheet_text(text or "") for text in texts], dtype=object)
