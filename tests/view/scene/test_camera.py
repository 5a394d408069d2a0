import numpy as np

from modelgen.view.scene.camera import aim
from modelgen.view.scene.shapes import Shape

t = np.linspace(0, 10, 251)


def shape(kind, *points):
    """Points are complex, and constant or over time."""
    z = np.stack([point + 0j * t for point in points], axis=1)
    along = np.tile([1.0, 0.0], (len(t), 1)) if kind == "ground" else None
    return Shape(kind, np.stack([z.real, z.imag], axis=2), along)


def in_view(camera, item):
    return (np.abs(camera.pixels(item.points)) < np.divide([camera.width, camera.height], 2)).all()


def test_a_falling_system_stays_large_and_in_view():
    fall = t - 4.905j * t**2
    ends = [shape("particle", fall), shape("particle", fall + np.exp(3j * t))]
    camera = aim(ends, 400, None)
    assert camera.scale > 250 and all(in_view(camera, end) for end in ends)
    still = aim(ends, 400, False)
    assert not np.ptp(still.centre, axis=0).any() and all(in_view(still, end) for end in ends)


def test_the_camera_keeps_still_for_a_pendulum_and_for_a_lone_particle():
    for item in (shape("rod", 0, np.exp(1j * t)), shape("particle", t**2), shape("particle", 5)):
        camera = aim([item], 400, None)
        assert not np.ptp(camera.centre, axis=0).any() and in_view(camera, item)


def test_a_ball_that_bounces_away_is_followed_only_sideways():
    ball = shape("particle", 10 * t + 1j * np.abs(np.sin(t)))
    camera = aim([shape("ground", 0), ball], 400, None)
    assert np.ptp(camera.centre[:, 0]) > 90 and np.ptp(camera.centre[:, 1]) == 0
    assert in_view(camera, ball)
