"""A few seeds of the soak's relations, and of its families of ties."""

import pytest

from benchmarks.families import FAMILIES
from benchmarks.relations import RELATIONS, soak_relation
from benchmarks.relations.generator import STRUCTURES
from benchmarks.relations.path import EXPORTED
from benchmarks.soak import soak_guarded

# They build quickly: a ridge on a lift, a driven pendulum, a clutch, and a bead at a corner.
QUICK = 1, 3, 6, 19


def seeds(*structures, turns=12):
    return [index + STRUCTURES * turn for index in structures for turn in range(turns)]


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.slow
def test_generated_models_obey(relation):
    assert soak_relation(relation, seeds(*QUICK)) == []


@pytest.mark.slow
def test_the_export_of_a_generated_model_takes_the_same_path():
    assert soak_relation("path", seeds(EXPORTED[0])) == []


@pytest.mark.slow
def test_a_block_glides_over_seams_at_any_size_and_speed():
    assert soak_guarded(FAMILIES["seams"], range(20)).faults == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed",
    [
        1101375,  # a contact that closes with no impact keeps no speed, which would tilt the block
        1104911,  # friction of 1e-8 is not lost in the solver's spring
    ],
)
def test_a_slow_glide_that_needs_its_remedy(seed):
    assert soak_guarded(FAMILIES["seams"], [seed]).faults == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "relation, seed",
    [
        ("nudge", 200638),  # a projection's rounding spills into a driver that stays at zero
        ("nudge", 300320),  # a wall at zero starts to move, at a time that has its rounding
        ("path", 301943),  # a sample's factors must not size the next step's errors
        ("path", 400096),  # nor take the place of those that outlast a clock's tick
        ("balance", 406508),  # a contact that closed with no force must not stick while it slips
        ("balance", 407826),  # an impact on a corner does not stand in for passing it
        ("balance", 413500),  # a gap that has always been zero takes a share of another's error,
        ("balance", 400396),  # also when that is pushed out
        ("nudge", 600167),  # a cuboid that leaves a large tile has no overlap with it
        ("path", 601043),  # two faces that both score zero make no guard without an error
        ("stepping", 401543),  # the last step of a lift's jump leaves boxes in each other
        ("stepping", 722638),  # a block that lands as it reaches a seam does not trip
        ("nudge", 412370),  # a force that is only rounding cuts no step
        ("spelling", 723708),  # a step in a driver drags a body with its kinetic friction
        ("spelling", 724475),  # and pushes it only once it has reached it
        ("bystander", 800769),  # and rounding in a far contact's impulse is no push
        ("spelling", 722751),  # a reset's time has its rounding, which a driver takes from it
        ("derivative", 722661),  # a first flight from a floor at zero ends within its error
        ("derivative", 724533),  # a contact breaks loose at the time when it began to slip
        ("derivative", 724052),  # a step in a driver reaches a body a little sooner or later
        ("balance", 1002503),  # an edge's axis that a cuboid glides along must not overlap
        ("units", 1021110),  # a body that always rests at zero takes its errors from rounding
        ("units", 1021974),  # also once that rounding has moved it
        ("units", 1601259),  # a driven speed's acceleration is no scale for a contact's force
        ("balance", 2309639),  # a gap with no size is not watched for others' redundancy
        ("path", 2407906),  # a body that lands as its island takes a bridge still rebounds
        ("path", 2403609),  # a restart's leftover speeds take the rounding of the first solve
        ("path", 2301205),  # a driver that starts from zero has the rounding of its terms
        ("nudge", 418802),  # a force's rounding reaches speeds on which it does not act
        ("path", 1502968),  # a restart's slip of mere rounding does not turn round for ever
        ("bystander", 1513678),  # a corner passes a seam within a driver's step
        ("bystander", 1519534),  # and a heavy driver hides no bend of that step's path
        ("bystander", 2703731),  # a bridge ends with the last of its contacts to part
        ("units", 2722754),  # a moment of inertia is no measure of a driven floor's mass
        ("derivative", 2721982),  # a polygon's switches turn together, whatever their tangents
    ],
)
def test_a_case_that_needs_its_remedy(relation, seed):
    assert soak_relation(relation, [seed]) == []


@pytest.mark.slow
def test_capturing_two_hops_side_by_side_does_not_stop_a_bodys_turning():
    """Only the jumps are judged. This cuboid also rocks on the margin by which a tile is grown."""
    faults = soak_relation("balance", [601343])
    assert [text for _, text in faults if not text.startswith("forces out of balance")] == []
