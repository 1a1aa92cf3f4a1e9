"""Real processes, stopped or starved at bad moments."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import numpy as np
import pandas as pd
import pytest

import pipeline
from pipeline.storage.image_cache import FILE_NAME
from tests.helpers import ROOT, fill_eyes, process, wait_until

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return fill_eyes(tmp_path_factory.mktemp("faults") / "photos")


@pytest.fixture(scope="module")
def expected(photos):
    return pipeline.screen(photos)


def assert_same(out, expected):
    found = pd.read_csv(out / "results.csv")
    assert found["path"].tolist() == expected["path"].tolist()
    assert found["score"].tolist() == pytest.approx(
        expected["score"].tolist(), abs=1e-4, nan_ok=True
    )
    assert not list(out.rglob(".partial-*"))


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_screening_resumes_to_the_same_result(tmp_path, photos, expected, stop, code):
    script = """if True:
        import itertools, os, signal, sys
        from pipeline.cli.app import main
        from pipeline.screening.pictures import EyePictures
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background run ignores it
        stop, count, save = int(sys.argv.pop()), itertools.count(), EyePictures.save_disc
        def fatal(*arguments):
            save(*arguments)
            if next(count) == 10:
                os.kill(os.getpid(), stop)
        EyePictures.save_disc = fatal
        main()
    """
    command = [sys.executable, "-c", script, "screen", photos, "--out", tmp_path, str(stop.value)]
    stopped = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "Traceback" not in stopped.stderr
    assert stopped.returncode == code
    assert not (tmp_path / "results.csv").exists()
    if stop == signal.SIGINT:
        with closing(sqlite3.connect(tmp_path / "eyes" / FILE_NAME)) as image_cache:
            assert image_cache.execute(
                "SELECT count(*) FROM rows WHERE task LIKE 'screen%'"
            ).fetchone()[0]
    pipeline.screen(photos, tmp_path)
    assert_same(tmp_path, expected)


def test_a_kill_at_any_write_leaves_nothing_half_believed(eyes, artifacts, tmp_path):
    script = """if True:
        import os, pathlib, sys, pipeline
        left, replace = [int(sys.argv[3])], pathlib.Path.replace
        def fatal(*paths):
            left[0] -= 1
            return replace(*paths) if left[0] else os._exit(9)
        pathlib.Path.replace = fatal
        pipeline.extract(sys.argv[1], "cdr", artifacts=sys.argv[2])
    """
    clean = np.load(
        pipeline.extract(eyes, "cdr", artifacts=tmp_path / "clean") / "features" / "cdr.npz"
    )
    for write in range(1, 8):
        home = artifacts / str(write)
        command = [sys.executable, "-c", script, eyes, home, str(write)]
        assert subprocess.run(command, cwd=ROOT, capture_output=True).returncode == 9
        folder = pipeline.extract(eyes, "cdr", artifacts=home)
        assert folder.name == "eyes"
        assert np.array_equal(
            np.load(folder / "features" / "cdr.npz")["X"], clean["X"], equal_nan=True
        )


def test_a_full_disk_spoils_nothing(classified, artifacts):
    def no_space():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    before = (classified / "results.csv").read_bytes()
    running = process("classify", "--artifacts", artifacts, "--seed", 1, preexec_fn=no_space)
    message = running.communicate()[1]
    assert running.returncode == 1
    assert "too large" in message
    assert "Traceback" not in message
    assert (classified / "results.csv").read_bytes() == before
    pipeline.load_model(classified / "models" / "cdr-dle.joblib")


def test_two_runs_on_one_folder_both_end_well(tmp_path, photos, expected):
    runs = [process("screen", photos, "--out", tmp_path) for _ in range(2)]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0]
    assert_same(tmp_path, expected)


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None
    ) as scheduler:
        address = scheduler.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads", "1"]
        command += ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        workers = [subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL) for _ in range(2)]
        wait_until(lambda: len(scheduler.scheduler.workers) == 2)
        yield address, workers
        for worker in workers:
            with suppress(ProcessLookupError):
                worker.kill()
            worker.wait()


def test_a_cluster_gives_local_results_and_survives_a_lost_worker(
    cluster, eyes, tmp_path, photos, expected
):
    address, workers = cluster
    local, remote = (
        np.load(
            pipeline.extract(eyes, "cdr", artifacts=tmp_path / name, scheduler=where)
            / "features"
            / "cdr.npz"
        )
        for name, where in (("local", None), ("remote", address))
    )
    assert np.array_equal(local["X"], remote["X"], equal_nan=True)

    running = process("screen", photos, "--out", tmp_path / "out", "--scheduler", address)
    wait_until(lambda: len(list(tmp_path.glob("out/eyes/*-disc.jpg"))) > 3)
    workers[0].kill()
    running.communicate()
    assert running.returncode == 0
    assert_same(tmp_path / "out", expected)
