"""A stored run takes room for its motion, and for the forces that are not zero."""

import pickle
import tracemalloc

import numpy as np
import pytest

import modelgen as mg


@pytest.mark.slow
def test_a_stored_gas_is_about_as_large_as_its_motion(tmp_path):
    world, discs, q, initial = mg.Frame("world"), [], [], {}
    for i in range(100):
        x, y = mg.coordinates(f"x{i} y{i}")
        discs.append(mg.Body(world.child(f"d{i}", x=x, y=y), 1, shape=mg.Circle(0.25)))
        q += [x, y]
        initial |= {x: i % 10, y: i // 10, f"x{i}_dot": np.sin(i)}
    model = mg.Lagrangian(mg.lagrangian_of(discs), q, contacts=mg.between(discs), initial=initial)
    run = mg.build(model).simulate(1)
    room = 5 * run.y.nbytes
    run.save(tmp_path / "gas.npz")
    assert (tmp_path / "gas.npz").stat().st_size < room and len(pickle.dumps(run)) < room
    tracemalloc.start()
    loaded = mg.Result.load(tmp_path / "gas.npz")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < room
    assert loaded.contact_forces.shape == loaded.friction_forces.shape == (4950, 1001)
