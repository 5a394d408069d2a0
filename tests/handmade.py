"""Runs written down from closed forms, for testing what is done with a run."""

import dataclasses

import numpy as np

from modelgen.result import EventLog, PiecewisePolynomial, Result


def ball_state(t):
    """A ball dropped from 1 under gravity 2 on an elastic floor: it hits at 1, 3, 5, ..."""
    since_top = (np.asarray(t, dtype=float) + 1) % 2 - 1
    return np.array([1 - since_top**2, -2 * since_top])


def ball_run(end=4.0, samples=41, *, times=None, **changes):
    """That ball's run, with every field filled."""
    t = np.linspace(0, end, samples) if times is None else times
    y, hits = ball_state(t), np.arange(1.0, end, 2)
    ones = np.ones(len(hits))
    zero, height = [0.0, None], [1.0, 0]
    run = Result(
        t=t,
        y=y,
        states=("y", "y_dot"),
        coordinates=1,
        model="ball",
        params={"g": 2.0, "e": 1.0},
        events=EventLog(
            t=hits,
            source=np.zeros(len(hits), np.int32),
            kind_code=np.zeros(len(hits), np.int8),
            impulse=4 * ones,
            friction_impulse=0 * ones,
            before=np.outer([0, -2], ones),
            after=np.outer([0, 2], ones),
            sources=("floor",),
            states=("y", "y_dot"),
        ),
        derivatives={"y_ddot": np.full(len(t), -2.0)},
        outputs={"third": y[0] / 3},
        reset_params={},
        energy=y[1] ** 2 / 2 + 2 * y[0],
        constraint_forces=np.array([t, -t]),
        constraint_names=("guide", None),
        contact_forces=np.zeros((1, len(t))),
        friction_forces=np.zeros((1, len(t))),
        contacts=("floor",),
        scene=[
            {"kind": "ground", "points": [[zero, zero]], "angle": zero},
            {"kind": "particle", "points": [[zero, height]]},
        ],
        scene_values=y[:1],
        stats={"steps": np.int64(3), "events": len(hits), "seconds": 0.25},
        sol=PiecewisePolynomial(
            [0, 1, 3],
            [1, 1, 1],
            [[[1, 0], [0, -2], [-1, 0]], [[0, 2], [2, -2], [-1, 0]], [[0, 2], [2, -2], [-1, 0]]],
        ),
        sensitivities={"g": {"y": -(t**2) / 2, "y_dot": -t}},  # true until the first hit
        resample=lambda times: ball_run(end, times=times),
    )
    return dataclasses.replace(run, **changes)


def assert_same_run(a, b):
    """Every field but `resample` is equal, in value and in type."""
    for field in dataclasses.fields(Result):
        first, second = getattr(a, field.name), getattr(b, field.name)
        if dataclasses.is_dataclass(first):
            first, second = vars(first), vars(second)
        if field.name != "resample":
            assert type(first) is type(second), field.name
            np.testing.assert_equal(first, second, err_msg=field.name)
