"""A stored run takes room for its motion, and for the forces that are not zero."""

import mmap
import pickle
import sys
import tracemalloc
from pathlib import Path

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


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="It reads Linux's account of memory.")
def test_a_few_loaded_contacts_among_many_take_little_memory(tmp_path):
    world, discs, q, initial = mg.Frame("world"), [], [], {}
    for i in range(70):
        y = mg.coordinates(f"y{i}")
        discs.append(mg.Body(world.child(f"d{i}", y=y), 1, shape=mg.Circle(0.5)))
        q, initial = [*q, y], initial | {y: i}
    model = mg.Lagrangian(
        mg.lagrangian_of(discs, (0, -1)),
        q,
        contacts=[mg.Contact(q[0]), mg.between(discs)],
        events=[mg.Event(mg.t - 0.9, terminal=True)],
        initial=initial,
    )
    system = mg.build(model)
    system.simulate(1, t_eval=[]).save(tmp_path / "stack.npz")
    before = resident_bytes()
    run = system.simulate(1, dt=1e-4)
    dense = run.contact_forces.nbytes
    assert resident_bytes() - before < dense / 2
    run.save(tmp_path / "stack.npz")
    before = resident_bytes()
    forces = mg.Result.load(tmp_path / "stack.npz").contact_forces
    assert resident_bytes() - before < dense / 2
    assert forces[0] == pytest.approx(70) and forces.sum(axis=0) == pytest.approx(35 * 71)
