"""What the review app's questions gain, and how long an answer takes.

usage: review.py answers DATA/val/video DATA/val/dance [--options 1]
       review.py speed

`answers` replies to the app's own questions from the labels, and prints HOTA against the number of answers
for each sequence. A skipped or refused question counts as an answer. "Ticks" is how many ticks were changed
in the first ten. "All links true" is the most that answers on the kept tracks could give: each box has the id
of its track's nearest labelled box, and tracks that are mostly false are dropped.

`speed` times the app's requests on two generated videos of ten minutes, in seconds of CPU.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import workloads

from tracklace import Settings
from tracklace.analysis.metrics import evaluate, pool
from tracklace.detections.scale import scaled
from tracklace.errors import InputError
from tracklace.matchers import build_graph, classify
from tracklace.paths import rows_by_identity
from tracklace.refinement.extrapolation import FillBounds, lapse_seconds
from tracklace.refinement.table import tracks_table
from tracklace.training.labelled import FALSE_BOX
from tracklace.training.sets import load_sets
from tracklace_stages import cli
from tracklace_stages.review import follower
from tracklace_stages.review.access import Access
from tracklace_stages.review.app import create_app
from tracklace_stages.review.edits import Edit, with_answer
from tracklace_stages.review.folder import Folder
from tracklace_stages.review.questions import questioner
from tracklace_stages.review.session import Session

COUNTS = (0, 1, 2, 5, 10, 20, 40)
GLANCE_SECONDS = 0.3  # a box that fits no label shows the object of its track's nearest box within this time


def object_in(box, tracks, identity):
    rows, time = tracks.rows_with(box), tracks.scene.time
    near = rows[(identity[rows] >= 0) & (np.abs(time[rows] - time[box]) <= GLANCE_SECONDS)]
    return identity[near[np.abs(time[near] - time[box]).argmin()]] if len(near) else None


def reply(question, tracks, identity):
    """What the labels say, or None to skip."""
    box, subject = question.box, object_in(question.box, tracks, identity)
    is_false = np.mean(identity[tracks.rows_with(box)] == FALSE_BOX) >= 0.5
    if not question.options:
        return Edit(kind="delete" if is_false else "keep", boxes=[box])
    if subject is None:
        return Edit(kind="delete", boxes=[box]) if is_false else None
    same = [option for option in question.options if object_in(option, tracks, identity) == subject]
    one_in_each_frame = {tracks.scene.frame[option]: option for option in same}.values()
    others = [option for option in question.options if option not in same]
    return Edit(kind="line-up", boxes=[box, *one_in_each_frame], others=others)


def changed_ticks(edit, tracks):
    own = tracks.track_id == tracks.track_id[edit.boxes[0]]
    return int((~own[edit.boxes]).sum() + own[edit.others].sum())


def with_true_links(tracks, identity):
    frame, true_ids = tracks.scene.frame, np.full(len(identity), -1, np.int32)
    for rows in rows_by_identity(tracks.paths.identities()).values():
        labelled = rows[identity[rows] >= 0]
        if len(labelled) and np.mean(identity[rows] == FALSE_BOX) < 0.5:
            true_ids[rows] = identity[labelled[np.abs(frame[rows, None] - frame[labelled]).argmin(axis=1)]]
    boxes = pd.DataFrame({"frame": frame, "id": true_ids}).iloc[np.argsort(identity < 0, kind="stable")]
    true_ids[
        boxes.index[boxes.duplicated()]
    ] = -1  # of an object's boxes in one frame, the labelled one stays
    return replace(tracks.paths, number=None).regrouped(true_ids, np.ones(len(identity), np.float32))


def review(sequence, settings):
    """The evaluation after each of `COUNTS` answers and with all links true, and the changed ticks."""
    scene, identity = scaled(sequence.scene), sequence.identity
    session = Session(sequence.scene, classify(scene, build_graph(scene, settings), settings), settings)
    first = tracks = session.solve([])
    evaluations, skipped, ticks = {}, [], 0
    for count in range(max(COUNTS) + 1):
        if count in COUNTS:
            evaluations[count] = evaluate(tracks.table, sequence.labels)
        if question := session.ask(tracks, skipped):
            edit = reply(question, tracks, identity)
            ticks += changed_ticks(edit, tracks) if edit and count < 10 else 0
            try:
                tracks = session.solve(with_answer(tracks, edit)) if edit else tracks
            except InputError:
                edit = None
            skipped += [] if edit else [question.box]
    paths = with_true_links(first, identity)
    true_table = tracks_table(
        scene, paths, settings, FillBounds.of(paths, seconds=lapse_seconds(scene, paths))
    )
    evaluations["All links true"] = evaluate(true_table, sequence.labels)
    return evaluations, ticks


def answers_table(set_dirs):
    settings, rows = Settings(), {}
    for set_dir in set_dirs:
        results = {each.scene.name: review(each, settings) for each in load_sets([set_dir], settings)}
        for name, members in {
            **{name: [one] for name, one in results.items()},
            set_dir.name: results.values(),
        }.items():
            evaluations, ticks = zip(*members, strict=True)
            rows[name] = {
                key: pool([each[key] for each in evaluations]).scores()["HOTA"] for key in evaluations[0]
            }
            rows[name]["Ticks"] = np.mean(ticks)
    return pd.DataFrame(rows).T.round(1)


def time_requests(client, prefix):
    seconds = {}

    def timed(title, path, body=None):
        start = time.process_time()
        response = client.open(f"{prefix}/{path}", method="POST" if body else "GET", json=body)
        seconds[title] = max(seconds.get(title, 0), time.process_time() - start)
        assert response.status_code == 200, response.text
        return response.json

    state = timed("Open", "state")
    client.get(f"{prefix}/question")  # loads the kernels
    sizes = {"Tracks": len(state["tracks"]["track_id"])}
    for block in range(10, 210, 10):
        boxes = timed("Boxes", f"boxes/{block}")
        first, last = (next(box for box in boxes[k] if box["source"] == "detected") for k in (0, -1))
        state = timed(
            "Answer",
            f"answer?version={state['version']}",
            {"kind": "same", "boxes": [first["row"], last["row"]]},
        )
        timed("Next question", "question")
    timed("Undo the first", f"undo?version={state['version']}", {"entry": 0})
    return sizes | seconds


def speed_table():
    """The slowest of 20 answers, each of which joins two boxes two seconds apart."""
    with tempfile.TemporaryDirectory() as root, patch.object(follower, "QUIET_SECONDS", 3600):
        for name, objects, life_frames in (("walkers", 30, 250), ("passers-by", 40, 40)):
            with patch.object(workloads, "LIFE_FRAMES", life_frames):
                detections = round(600 * workloads.FPS * objects * (1 - workloads.MISS_RATE))
                workloads.write_sequence(Path(root, "in", name), detections, objects)
        cli.main(["track", f"{root}/in", "--out", f"{root}/out"])
        folder, access = Folder(Path(root, "out")), Access()
        client = create_app(folder, access).test_client()
        rows = {name: time_requests(client, f"/{access.token}/sequences/{name}") for name in folder.names()}
    return pd.DataFrame(rows).T.round(2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["answers", "speed"])
    parser.add_argument("sets", nargs="*", type=Path, help="folders of labelled sequences")
    parser.add_argument("--options", type=int, default=questioner.OPTIONS, help="pictures in a line-up")
    arguments = parser.parse_args()
    with patch.object(questioner, "OPTIONS", arguments.options):
        table = answers_table(arguments.sets) if arguments.measure == "answers" else speed_table()
    print(table.to_string())
