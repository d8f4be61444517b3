"""Real Dask processes, on loopback."""

import importlib
import os
import shutil
import subprocess
from functools import partial
from pathlib import Path

import distributed
import pandas as pd
import psutil
import pytest
from tests.vision.detect.onnx_models import constant_model

from tracklace.execution.cluster import connect
from tracklace.execution.serial import ClusterLostError
from tracklace.storage.code import LIBRARY

PIXELS = "--detector background --export mot"


@pytest.fixture
def cluster(start, free_port, tmp_path, wait_until):
    """A scheduler's address, and a way to add a worker, whose working directory is not the test's."""
    address, quiet = f"tcp://127.0.0.1:{free_port}", {"stderr": subprocess.DEVNULL, "cwd": tmp_path / "far"}
    quiet["cwd"].mkdir()
    private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start("dask", "scheduler", "--port", free_port, *private, **quiet)
    with distributed.Client(address, timeout=120, set_as_default=False) as client:

        def add_workers(*options_of_each, **more):
            before = len(client.nthreads())
            command = ["dask", "worker", address, "--nthreads", "1", "--no-nanny", *private]
            workers = [start(*command, *options.split(), **quiet, **more) for options in options_of_each]
            wait_until(lambda: len(client.nthreads()) == before + len(workers))
            return workers

        yield address, add_workers


def test_local_workers_give_the_same_tracks_and_listen_only_on_loopback(
    cli, video, table, start, same_tracks, wait_until
):
    video("data/long.mp4", frames=240), video("data/short.mp4", seed=1), table("data/walk.csv")
    Path("data/bad.mp4").write_bytes(b"not a video")
    cli(f"track data --out one --fps 25 {PIXELS}", status=2)

    line = f"tracklace track data --out two --fps 25 {PIXELS}"
    run = start(*line.split(), env=os.environ | {"TRACKLACE_WORKERS": "2"}, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: Path("two/frames").exists() or run.poll() is not None)
    family = [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]
    ends = [
        end for process in family for link in process.net_connections() for end in (link.laddr, link.raddr)
    ]
    errors = run.communicate()[1]

    assert {end.ip for end in ends if end} == {"127.0.0.1"}
    assert run.returncode == 2 and "bad.mp4" in errors and "Traceback" not in errors
    assert "walk has no pixels" in errors
    same_tracks("one", "two")


def test_a_worker_killed_mid_run_changes_nothing(cli, video, cluster, start, stamps, same_tracks, wait_until):
    address, add_workers = cluster
    doomed, _ = add_workers("", "")
    video("data/long.mp4", frames=480)
    Path("fixes.csv").write_text("sequence,source_id,target_id,action\nlong,10,11,forbid\n")
    options = f"{PIXELS} --matcher flow --set solve.corrections=fixes.csv"
    cli(f"track data --out one {options}")

    run = start(*f"tracklace track data --out many --scheduler {address} {options}".split())
    wait_until(lambda: stamps("many/.tracklace/cache") or run.poll() is not None)
    doomed.kill()
    assert not Path("many/tracks").exists()

    assert run.wait() == 0
    same_tracks("one", "many")


def test_gpu_work_goes_to_gpu_workers_and_never_waits_for_one(cluster, monkeypatch, wait_until):
    monkeypatch.setattr("tracklace.execution.cluster.CHECK_SECONDS", 0.1)
    monkeypatch.setattr("tracklace.execution.cluster.PATIENCE_SECONDS", 1)
    address, add_workers = cluster
    with_gpu, without = add_workers("--resources GPU=1", "")
    log = Path("pids").resolve()

    def note_worker(is_fatal_with_gpu):
        if is_fatal_with_gpu and os.getpid() == gpu_pid:
            os._exit(1)
        with log.open("a") as file:
            print(os.getpid(), file=file)

    def workers_of(items, gpu=True):
        log.write_text("")
        assert len(list(executor.spread(note_worker, items, gpu))) == len(items)
        return set(map(int, log.read_text().split()))

    def pause(executor, *workers, status="paused"):
        def change(dask_worker, pids=tuple(worker.pid for worker in workers)):
            if os.getpid() in pids:
                dask_worker.memory_manager.memory_pause_fraction = False  # or it resumes at once
                dask_worker.status = distributed.Status[status]
                return dask_worker.address
            return None

        changed = set(executor.client.run(change).values()) - {None}
        info = partial(executor.client.scheduler_info, n_workers=-1)
        wait_until(lambda: all(info()["workers"][each]["status"] == status for each in changed))

    gpu_pid = with_gpu.pid
    with connect(address) as executor:
        assert workers_of([False] * 8) == {with_gpu.pid}
        assert workers_of([False] * 8, gpu=False) == {without.pid}
        pause(executor, with_gpu)
        assert workers_of([False] * 2) == {without.pid}
        pause(executor, without)
        with pytest.raises(ClusterLostError, match="paused for lack of memory"):
            executor.call(os.getpid)
        pause(executor, with_gpu, without, status="running")
        pause(executor, without)
        assert executor.call(os.getpid) == with_gpu.pid
        pause(executor, without, status="running")
        assert workers_of([True] * 3) == {without.pid}
        without.kill()
        with pytest.raises(ClusterLostError, match="no workers"):
            executor.call(os.getpid)


def test_one_worker_with_other_code_is_refused_whenever_it_joins(cli, table, cluster):
    address, add_workers = cluster
    shutil.copytree(LIBRARY, "site/tracklace", ignore=shutil.ignore_patterns("__pycache__"))
    Path("site/tracklace/added.py").touch()
    elsewhere = os.pathsep.join([str(Path("site").resolve()), os.environ.get("PYTHONPATH", "")])
    add_workers("")

    def check(library=LIBRARY):
        if importlib.import_module("tracklace").__path__ != [str(library)]:
            raise ValueError("other code")

    with connect(address) as executor:
        executor.require(check)
        add_workers("--resources GPU=1", env=os.environ | {"PYTHONPATH": elsewhere})
        with pytest.raises(ValueError, match="other code"):
            list(executor.spread(print, ["only the late worker takes this"], gpu=True))
    [message] = cli(f"track --out o --scheduler {address}", table("a.csv"), status=2).errors
    assert "another version" in message and not Path("o/frames").exists()


def test_an_absent_scheduler_gives_one_line(cli, table, free_port, monkeypatch):
    monkeypatch.setattr("tracklace.execution.cluster.CONNECT_SECONDS", 0.5)
    [message] = cli(f"track --out o --scheduler tcp://127.0.0.1:{free_port}", table("a.csv"), status=2).errors
    assert "no Dask scheduler" in message


def test_a_worker_in_another_directory_runs_a_function_and_an_onnx_file(cli, video, cluster):
    address, add_workers = cluster
    add_workers("")
    video("clip.mp4")
    line = f"detect clip.mp4 --out o --scheduler {address} --detector"
    for left in (5, 15):  # the worker outlives the edit
        Path("mine.py").write_text(f"import os\nfind = lambda _: [[{left}, 0, 50, 9, 1, os.getpid()]]")
        cli(line, "mine:find")
        found = pd.read_parquet("o/detections")
        assert set(found.left) == {left} and str(os.getpid()) not in set(found.label)
    constant_model(Path("m.onnx"), {"output0": [[7, 0, 50, 9, 1, 0]]}, (1, 3, 96, 160), names={0: "block"})
    cli(line, "m.onnx")
    assert set(pd.read_parquet("o/detections").left) == {7}
