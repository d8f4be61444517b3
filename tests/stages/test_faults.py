import os
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest
from filelock import FileLock

from tracklace_stages.stages import detect, solve

PIXELS = "--detector background --matcher flow --export mot"

# For each line of its input, forks a run that dies by SIGKILL with half of that file written, just before it
# would move the file into place. Forking spares each run its imports.
KILLED_WRITING = """
import os, signal, sys
from pathlib import Path
from tracklace_stages.cli import commands, main

def replace(partial, path):
    if target.strip() in path.as_posix():
        os.truncate(partial, partial.stat().st_size // 2)
        os.kill(os.getpid(), signal.SIGKILL)
    os.replace(partial, path)

Path.replace = replace
for target in sys.stdin:
    if not os.fork():
        sys.stdout = sys.stderr
        os._exit(main(sys.argv[1:]))
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def test_a_kill_at_any_stage_leaves_whole_files_and_repeats_no_chunk(cli, video, start, stamps, same_tracks):
    video("pace.mp4", frames=240)
    cli(f"track pace.mp4 --out whole {PIXELS}")
    line, pipe = f"track pace.mp4 --out o {PIXELS}".split(), subprocess.PIPE
    runs = start(sys.executable, "-c", KILLED_WRITING, *line, stdin=pipe, stdout=pipe, text=True)
    chunks = {}
    targets = ["120-240.embeddings", "120-240.detections", "o/detections", "o/camera", "o/graph/edges"]
    for target in [*targets, "o/scored/edges", "o/tracks", "o/mot/pace", "o/report/index"]:
        print(target, file=runs.stdin, flush=True)
        assert int(runs.stdout.readline()) == -signal.SIGKILL

        for name in stamps("o", "[!.]*/**/[!.]*"):
            assert Path("o", name).read_bytes() == Path("whole", name).read_bytes(), target
        now = stamps("o/.tracklace/cache", "**/0-120.*")
        assert now and chunks.items() <= now.items(), target
        chunks = now

    cli(f"track pace.mp4 --out o {PIXELS}")
    same_tracks("whole", "o")
    assert not stamps("o", "**/*partial")


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_gives_one_line_and_leaves_no_process(
    cli, video, start, stamps, same_tracks, wait_until, workers
):
    line = f"track {video('pace.mp4', frames=360)} {PIXELS} --out"
    run = start(
        "tracklace",
        *line.split(),
        "o",
        "--workers",
        workers,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    wait_until(lambda: stamps("o/.tracklace/cache") or run.poll() is not None)
    children = psutil.Process(run.pid).children(recursive=True)
    os.killpg(run.pid, signal.SIGINT)  # as a terminal does
    [message] = (said for said in run.communicate()[1].splitlines() if "Compiling" not in said)
    assert run.returncode == 130 and "interrupted" in message
    wait_until(lambda: not any(map(is_alive, children)))

    cli(line, "o"), cli(line, "whole")
    same_tracks("whole", "o")


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_full_disk_gives_one_line_and_keeps_earlier_outputs(cli, table, stamps, same_tracks):
    line = f"track {table('walk.csv')} --matcher flow --fps 25 --out"
    cli(line, "o")
    before = stamps("o", "[!.]*/**/*")

    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    words = ["tracklace", *line.split(), "o", "--set", "solve.smooth=false"]
    done = subprocess.run(words, capture_output=True, text=True, preexec_fn=leave_little_room)
    assert done.returncode == 1
    [message] = done.stderr.splitlines()
    assert "walk.parquet" in message
    assert stamps("o", "[!.]*/**/*") == before

    for out in ("o", "whole"):
        cli(line, out, "--set", "solve.smooth=false")
    same_tracks("o", "whole")


def test_two_runs_on_one_folder_take_turns(cli, table, start, same_tracks):
    table("data/a.csv", seed=1), table("data/b.csv", seed=2)
    cli("track data --out whole --matcher flow --fps 25")
    Path("o/.tracklace").mkdir(parents=True)

    with FileLock("o/.tracklace/lock"):
        lines = [f"tracklace track data/{name}.csv --out o --matcher flow --fps 25" for name in "ab"]
        runs = [start(*line.split(), stderr=subprocess.PIPE, text=True) for line in lines]
        assert all("Waiting for another run" in run.stderr.readline() for run in runs)
        assert not Path("o/frames").exists()

    assert [run.wait() for run in runs] == [0, 0]
    same_tracks("whole", "o")


def test_a_corrupt_video_does_not_stop_the_others(cli, video):
    video("data/a.mp4"), video("data/c.mp4", seed=1)
    Path("data/b.mp4").write_bytes(b"not a video" * 100)

    [message] = cli(f"track data --out o {PIXELS}", status=2).errors
    assert "b.mp4" in message
    assert set(pd.read_parquet("o/tracks")["sequence"]) == {"a", "c"}
    assert "b.mp4" in Path("o/report/index.html").read_text()


def test_a_fault_of_ours_shows_its_traceback_and_stops_one_sequence(cli, table, monkeypatch):
    table("data/a.csv"), table("data/b.csv")
    compute = solve.Solve.compute
    monkeypatch.setattr(
        solve.Solve, "compute", lambda s, source: 1 / 0 if source.name == "a" else compute(s, source)
    )

    assert "ZeroDivisionError" in "".join(cli("track data --out o --matcher flow --fps 25", status=1).errors)
    assert set(pd.read_parquet("o/tracks")["sequence"]) == {"b"}


def test_an_input_that_changes_while_it_is_read_is_not_passed_off(cli, table, monkeypatch):
    load = detect.load_dated_detections
    monkeypatch.setattr(
        detect,
        "load_dated_detections",
        lambda *given, **more: (table("a.csv", seed=1), load(*given, **more))[1],
    )
    assert "changed during" in cli("track --out o --fps 25", table("a.csv"), status=2).errors[0]
    assert not Path("o/detections").exists()


def test_a_plain_run_opens_no_socket(shell, video):
    program = (
        "import os, sys; from tracklace_stages.cli import main\n"
        "watched = ('socket.bind', 'socket.connect', 'socket.getaddrinfo', 'socket.sendto')\n"
        "sys.addaudithook(lambda event, _: event in watched and os._exit(9))\n"
        "sys.exit(main(sys.argv[1:]))"
    )
    shell(sys.executable, "-c", program, "track", video("pace.mp4"), "--out", "o", "--detector", "background")
    assert len(pd.read_parquet("o/tracks"))
