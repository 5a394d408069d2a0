"""Many runs: on threads, processes and a Dask cluster."""

import multiprocessing
import os
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from pytest import approx

import modelgen as mg
from tests.small_models import ball, built, ode, oscillator, x

DROPS = np.linspace(0.2, 0.9, 300)


@pytest.mark.sanitize
@pytest.mark.parametrize("count", [3, 203])
def test_each_run_has_its_own_start_and_parameters(count):
    k, start = np.linspace(1, 9, count), np.linspace(-1, 2, count)
    runs = oscillator().ensemble(2, params={"k": k, "force": 0}, initial={"x": start}, dt=0.5)
    assert runs.y.shape == (count, 2, 5) and runs.success.all()
    assert runs["x"] == approx(start[:, None] * np.cos(np.sqrt(k)[:, None] * runs.t), abs=1e-9)
    assert runs["energy"] == approx(np.outer(k * start**2 / 2, np.ones(5)), abs=1e-8)
    assert runs.y_final == approx(runs.y[:, :, -1]) and runs.t_final == approx(2)


def test_a_smooth_models_variants_compile():
    """If they did not, the slower engine would stand in for them, with the same answers."""
    compiled = built("two_bar")._backend
    assert compiled.lanes is not None and compiled.dual_lanes is not None


@pytest.mark.parametrize(("name", "changed"), [("jack_box", "e"), ("two_bar", "m_1")])
def test_results_are_the_same_for_any_number_of_workers_and_in_a_replay(name, changed):
    system, params = built(name), {changed: DROPS}
    one, three = (system.ensemble(20, params=params, workers=n) for n in (1, 3))
    assert np.array_equal(one.y_final, three.y_final)
    assert np.array_equal(one.run(-7).y[:, -1], one.y_final[-7])
    assert len(one.run(5).events) == one.event_count[5]


@pytest.mark.sanitize
def test_a_failed_run_spoils_no_other():
    runs = ball().ensemble(
        9, initial=[[1, 0], [-1, 0], [4, 0]], params={"e": 0.5}, until="rest", dt=1
    )
    assert list(runs.success) == [True, False, True] and "inside its wall" in runs.message[1]
    assert list(runs.stopped_by) == ["rest", None, "rest"]
    assert runs.t_final == approx([3, 0, 6], abs=1e-3)
    assert np.isnan(runs["twice"][0, 4:]).all() and np.isnan(runs.y[1]).all()
    assert runs["twice"][2, :3] == approx([8, 6, 0])


@pytest.mark.sanitize
def test_runs_that_blow_up_end_at_their_own_times():
    start = np.linspace(0.1, 2, 200)
    runs = ode({x: x**2}).ensemble(2, initial={x: start})
    assert (runs.success == (start < 0.5)).all()
    assert runs.t_final == approx(np.minimum(2, 1 / start), abs=1e-6)
    assert not runs.run(-1).success


def test_arrays_of_two_lengths_and_missing_samples_are_named():
    with pytest.raises(mg.ModelError, match="'y' has 2, 'e' has 3"):
        ball().ensemble(1, initial={"y": [1, 2]}, params={"e": [1, 1, 1]})
    with pytest.raises(mg.ModelError, match="dt or t_eval"):
        ball().ensemble(1)["y"]
    with pytest.raises(mg.ModelError, match="Python backend"):
        built("pendulum", "python").ensemble(1)


def test_a_pool_of_processes_gives_the_same_and_a_broken_one_loses_nothing():
    here = ball().ensemble(5, params={"e": DROPS})
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        assert np.array_equal(
            ball().ensemble(5, params={"e": DROPS}, executor=pool).y_final, here.y_final
        )
        pool.submit(os._exit, 1).exception()
        with pytest.warns(mg.ModelgenWarning, match="lost 300 runs"):
            rescued = ball().ensemble(5, params={"e": DROPS}, executor=pool)
    assert np.array_equal(rescued.y_final, here.y_final)


@pytest.mark.filterwarnings("error::modelgen.ModelgenWarning")
@pytest.mark.slow
def test_a_dask_cluster_with_separate_caches_survives_a_killed_worker(tmp_path):
    from distributed import Client, LocalCluster

    def own_cache(folder=str(tmp_path)):
        os.environ["MODELGEN_CACHE"] = f"{folder}/{os.getpid()}"
        return os.getpid()

    def kill_half_way(client, victim):
        while (
            client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) < 10
            or min(done(client)) < 5
        ):
            time.sleep(0.01)
        os.kill(victim, 9)
        killed.set()

    def done(client):
        return client.run(lambda dask_worker: dask_worker.state.executed_count).values()

    jack, killed = built("jack_box"), threading.Event()
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        pids = list(client.run(own_cache).values())
        threading.Thread(target=kill_half_way, args=(client, pids[0]), daemon=True).start()
        runs = jack.ensemble(100, params={"lift": 200 + DROPS}, executor=client)
        assert killed.is_set()
    assert np.array_equal(runs.y_final, jack.ensemble(100, params={"lift": 200 + DROPS}).y_final)
    assert [len(list(tmp_path.glob(f"{pid}/*/model_*"))) for pid in pids] == [1, 1]


def test_one_of_many_smooth_runs_is_made_again_from_its_guess():
    runs = oscillator().ensemble(1, guess={x: np.linspace(2, 3, 200)})
    run = runs.run(0)
    assert run["x"][0] == 2 and run.y[:, -1] == approx(runs.y_final[0])
