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
    """One run, as `simulate` returns it. It pickles.

    `run[name]` gives a quantity at each sample. That is `t`, a state, a derivative such as
    `x_ddot`, an output, a force, a parameter that an event resets, or `energy`. The SymPy object
    works too, and so does any SymPy expression in those and the parameters, with no rebuild. An
    unknown name raises an error that is both a `ModelError` and a `KeyError`.

    Attributes:
        t: The samples' times.
        y: The states, as (states, times). A sample at an event shows the state after it.
        states: The names of the rows of `y`.
        model: The model's name.
        description: The model's description.
        params: The parameters' values at the start, by name.
        units: The model's units, by name.
        events: The `EventLog` of impacts, changes of contact and your own events.
        derivatives: The derivatives that are not states themselves, by name.
        outputs: The model's outputs, by name.
        energy: The energy at each sample, as `System.energy` gives it, or None.
        constraint_forces: The multipliers, as (rows, times). Constraints come before drivers.
        constraint_names: The name of each of those rows, or None where it has none.
        contacts: The contacts' names.
        contact_forces: The normal forces, as (contacts, times).
        friction_forces: The friction, likewise. It is signed for a slip of one component, and
            otherwise a magnitude.
        success: Whether the run ended without failure.
        message: How it ended.
        stopped_by: A terminal event's name, "rest", or None.
        sol: With `dense_output=True`, a function that gives the state at any time or times.
        stats: A dict with `steps`, `events` and `seconds`, at least. `implicit_steps` counts the
            steps of the stiff method. `bridges` counts the short fixed steps that a pile needed.
    """

    t: Array
    y: Array
    states: tuple[str, ...]
    coordinates: int  # how many of the states are positions
    model: str
    params: dict[str, float]
    events: EventLog
    derivatives: dict[str, Array]
    outputs: dict[str, Array]
    reset_params: dict[str, Array]  # those that events reset, and held inputs
    energy: Array | None
    constraint_forces: Array
    constraint_names: tuple[str | None, ...]
    contact_forces: Array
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
    units: dict[str, str] = field(default_factory=dict)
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
        """The derivative of a quantity, at each sample, by a parameter or a start value.

        At a terminal event, the last sample's derivative includes the shift of that event, and
        `sensitivity("t", name)[-1]` is that shift. It is NaN at a rest that no event began. Where a
        run rests on a switch, the derivative is the mean of the two sides'. Under constraints, a
        change in a start value is projected onto them.

        Args:
            state: The quantity, such as a state, an output, a force or `energy`.
            name: One of the names that `simulate` was given as `sensitivities`.
        """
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
        """The state just after each occurrence of an event, as a `Section`.

        Args:
            name: The event, or a contact for its impacts.
            after: Leave out the points up to this time.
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
        """Plot quantities in panels, and return the Matplotlib figure.

        By default it draws positions, velocities and energy, with a panel for each unit. With no
        units, lengths and angles are told by how they move the scene's bodies, or by names such as
        `x_b` and `theta`. The rest are parted where their sizes differ widely. Two or three bodies
        with several coordinates each get their own panels. An `ODE` of up to six states gets a
        panel for each, except that those of one unit share.

        Energy that holds to a millionth is drawn level, with its spread in words. A curve that lies
        on another is dashed. A length against a length has equal scales, unless `ax` shares an
        axis. Names such as `theta_b_dot` and `q2` are typeset, and a line's `get_label()` is the
        plain name.

        Args:
            *chosen: A panel each. One is a name, a SymPy expression, a `{label: array}` dict, or a
                list of those.
            x: The horizontal quantity. `plot("x_dot", x="x")` is a phase plane.
            path: A file to save, in any Matplotlib format. The figure then stays out of pyplot, so
                a loop of plots needs no `close`.
            ax: Your own Axes, one for each panel or one for all. The default panels are then
                positions, velocities, other states and energy.
            degrees: True shows `x` in degrees. A list of names shows those in degrees, on either
                axis, and rates in degrees per unit of time. Any unit but an angle's is an error.
            quantities: More panels, as a list.
            impacts: Mark impacts and events. Over 100 become ticks, at most 2,000 of them. Against
                a state they are dots, and against an output they are not marked.
            title: The title, by default the model's name.
            **style: Keywords for Matplotlib's lines, such as `color` and `label`. With `marker`,
                the samples themselves are drawn.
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
        """Make a film of the model's scene.

        A run that needs more than `max_frames` is sped up to fit, or cut short if you gave `speed`.
        One under 0.25 s is slowed to 4 s. Each case gives a warning. Where impacts
        share a frame, the hardest is shown.

        Args:
            path: An `.html`, `.gif` or `.mp4` file to write. An MP4 needs `ffmpeg` on the path,
                with H.264, VP9 or AV1.
            t_span: The part to show, as an end time or `(start, end)`.
            speed: The run's seconds in each second of play. The default is real time.
            fps: Frames a second, up to 240, or 50 in a GIF. The default is 50 for a web page, 25
                for a GIF and 30 for an MP4.
            size: The scene's long side in pixels, from 64 to 2,048.
            follow: True makes the camera follow the system, and False shows the whole motion. By
                default it follows along an axis where the system travels far for its size.
            max_frames: Up to 100,000. The default is 3,001 for a web page, 751 for a GIF and 3,601
                for an MP4. Those play for 60, 30 and 120 s.
            plot: Up to 8 graphs that grow beside the scene, each a name or a list of names.
            view: `(elevation, azimuth)` in degrees, for a 3-D view.

        Returns:
            The film, which plays in a notebook. It has `times`, `fps`, `speed`, `to_html()`,
            `save(path)`, and `frame(i)` for a Pillow image.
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
        """Draw the model's scene at one time, and return the Matplotlib figure.

        A flat scene is in the world's coordinates, so you can annotate it.

        Args:
            t: The time, by default the start.
            path: A file to save, in any Matplotlib format.
            ax: Your own Axes. Several calls with the same one overlay their instants.
            view: `(elevation, azimuth)` in degrees, for a 3-D view.
            title: Replaces the model's name and the time. "" leaves none.
        """
        from modelgen.view.scene.still import draw

        return draw(self, t, path, ax, view, title)

    def save(self, path: PathLike) -> None:
        """Write the run to a file.

        A CSV is UTF-8, with a byte-order mark only if a name is not ASCII. A name that starts with
        `=`, `+`, `-` or `@` gets a leading `'`, so that a spreadsheet keeps it as text.

        Args:
            path: An `.npz` gets the whole run, with `sol` unless the Python backend made it. A
                `.csv` gets a header row, then `t`, the states and the outputs at full precision.
        """
        path = output_path(path, (".npz", ".csv"), self.model)
        if path.suffix.lower() == ".npz":
            archive.write_npz(path, self.__getstate__() | {"events": vars(self.events)})
        else:
            write_csv(path, self._columns())

    @classmethod
    def load(cls, path: PathLike) -> Result:
        """Read a saved run. A damaged file, or one of a newer format, raises `ModelError`.

        Args:
            path: An `.npz` file that `save` wrote.
        """
        saved = archive.read_npz(as_path(path))
        run = object.__new__(cls)
        run.__setstate__(saved | {"events": EventLog(**saved["events"], states=saved["states"])})
        return run

    def to_pandas(self, *names: Keys) -> DataFrame:
        """A data frame with `t` first, and a row for each sample. It needs pandas.

        Args:
            *names: Its quantities or SymPy expressions, by default the states and the outputs.
        """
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
        is_steady = name in self.params and name not in self.reset_params
        return is_steady or name in self.derived_params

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
