"""Runs that an executor never does are done here, with a warning."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pytest import approx

import modelgen as mg
from tests.small_models import oscillator

STIFFNESS = np.linspace(0, 2, 20)


def assert_done_here(executor):
    with pytest.warns(mg.ModelgenWarning, match="lost 20 runs"):
        runs = oscillator().ensemble(1, params={"k": STIFFNESS}, executor=executor)
    assert runs.y_final[:, 0] == approx(np.cos(np.sqrt(STIFFNESS)))


def test_a_pool_that_cancels_its_queue():
    class Cancelling(ThreadPoolExecutor):
        def submit(self, *args, **kwargs):
            future = super().submit(*args, **kwargs)
            self.shutdown(wait=False, cancel_futures=True)
            return future

    pool, free = Cancelling(1), threading.Event()
    ThreadPoolExecutor.submit(pool, free.wait)  # other work keeps the runs in the queue
    try:
        assert_done_here(pool)
    finally:
        free.set()


@pytest.mark.slow
def test_a_dask_client_that_closes_while_they_wait_or_is_closed_already():
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=0, processes=False, **local) as cluster:
        client = Client(cluster)
        oscillator()
        closer = threading.Timer(0.3, client.close)
        closer.start()
        assert_done_here(client)
        closer.join()
        assert_done_here(client)
