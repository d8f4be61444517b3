"""Seeded scenes at the edge of what is allowed, with Numba checking every index."""

import gc
import os
import subprocess
import sys

import numpy as np
import pandas as pd

import tracklace
from tracklace.schema import BOX

SCENES = 400


def odd_scene(rng):
    """Few or no boxes, heaps of them, specks and giants, under a camera that may leap and zoom."""
    frames, objects = rng.choice([1, 2, 5, 12, 60]), rng.choice([1, 2, 7, 17, 40])
    frame, who = np.divmod(np.arange(frames * objects), objects)
    start = rng.uniform(0, rng.choice([1, 100, 900]), (objects, 2))
    velocity = rng.normal(0, rng.choice([0, 2, 20]), (objects, 2))
    size = rng.uniform(20, 80, (objects, 2)) * rng.choice([1e-28, 1e-10, 1e-6, *[1] * 12], (objects, 2))
    boxes = np.hstack([start[who] + velocity[who] * frame[:, None], size[who]])
    table = pd.DataFrame(boxes * rng.choice([1e-22, 1e-10, 1e-3, 1, 1, 1, 1e3]), columns=BOX)
    table = table.assign(frame=frame * rng.choice([1, 3]), score=rng.random(len(frame)) ** 0.2)
    warps = np.tile(np.eye(2, 3) * rng.choice([1, 1.01, 0.01, 100]), (3 * frames, 1, 1))
    warps[:, :, 2] = rng.normal(0, rng.choice([1, 1e5]), (len(warps), 2))
    return table[rng.random(len(table)) < rng.choice([1, 0.8, 0.4])], warps if rng.random() < 0.4 else None


def test_no_kernel_leaves_its_arrays(tmp_path):
    unoptimised = {"NUMBA_OPT": "0", "NUMBA_LOOP_VECTORIZE": "0"}  # which compiles sooner
    environment = os.environ | unoptimised | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, __file__], env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr[-2000:]
    assert int(done.stdout) > 10 * SCENES


if __name__ == "__main__":
    gc.disable()  # it would only search the compiler's objects
    rows = 0
    for seed in range(SCENES):
        detections, camera = odd_scene(generator := np.random.default_rng(seed))
        fps = float(generator.choice([1, 30, 240]))
        tracks = tracklace.track(detections, fps, camera=camera, settings={"detect": {"first_frame": 0}})
        assert np.isfinite(tracks[BOX].to_numpy()).all(), seed
        assert not tracks.duplicated(["frame", "track_id"]).any(), seed
        rows += len(tracks)
    print(rows)
