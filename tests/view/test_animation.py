import numpy as np
import pytest
from pytest import approx

import modelgen as mg
from tests.handmade import ball_run

pytestmark = pytest.mark.filterwarnings("error")


def test_a_frame_falls_on_each_impact_and_the_rest_are_even():
    times = ball_run(4.1).animate(fps=7).times
    even = np.linspace(0, 4.1, 30)
    assert times[times != even].tolist() == [1, 3]
    assert np.abs(times - even).max() <= 0.5 / 7


def test_without_a_replay_frames_are_the_nearest_samples():
    times = ball_run(0.9, 4, resample=None).animate(fps=10).times
    assert times == approx([0, 0, 0.3, 0.3, 0.3, 0.6, 0.6, 0.6, 0.9, 0.9])


def test_a_backward_run_plays_backwards():
    run = ball_run(-0.8, 9, resample=None)
    assert run.animate(fps=5).times == approx([0, -0.2, -0.4, -0.6, -0.8])
    assert run.animate(fps=5, t_span=(-9, -0.4)).times == approx([-0.4, -0.6, -0.8])


def test_a_failed_run_plays_up_to_its_failure():
    def fail(times):
        raise mg.SimulationError("stuck", ball_run(0.5, times=times))

    assert ball_run(0.5, 2, resample=fail).animate(fps=8).times == approx(np.arange(5) / 8)


def test_a_long_run_is_sped_up_and_says_so():
    with pytest.warns(mg.ModelgenWarning, match="sped up 1e.03 times") as said:
        animation = ball_run(60_000).animate()
    assert said[0].filename == __file__
    assert len(animation.times) == 3001 and animation.times[-1] == 60_000
    assert len(animation.to_html()) < 400_000


def test_at_a_given_speed_a_long_run_is_cut_and_says_so():
    with pytest.warns(mg.ModelgenWarning, match="cut off at t = 20"):
        assert ball_run(100).animate(speed=2, fps=10, max_frames=101).times[-1] == 20


def test_a_run_too_brief_to_see_is_slowed_down_and_says_so():
    with pytest.warns(mg.ModelgenWarning, match="slowed down 400 times"):
        assert len(ball_run(0.01).animate().times) == 201


def test_a_single_sample_is_a_single_frame():
    assert ball_run(samples=1).animate(size=100).frame(-1).size == (50, 100)


@pytest.mark.parametrize(
    ("changes", "arguments", "said"),
    [
        ({"scene": []}, {}, r"no scene.*\n.*scene=\[mg.Rod"),
        ({"scene": [{"kind": "teapot"}]}, {}, "cannot draw"),
        ({"samples": 0}, {}, "no samples"),
        ({"resample": None, "scene_values": np.full((1, 41), np.nan)}, {}, "not finite at t = 0"),
        ({}, {"path": "ball.avi"}, r"\.gif, \.mp4, \.html or \.htm"),
        ({}, {"fps": 0}, "fps must be"),
        ({}, {"speed": float("nan")}, "speed must be"),
        ({}, {"size": 10**6}, "size must be"),
        ({}, {"max_frames": 10**9}, "max_frames must be"),
        ({}, {"t_span": (5, 6)}, "from 0 to 4"),
        ({}, {"t_span": (1, 2, 3)}, "t_span must be"),
    ],
)
def test_what_cannot_be_animated_is_named(changes, arguments, said):
    with pytest.raises(mg.ModelError, match=said):
        ball_run(**changes).animate(**arguments)
