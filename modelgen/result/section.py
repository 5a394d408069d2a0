"""A Poincaré section: the state just after each occurrence of an event."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from modelgen.errors import ModelError, even_if_failed
from modelgen.files import PathLike
from modelgen.quantities import UnknownNameError, alternatives, key_name, listed, look_up
from modelgen.result.events import EVENT_KINDS
from modelgen.tables.notebook import data_frame
from modelgen.typing import Array, Key, Keys

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from modelgen.result.run import Result


# The kinds of entry in a log that count as an occurrence. The others are a contact's modes.
_OCCURRENCES = (EVENT_KINDS.index("impact"), EVENT_KINDS.index("event"))


@dataclass(eq=False, repr=False)
class Section:
    """A Poincaré section of one run, or of an ensemble's runs one after another.

    `section[name]` gives any quantity or parameter at each point. All but states and constant
    parameters are found by running again, which a saved or pickled run cannot do.

    Attributes:
        name: The event or the contact.
        t: The points' times.
        y: The states just after, as (states, points).
        states: The names of the rows of `y`.
        run: The flat index of each point's run in its ensemble. It is 0 for a single run.
        model: The model's name.
        params: The parameters that no event resets. Each is a value, or one for each run.
        units: The model's units, by name.
    """

    name: str
    t: Array
    y: Array
    states: tuple[str, ...]
    run: NDArray[np.intp]
    model: str
    params: dict[str, Any]
    others: tuple[str, ...]  # the quantities that are found by running again
    units: dict[str, str] = field(default_factory=dict)
    # Finds one of those at the points. It is not pickled.
    _replay: Callable[[str], Array] | None = None
    _replayed: dict[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.t)

    def __repr__(self) -> str:
        return f"<Section of {self.model!r} at {self.name!r}: {len(self)} points>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_replay": None}

    def __getitem__(self, name: Key) -> Array:
        """A quantity or a parameter at each point."""
        name = key_name(name)
        if name == "t":
            return self.t
        if name in self.states:
            return self.y[self.states.index(name)]
        if name in self.others:
            return self._other(name)
        if name in self.params:
            values = self.params[name]
            return values[self.run] if np.ndim(values) else np.full(len(self), values)
        known = ["t", *self.states, *self.others, *self.params]
        raise UnknownNameError(f"The section has no quantity {name!r}. {alternatives(name, known)}")

    def to_pandas(self, *names: Keys) -> DataFrame:
        """A data frame with a row for each point. It needs pandas.

        An ensemble's table starts with `run` and the parameters that vary.

        Args:
            *names: The quantities that follow `t`, by default the states.
        """
        chosen = [key_name(name) for group in names for name in listed(group)] or self.states
        varied = [name for name, values in self.params.items() if np.ndim(values)]
        runs: dict[str, Any] = {"run": self.run} if varied or self.run.any() else {}
        return data_frame(runs | {name: self[name] for name in (*varied, "t", *chosen)})

    def plot(
        self,
        name: Key,
        x: Key = "t",
        *,
        wrap: Keys = (),
        path: PathLike | None = None,
        ax: Axes | None = None,
        title: str | None = None,
        **style: Any,
    ) -> Figure:
        """Plot a dot for each point, and return the Matplotlib figure.

        Args:
            name: The vertical quantity.
            x: The horizontal quantity or parameter.
            wrap: Angles to bring into (-pi, pi].
            path: A file to save, in any Matplotlib format.
            ax: Your own Axes.
            title: The title, by default the names of the model and the event.
            **style: Keywords for Matplotlib's `plot`.
        """
        from modelgen.view.figure import figure_path, finished
        from modelgen.view.plots.scatter import dots, label_axes

        target, labels = figure_path(path, self.model), (key_name(x), key_name(name))
        values = {label: self[label] for label in labels}
        for angle in map(key_name, listed(wrap)):
            values[angle] = np.pi - (np.pi - self[angle]) % (2 * np.pi)
        title = f"{self.model} at {self.name}" if title is None and ax is None else title
        axes = dots(values[labels[0]], values[labels[1]], ax, target is None, style)
        label_axes(axes, *labels, self.units)
        return finished(axes, target, title)

    def _other(self, name: str) -> Array:
        if name not in self._replayed:
            if self._replay is None:
                raise ModelError(
                    f"{name!r} is found by running the model again, which a saved or pickled run "
                    "cannot do. Use the states, or simulate again."
                )
            self._replayed[name] = self._replay(name) if len(self) else np.empty(0)
        return self._replayed[name]


def section_of(result: Result, name: Any, after: Any) -> Section:
    log = result.events
    source = look_up(name, {each: i for i, each in enumerate(log.sources)}, "event or contact")
    kept = (log.source == source) & np.isin(log.kind_code, _OCCURRENCES) & later(log.t, after)
    backwards = any(len(times) and times[-1] < times[0] for times in (result.t, log.t))
    t, resample = log.t[kept], result.resample
    return Section(
        name=log.sources[source],
        t=t,
        y=log.after[:, kept],
        states=result.states,
        run=np.zeros(len(t), np.intp),
        model=result.model,
        params=constant(result.params, list(result.reset_params)),
        others=tuple(key for key in result.keys() if key != "t" and key not in result.states),  # noqa: SIM118
        units=result.units,
        _replay=resample and partial(just_after, resample, t, backwards),
    )


def constant(params: dict[str, Any], reset: Sequence[str]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name not in reset}


def later(t: Array, after: Any) -> NDArray[np.bool_]:
    if after is not None and not (isinstance(after, Real) and not np.isnan(float(after))):
        raise ModelError(f"after must be a time, not {after!r:.80}.")
    return t > (-np.inf if after is None else float(after))


def just_after(resample: Callable[[Array], Result], t: Array, backwards: bool, name: str) -> Array:
    """A logged time is rounded, perhaps to before its event. The next number is surely after it,
    unless the run ends there."""
    sign = -1 if backwards else 1
    beyond = np.nextafter(sign * t, np.inf)
    times = np.unique([sign * t, beyond])
    again = even_if_failed(resample, sign * times)  # a failure recurs, after the same points
    return again[name].take(np.searchsorted(times, beyond), mode="clip")
