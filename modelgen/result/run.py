"""What a run gives back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from modelgen.files import PathLike, as_path, output_path
from modelgen.quantities import (
    ContactForces,
    Formula,
    UnknownNameError,
    alternatives,
    is_expression,
    key_name,
    label_of,
    listed,
    look_up,
)
from modelgen.result import archive, forces
from modelgen.result.deferred import defer_rest, deferrable
from modelgen.result.events import EventLog
from modelgen.result.section import Section, section_of
from modelgen.tables.notebook import data_frame
from modelgen.tables.writing import write_csv
from modelgen.typing import Array, Groups, Key, Keys, TimeSpan

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from modelgen.view.animation import Animation


@deferrable
@dataclass(eq=False, repr=False)
class Result:
    """One run: its samples, its events, and how it ended."""

    t: Array
    y: Array  # (states, times)
    states: tuple[str, ...]
    coordinates: int  # how many of the states are positions; as many velocities follow
    model: str
    params: dict[str, float]  # as the run started
    events: EventLog
    derivatives: dict[str, Array]  # those that are not states themselves, such as x_ddot
    outputs: dict[str, Array]
    reset_params: dict[str, Array]  # those that events reset
    energy: Array | None
    constraint_forces: Array  # (rows, times)
    constraint_names: tuple[str | None, ...]  # for each row
    contact_forces: Array  # (contacts, times)
    friction_forces: Array
    contacts: tuple[str, ...]
    scene: list[dict[str, Any]]  # what to draw; its numbers are rows of `scene_values`
    scene_values: Array  # (values, times)
    stats: dict[str, Any]
    success: bool = True
    message: str = "The run reached its end time."
    stopped_by: str | None = None
    sol: Callable[[Any], Array] | None = None
    # By a parameter's or start value's name: the derivative of each quantity, by its name.
    sensitivities: Mapping[str, Mapping[str, Array]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)  # by name, as far as the model gives them
    derived_params: dict[str, Array] = field(default_factory=dict)  # for expressions
    named_forces: dict[str, Array] = field(default_factory=dict)  # the drivers' and the joints'
    description: str = ""  # the model's
    # The same run sampled at other times, with `dense_output` if asked. It is never saved.
    resample: Callable[..., Result] | None = None

    def __repr__(self) -> str:
        span = f" from t = {self.t[0]:g} to {self.t[-1]:g}" if len(self.t) else ""
        end = f", stopped by {self.stopped_by!r}" if self.stopped_by else ""
        return (
            f"<Result {self.model!r}: {len(self.t)} samples{span}, "
            f"{len(self.events)} events{end if self.success else ', failed'}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        return forces.packed(state | {"resample": None})

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Format 1 has whole forces, and lacks these dicts. modelgen 0.1's log lacks `states` too.
        own, added = vars(self), ("reset_params", "units", "derived_params", "named_forces")
        own.update({name: {} for name in added} | {"sol": None, "resample": None} | state)
        own.setdefault("description", "")
        if parts := {key: own.pop(key) for key in forces.PACKED if key in own}:
            defer_rest(self, partial(forces.unpacked, parts, (len(self.contacts), len(self.t))))
        self.events.states = self.states

    def __getitem__(self, name: Key) -> Array:
        """A quantity at each sample.

        That is a state, a derivative, an output, a force, a parameter that an event resets,
        `energy` or `t`; or any SymPy expression in those and the parameters.
        """
        if type(name) is str and (found := self._find(name)) is not None:
            return found
        name = name.expression if isinstance(name, Formula) else name
        is_symbol = getattr(name, "is_Symbol", False) is True and not hasattr(name, "is_force")
        if is_expression(name) or (is_symbol and self._is_constant(key_name(name))):
            from modelgen.result.expressions import at_samples

            return at_samples(name, self.t, self._variable)
        find = self._find_force if getattr(name, "is_force", False) else self._find
        if (found := find(name := key_name(name))) is not None:
            return found
        if name in self.params:
            raise UnknownNameError(f"{name!r} is a parameter. Its value is run.params[{name!r}].")
        raise UnknownNameError(
            f"The run has no quantity {name!r}. {alternatives(name, self.keys())}"
        )

    def __contains__(self, name: Any) -> bool:
        try:
            if isinstance(name, Formula) or is_expression(name):
                return self[name] is not None
            return self._find(key_name(name)) is not None
        except UnknownNameError:
            return False

    def keys(self) -> tuple[str, ...]:
        """Every name that `run[name]` takes."""
        sampled = *self.states, *self.derivatives, *self.outputs, *self._force_rows
        own = "t", *sampled, *self.reset_params, *(() if self.energy is None else ("energy",))
        forces = (x for x in (*self.named_forces, *self._contact_forces) if x not in self.params)
        return tuple(dict.fromkeys((*own, *forces)))

    def sensitivity(self, state: Key, name: Key) -> Array:
        """The derivative of a state, at each sample, by a parameter or a start value."""
        if not self.sensitivities:
            raise UnknownNameError(
                f"The run has no sensitivities. Simulate with sensitivities=[{key_name(name)!r}]."
            )
        found = look_up(name, self.sensitivities, "sensitivity by")
        is_left_out = key_name(state) not in found and key_name(state) in self._contact_forces
        if is_left_out and not self[state].any():  # a contact that carries no force
            return np.zeros(len(self.t))
        return look_up(state, found, "sensitivity of")

    def section(self, name: Key, *, after: float | None = None) -> Section:
        """The state just after each occurrence of an event, or impact of a contact.

        `after` leaves out the points up to that time.
        """
        return section_of(self, name, after)

    def plot(
        self,
        *chosen: Groups | Mapping[Any, ArrayLike],
        x: Key = "t",
        path: PathLike | None = None,
        ax: Axes | Iterable[Axes] | None = None,
        degrees: bool | Keys = False,
        quantities: Groups | None = None,
        impacts: bool = True,
        title: str | None = None,
        **style: Any,
    ) -> Figure:
        """Plot a panel for each quantity, or list of them, against `x`.

        With none, they show the states, by unit and by body, and the energy. `degrees` is True for
        `x`, or names the angles. `style` goes to Matplotlib's lines.
        """
        from modelgen.view.plots.of_run import plot_run

        chosen += () if quantities is None else tuple(listed(quantities))
        return plot_run(self, chosen, x, path, ax, degrees, impacts, title, style)

    def animate(
        self,
        path: PathLike | None = None,
        *,
        t_span: TimeSpan | None = None,
        speed: float | None = None,
        fps: float | None = None,
        size: int = 560,
        follow: bool | None = None,
        max_frames: int | None = None,
        plot: Groups = (),
        view: tuple[float, float] | None = None,
    ) -> Animation:
        """Play the model's scene in a notebook, or write it as a `.gif`, `.mp4` or `.html`.

        It plays in real time unless `speed` is given or the run needs over `max_frames`. `size` is
        the scene's long side in pixels. `follow` makes the camera move or keep still. `plot` names
        graphs that grow beside the scene. `view` is (elevation, azimuth) in degrees, for 3-D.
        """
        from modelgen.view.animation import animate

        return animate(self, path, t_span, speed, fps, size, follow, max_frames, plot, view)

    def draw(
        self,
        t: float | None = None,
        *,
        path: PathLike | None = None,
        ax: Axes | None = None,
        view: tuple[float, float] | None = None,
        title: str | None = None,
    ) -> Figure:
        """The model's scene at one time, by default the start, as a Matplotlib figure.

        `view` is (elevation, azimuth) in degrees, for 3-D. `title` replaces the model's name and
        the time, and "" leaves none.
        """
        from modelgen.view.scene.still import draw

        return draw(self, t, path, ax, view, title)

    def save(self, path: PathLike) -> None:
        """Write everything to an `.npz`, or time, states and outputs to a `.csv`."""
        path = output_path(path, (".npz", ".csv"), self.model)
        if path.suffix.lower() == ".npz":
            archive.write_npz(path, self.__getstate__() | {"events": vars(self.events)})
        else:
            write_csv(path, self._columns())

    @classmethod
    def load(cls, path: PathLike) -> Result:
        """The run that `save` wrote to an `.npz`."""
        saved = archive.read_npz(as_path(path))
        run = object.__new__(cls)
        run.__setstate__(saved | {"events": EventLog(**saved["events"], states=saved["states"])})
        return run

    def to_pandas(self, *names: Keys) -> DataFrame:
        """A row per sample: `t`, then the quantities named, or else the states and outputs."""
        chosen = {str(label_of(name)): self[name] for group in names for name in listed(group)}
        return data_frame({"t": self.t} | chosen if chosen else self._columns())

    def _find(self, name: str) -> Array | None:
        if name in self._state_rows:
            return self.y[self._state_rows[name]]
        for group in (self.derivatives, self.outputs, self.reset_params):
            if name in group:
                return group[name]
        found = {"t": self.t, "energy": self.energy}.get(name)
        return self._find_force(name) if found is None and name not in self.params else found

    def _find_force(self, name: str) -> Array | None:
        if name in self._force_rows:
            return self.constraint_forces[self._force_rows[name]]
        if name in self.named_forces or name not in self._contact_forces:
            return self.named_forces.get(name)
        kind, contact = self._contact_forces[name]
        return (self.contact_forces if kind == "normal" else self.friction_forces)[contact]

    def _variable(self, symbol: Any) -> Array | float:
        """In an expression, a parameter stands for its value."""
        if hasattr(symbol, "is_force") or not self._is_constant(name := key_name(symbol)):
            return self[symbol]
        return self.params[name] if name in self.params else self.derived_params[name]

    def _is_constant(self, name: str) -> bool:
        return name in self.derived_params or (
            name in self.params and name not in self.reset_params
        )

    @cached_property
    def _contact_forces(self) -> ContactForces:
        return ContactForces(self.contacts)

    @cached_property
    def _state_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.states)}

    @cached_property
    def _force_rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.constraint_names) if name is not None}

    def _columns(self) -> dict[str, Array]:
        return {"t": self.t, **dict(zip(self.states, self.y, strict=True)), **self.outputs}
