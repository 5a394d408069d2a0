"""Models that would run but mislead are refused, and common slips get their remedy."""

import pytest
import sympy as sp

import modelgen as mg

t = mg.t
x, y, z = mg.coordinates("x y z")
x_dot, y_dot, z_dot = x.diff(t), y.diff(t), z.diff(t)
r, count = sp.symbols("r count")
distance = sp.sqrt(x**2 + y**2)


def particle(*contacts, **keywords):
    L = (x_dot**2 + y_dot**2 + z_dot**2) / 2 - 10 * y
    keywords = {"initial": {x: 0.3, y: 0.4}, "params": {r: 2, count: 0}} | keywords
    return mg.Lagrangian(L, [x, y, z], contacts=contacts, **keywords)


def refusal_of(model):
    with pytest.raises(mg.ModelError) as error:
        mg.build(model, backend="python")
    return str(error.value)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (sp.Mod(t, 0.3), "never changes sign"),
        (sp.Mod(t, r), "never changes sign"),
        (r * (y - 1) ** 2, "never changes sign"),
        (sp.cos(x) - 2, "never changes sign"),
        (sp.atan2(y, x) - 2 * sp.pi, "never changes sign"),
        (sp.Piecewise((-1, y < 0.2), (1, True)), "only jump"),
        (sp.floor(t) - r, "only jump"),
        (count - 3, "only jump"),
    ],
)
def test_an_event_that_cannot_fire_is_refused(expression, cause):
    assert cause in refusal_of(particle(events=[mg.Event(expression)]))


@pytest.mark.parametrize("gap", [abs(y), y**2, distance, r**2 * sp.Max(y, 0), 1 + sp.cos(x)])
def test_a_gap_that_is_never_negative_is_refused(gap):
    assert "never changes sign" in refusal_of(particle(mg.Contact(gap)))


def test_the_compiler_refuses_traps_too():
    with pytest.raises(mg.ModelError, match="'wall' never changes sign"):
        mg.build(particle(mg.Contact(abs(y), name="wall")))


def test_one_gap_with_two_slips_is_refused():
    contacts = [mg.Contact(y, friction=0.3, slip=slip) for slip in (x_dot, z_dot)]
    assert "slip=(first, second)" in refusal_of(particle(*contacts))


@pytest.mark.parametrize(
    ("gap", "slip", "cause"),
    [
        (r**2 - x**2 - y**2, (x * y_dot - y * x_dot) / r, "scales differ"),
        (y - sp.sin(x) / 2, x_dot, "not along the wall"),
    ],
)
def test_friction_on_a_gap_that_is_no_distance_is_refused(gap, slip, cause):
    assert cause in refusal_of(particle(mg.Contact(gap, friction=0.3, slip=slip)))


def test_sound_models_are_not_refused():
    bowl = mg.Contact(r - distance, friction=0.3, slip=(x * y_dot - y * x_dot) / distance)
    walls = [bowl, mg.Contact(2 - abs(y)), mg.Contact(3 + sp.cos(x)), mg.Contact(distance - r / 9)]
    crossings = [sp.Mod(t, 0.3) - 0.1, sp.sin(t), sp.sign(x) * y, y_dot.diff(t) + 1, t - count]
    assert len(mg.build(particle(*walls, events=crossings), backend="python").contacts) == 4


def test_branches_of_opposite_signs_may_meet_at_zero():
    crossing = mg.Event(sp.Piecewise((x**2, x > 0), (-(x**2), True)))
    run = mg.build(mg.ODE({x: 1}, events=[crossing], initial={x: -1})).simulate(2)
    assert run.events.t == pytest.approx([1], abs=1e-4)


@pytest.mark.parametrize("slips", [(x_dot + z_dot, x_dot - z_dot), (x_dot / 3, z_dot / 3)])
def test_tracks_or_wheels_may_share_a_gap(slips):
    model = particle(*(mg.Contact(y, friction=0.3, slip=slip) for slip in slips))
    assert len(mg.build(model, backend="python").contacts) == 2


def test_a_polygon_in_symbols_is_judged_by_its_values():
    w, c = sp.symbols("w c")
    room = mg.Body(mg.Frame(), shape=mg.Polygon([(0, 0), (w, 0), (w - c, 1), (c, 1)]))
    ball = mg.Particle((x, y), 1)
    keywords = {"params": {w: 4, c: 1}, "initial": {x: 2, y: 0.5, y_dot: 1}}
    L = mg.lagrangian_of([ball])
    system = mg.build(mg.Lagrangian(L, [x, y], contacts=mg.inside(ball, room), **keywords))
    assert system.simulate(2).events.t == pytest.approx([0.5, 1.5])
    with pytest.raises(mg.ModelError, match="not convex"):
        system.simulate(1, params={c: 3})


def test_a_scalar_inertia_that_tilts_is_refused():
    world = mg.Frame("world")
    with pytest.raises(mg.ModelError, match="'rod' .* three moments"):
        mg.lagrangian_of([mg.Body(world.child("rod", angle=x, axis="x"), mass=1, inertia=1)])
    on_a_slope = world.child("slope", angle=0.3, axis="x").child("wheel", angle=x)
    assert mg.lagrangian_of([mg.Body(on_a_slope, inertia=2)]) == x_dot**2


@pytest.mark.parametrize("backend", ["c", "python"])
def test_a_bare_gap_is_not_advised_the_side_that_it_has(backend):
    system = mg.build(particle(y - 1), backend=backend)
    with pytest.raises(mg.ModelError, match="the model's own start"):
        system.simulate(1, initial={y: 3})


def test_a_coordinate_left_out_is_told_to_join_q():
    with pytest.raises(mg.ModelError, match=r"'y\(t\)'.*add a coordinate to q"):
        mg.Lagrangian((x_dot**2 + y_dot**2) / 2 - 10 * y, [x])


@pytest.mark.parametrize("inequality", [y >= r, r < y])
def test_an_inequality_as_a_gap_is_told_what_to_write(inequality):
    with pytest.raises(mg.ModelError, match=r"Write -r \+ y\(t\),"):
        mg.Contact(inequality)


def test_a_model_asked_to_run_says_to_build_it():
    with pytest.raises(AttributeError, match=r"mg\.build"):
        particle().simulate(1)
