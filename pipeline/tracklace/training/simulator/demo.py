"""The demo sequence: walkers on a square, with exact labels. Run this module with a folder to rebuild it."""

import argparse
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pandas as pd

from tracklace.arrays import Floats
from tracklace.schema import BOX
from tracklace.storage.tables import atomic_path, write_text
from tracklace.training.simulator.bodies import Bodies
from tracklace.training.simulator.lens import CYLINDER, Lens
from tracklace.training.simulator.painting import paint
from tracklace.training.simulator.world import World, draw_labels

FPS, SECONDS, SIZE = 25, 10, (640, 360)
WALKER = (0.6, 0.6, 1.72)
COLUMN_PLACE, COLUMN = (0.6, -0.4), (1.2, 1.2, 2.7)
# Each walker's place in metres at the first frame, halfway and at the last frame.
ROUTES = (
    ((-7.0, 1.2), (-0.6, 1.0), (6.2, 1.6)),
    ((6.8, -3.2), (0.6, -2.9), (-5.4, -3.8)),
    ((-8.6, -4.6), (-2.6, -3.9), (3.6, -2.0)),
    ((3.4, 7.0), (4.2, 1.6), (4.6, -4.4)),
    ((10.4, 4.2), (4.0, 5.6), (-2.6, 6.6)),
    ((-3.6, -1.6), (-5.2, 3.4), (-9.2, 7.4)),
    ((-15.5, 4.4), (-8.8, 0.6), (-2.6, -1.2)),
)
QUALITY = "23"  # H.264 constant rate factor


def write_demo(folder: Path) -> None:
    """Write `video.mp4`, `seqinfo.ini` and `gt/gt.txt`, in the MOTChallenge layout."""
    time, rng = np.arange(FPS * SECONDS) / FPS, np.random.default_rng(0)
    world = _world(time)
    with atomic_path(folder / "video.mp4") as partial, av.open(partial, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=FPS, options={"crf": QUALITY})
        stream.codec_context.width, stream.codec_context.height = SIZE
        for image in paint(rng, world, time):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())
    write_text(_as_mot(draw_labels(rng, world, time)), folder / "gt" / "gt.txt")
    facts = (
        f"name={folder.name}\nframeRate={FPS}\nseqLength={len(time)}\nimWidth={SIZE[0]}\nimHeight={SIZE[1]}\n"
    )
    write_text(f"[Sequence]\n{facts}", folder / "seqinfo.ini")


def _world(time: Floats) -> World:
    through_routes = np.linalg.solve(np.vander([0, SECONDS / 2, SECONDS]), np.array(ROUTES))
    ground = (np.vander(time, 3) @ through_routes).transpose(1, 0, 2)
    velocity = np.gradient(ground, time, axis=0) @ np.array([1, 1j])
    track = np.tile(np.arange(len(ROUTES)), (len(time), 1))
    walkers = Bodies.from_grid(track, ground, np.angle(velocity), np.abs(velocity))
    column = Bodies.standing(np.array([COLUMN_PLACE]), np.zeros(1), len(time)).as_scenery()
    bodies = replace(walkers, extent=walkers.extent * WALKER).joined(
        replace(column, extent=column.extent * COLUMN)
    )
    ones, distance, dip = np.ones(len(time)), 24.0, 0.45
    eye = np.outer(ones, (0, 0.5 - distance * np.cos(dip), 0.6 + distance * np.sin(dip)))
    lens = Lens(eye, ones * np.pi / 2, ones * dip, ones * 900, SIZE, distance)
    return World(bodies, lens, CYLINDER, clipped=True, least_visibility=0.0, label_slip=0.0)


def _as_mot(labels: pd.DataFrame) -> str:
    people = labels[labels["counts"]]
    rows = people.assign(frame=people["frame"] + 1, track_id=people["track_id"] + 1, flag=1, pedestrian=1)
    columns = ["frame", "track_id", *BOX, "flag", "pedestrian", "visibility"]
    return rows[columns].to_csv(header=False, index=False, float_format="%.2f", lineterminator="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Render the demo sequence.")
    parser.add_argument("folder", type=Path)
    write_demo(parser.parse_args().folder)
