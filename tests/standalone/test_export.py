"""Exported C builds without a warning and gives our own impacts."""

import subprocess

import pytest
import sympy as sp
from pytest import approx

import modelgen as mg
from modelgen.api import export
from modelgen.runtime.enums import Status, status_text
from tests.small_models import MODELS, kinetic, t, x, y, z

AWKWARD = mg.Lagrangian(
    kinetic(x, y) - sp.Symbol('g"*/') * y,
    [x, y],
    forces={x: mg.Table([0, 3, 10], [0, 1, -1])(t) - sp.sign(x.diff(t)) / 10},
    constraints=[x - y],
    contacts=[-y - 1, mg.Contact(3 - y, name='%s "??/" θ\\')],
    events=[mg.Event(t - 2, reset={"x_dot": 4})],
    params={sp.Symbol('g"*/'): 1},
    name="a */ b",
)


@pytest.mark.parametrize(
    "model", [mg.load(MODELS / "jack_box.py"), AWKWARD], ids=["jack", "awkward"]
)
@pytest.mark.slow
def test_the_example_prints_our_events(model, tmp_path):
    export(model, tmp_path)
    subprocess.run(["make", "-s", "-j2", "CFLAGS=-Wall -Wextra -Werror"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "example"], encoding="utf-8")
    times, kinds, names = zip(*(line.split(" ", 2) for line in printed.splitlines()), strict=True)
    events = mg.build(model).simulate(10).events
    assert list(map(float, times)) == approx(events.t, abs=1e-11) and len(times) > 2
    assert (kinds, names) == (tuple(events.kind), tuple(events.name))


SAMPLER = r"""
#include <limits.h>
#include <stdio.h>

#include "system.h"

int main(void) {
    mg_options zeroed = {0}, defaults = mg_default_options();
    const mg_options *choices[] = {&zeroed, &defaults, NULL};
    mg_run *run = mg_create_system();
    const double initial[MG_STATES] = {0, 0, 0, 3};
    double t[2] = {0.5}, y[2][MG_STATES];
    double outputs[2][MG_OUTPUT_COUNT], forces[2][MG_FORCE_COUNT] = {{0}};
    for (int i = 0; i < 3; i++) {
        mg_start(run, 0, initial, mg_default_params, choices[i]);
        mg_report_of(run)->samples =
            (mg_samples){.wanted = 1, .t = t, .y = *y, .outputs = *outputs, .forces = *forces};
        puts(mg_status_text(mg_advance(run, 0.5, LONG_MAX)));
    }
    for (int i = 0; mg_output_names[i]; i++)
        printf("%s=%.12g\n", mg_output_names[i], outputs[0][i]);
    for (int i = 0; mg_force_names[i]; i++)
        printf("%s=%.12g\n", mg_force_names[i], forces[0][i]);
    for (mg_method method = MG_IMPLICIT; method <= MG_MOREAU; method++) {
        mg_start(run, 0, initial, mg_default_params, &(mg_options){.method = method, .step = 0.01});
        mg_advance(run, 1, LONG_MAX);
        printf("x by %d=%.12g\n", method, mg_report_of(run)->y[0]);
    }
    const mg_method narrow_then_wide[] = {MG_MOREAU, MG_TAYLOR}; /* in their step logs */
    for (int i = 0; i < 2; i++) {
        const mg_options kept = {
            .method = narrow_then_wide[i], .step = 1e-3, .max_step = 1e-3, .keep_steps = 1};
        mg_start(run, 0, initial, mg_default_params, &kept);
        mg_advance(run, 1, LONG_MAX);
    }
    const mg_log *steps = &mg_report_of(run)->step_log;
    const double *step = steps->rows + steps->count / 2 * steps->width;
    printf("logged x, less 3 t - t^2=%.12g\n", step[2] - step[0] * (3 - step[0]));
    puts(mg_status_text(MG_SINGULAR_MASS));
    puts(mg_status_text((mg_status)1000));
    mg_destroy(run);
}
"""


@pytest.mark.slow
def test_a_program_needs_no_options_and_finds_its_samples_by_name(tmp_path, monkeypatch):
    """A block slides at 3 on a floor with g = 10 and friction 0.2, beside one that hangs."""
    floor = mg.Contact(y, restitution=0, friction=0.2, slip=x.diff(t), name="floor")
    model = mg.Lagrangian(
        kinetic(x, y, z) - 10 * y - 4 * z,
        [x, y, z],
        constraints={"rope": z},
        contacts=[floor],
        outputs={"twice": 2 * x},
    )
    export(model, tmp_path)
    (tmp_path / "example.c").write_text(SAMPLER)
    for name in ("ARCH", "TARGET"):  # as other build systems leave them
        monkeypatch.setenv(name, "x86_64")
    subprocess.run(["make", "-s", "-j2", "OPTIMISE=-O0"], cwd=tmp_path, check=True)
    lines = subprocess.check_output([tmp_path / "example"], text=True, timeout=60).splitlines()
    assert lines[:3] == ["The call succeeded."] * 3
    assert lines[-2:] == ["The mass matrix is singular.", "The status is unknown."]
    values = {line.split("=")[0]: float(line.split("=")[1]) for line in lines[3:-2]}
    expected = {"energy": 2, "twice": 2.5, "rope": 4, "floor": 10, "floor friction": -2}
    expected |= {"x by 2": 2, "x by 3": 2, "logged x, less 3 t - t^2": 0}
    assert values == approx(expected, abs=1e-9)


def test_every_status_has_a_text_of_its_own():
    texts = {status_text(status) for status in Status}
    assert len(texts) == len(Status) and all(text.endswith(".") for text in texts)
