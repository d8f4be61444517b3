import json
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

from tracklace import Settings
from tracklace.storage.tables import read_notes, write_table
from tracklace.training.sets import load_footage
from tracklace_stages.review import follower
from tracklace_stages.review.access import Access
from tracklace_stages.review.app import create_app
from tracklace_stages.review.folder import Folder

AS_TRACKED = {1: (0, 49), 2: (0, 159), 3: (0, 159), 4: (110, 159)}
GATE = [[150, 0], [150, 240]]


class User:
    """Makes the page's requests."""

    def __init__(self, out, name="street"):
        self.folder, self.access = Folder(out), Access()
        self.client = create_app(self.folder, self.access).test_client()
        self.prefix = f"/{self.access.token}/sequences/{name}"
        self.state = self.get("state").json

    def get(self, path, **options):
        return self.client.get(f"{self.prefix}/{path}", **options)

    def post(self, path, body, status=200):
        response = self.client.post(f"{self.prefix}/{path}?version={self.state['version']}", json=body)
        assert response.status_code == status, response.text
        self.state = response.json if status == 200 else self.state
        return response.json

    def box(self, track, frame):
        return next(
            box["row"] for box in self.get(f"boxes/{frame // 50}").json[frame % 50] if box["track"] == track
        )

    def say(self, kind, *boxes, status=200, **more):
        return self.post("answer", {"kind": kind, "boxes": [self.box(*box) for box in boxes], **more}, status)

    def leave(self):
        self.folder.follower.close()

    @property
    def spans(self):
        tracks = self.state["tracks"]
        return dict(
            zip(
                tracks["track_id"], zip(tracks["first_frame"], tracks["last_frame"], strict=True), strict=True
            )
        )


@pytest.fixture
def users(monkeypatch):
    """Their folders follow only when they leave."""
    monkeypatch.setattr(follower, "QUIET_SECONDS", 3600)
    monkeypatch.setattr(follower, "LOCK_SECONDS", 0)
    made = []
    yield lambda *place: made.append(User(*place)) or made[-1]
    for each in made:
        each.leave()


@pytest.fixture
def user(users, out):
    return users(out)


def test_an_answer_reaches_tables_exports_scores_and_report(user, out, spans):
    before = json.loads((out / "metrics.json").read_text())
    user.say("same", (1, 10), (4, 150))
    assert "link" in (out / "corrections/street.csv").read_text() and user.get("status").json["is_behind"]
    user.leave()
    assert spans(out) == user.spans == {1: (0, 159), 2: (0, 159), 3: (0, 159)}
    assert set(pd.read_csv(out / "csv/street.csv")["track_id"]) == {1, 2, 3}
    assert (before["IDSW"], user.get("status").json["scores"]["IDSW"]) == (1, 0)
    assert json.loads((out / "metrics.json").read_text())["HOTA"] > before["HOTA"]
    assert "Same: track 1 in frame 10 and track 4 in frame 150" in (out / "report/index.html").read_text(
        "utf-8"
    )


def test_each_kind_of_answer_is_undone_on_its_own(user):
    user.say("split", (2, 80), frame=80)
    user.say("delete", (4, 120))
    user.say("keep", (0, 71))
    user.say("label", (3, 0), label="=bus")
    assert user.spans == {1: (0, 49), 2: (0, 79), 3: (0, 159), 5: (80, 159), 7: (70, 72)}
    assert [user.state["labels"][code] for code in user.state["tracks"]["label"]].index("=bus") == 2
    user.post("undo", {"entry": 1})
    assert sorted(user.spans.values()) == [(0, 49), (0, 79), (0, 159), (70, 72), (80, 159), (110, 159)]
    for _ in range(3):
        user.post("undo", {"entry": 0})
    assert (user.spans, user.state["history"], user.state["labels"]) == (AS_TRACKED, [], ["object"])


def test_tracks_that_overlap_in_time_swap_at_the_frame_given(user):
    user.say("swap", (2, 3), (3, 140), frame=60)
    tops = [{box["track"]: round(box["box"][1], -1) for box in user.get("boxes/1").json[k]} for k in (9, 10)]
    assert tops == [{2: 100, 3: 170}, {2: 170, 3: 100}]
    assert [entry["text"] for entry in user.state["history"]] == ["Swapped track 2 and track 3 from frame 60"]


def test_answers_and_drawings_outlast_other_commands(user, users, out, cli, spans):
    user.say("same", (1, 10), (4, 150))
    user.say("label", (2, 0), label="=bus")
    user.post("drawing", {"lines": {"gate": GATE}})
    user.leave()
    cli("track street --out o --params street.yaml --set solve.entry_cost=0.3")
    assert spans(out) == user.spans
    counts = pd.read_parquet(out / "report/line_counts").query("crossings > 0")
    assert counts.set_index("label")["crossings"].to_dict() == {"=bus": 1, "object": 1}
    assert (out / "report/answers.xlsx").exists() and ",=bus" not in (
        out / "corrections/street.csv"
    ).read_text()
    assert users(out).state["history"] == user.state["history"]


def test_training_takes_the_users_word_for_doubtful_links(user, out):
    user.say("same", (2, 10), (3, 150))
    user.say("same", (2, 10), (2, 0))
    user.leave()
    tracks = pd.read_parquet(path := out / "tracks/street.parquet").assign(link_probability=0.5)
    write_table(tracks, path, notes=read_notes(path))
    [sequence] = load_footage([out], Settings())
    assert sequence.labels["track_id"].value_counts().iloc[:2].tolist() == [151, 1]


def test_a_contradiction_names_its_causes_and_is_not_stored(user, out):
    user.say("same", (1, 10), (4, 120))
    user.say("split", (3, 80), frame=80)
    user.say("same", (1, 120), (1, 150))
    stored = (out / "corrections/street.csv").read_bytes()
    assert user.say("different", (1, 10), (1, 150), status=422)["entries"] == [0, 2]
    refusal = user.say("same", (1, 150), (2, 10), status=422)
    assert refusal["entries"] == [0, 2] and "two boxes in frame 10" in refusal["error"]
    assert (out / "corrections/street.csv").read_bytes() == stored


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("answer", {"kind": "same", "boxes": [0, 1]}, "in frame 0"),
        ("answer", {"kind": "same", "boxes": [0]}, "two boxes"),
        ("answer", {"kind": "delete", "boxes": [10**9]}, "no such box"),
        ("answer", {"kind": "split", "boxes": [0]}, "second part"),
        ("answer", {"kind": "label", "boxes": [0], "label": "a\nb"}, "one line"),
        ("answer", {"kind": "merge", "boxes": [0]}, "kind"),
        ("undo", {"entry": 0}, "no such answer"),
        ("drawing", {"zones": {"z": [[0, 0], [9, 9], [9, 0], [0, 9]]}}, "sides cross"),
        ("drawing", {"lines": {"l": [[900, 0], [900, 50]]}}, "outside"),
    ],
)
def test_what_means_nothing_is_refused(user, out, path, body, message):
    assert message in user.post(path, body, status=422)["error"]
    assert not list(out.glob("corrections/*"))


def test_nothing_is_written_while_another_command_has_the_folder(user, out):
    with FileLock(out / ".tracklace/lock"):
        assert "another command" in user.say("delete", (1, 0), status=422)["error"]
        assert not list(out.glob("corrections/*"))
    user.say("delete", (1, 0))


def test_an_answer_on_tracks_that_have_changed_is_refused(user, out, cli):
    Path("fixes.csv").write_text("source_id,target_id,action,note\n60,,delete,a shadow\n")
    cli("solve --out o --set solve.corrections=fixes.csv")
    user.say("delete", (1, 0), status=409)
    assert [entry["text"] for entry in user.get("state").json["history"]] == [
        "Deleted the track of detection 60: a shadow"
    ]


def test_counts_follow_the_arena_at_once(user, out, spans):
    user.post("drawing", {"lines": {"<b>": GATE}})
    assert '<td>&lt;b&gt;<td>rightward<td>object<td class="n">2' in user.get("counts").json["totals"]
    user.post("drawing", user.state["drawing"] | {"arena": [[0, 0], [320, 0], [320, 160], [0, 160]]})
    assert 'rightward<td>object<td class="n">1' in user.get("counts").json["totals"]
    user.leave()
    assert spans(out) == user.spans == {1: (0, 49), 2: (0, 159), 3: (110, 159)}


def test_an_arena_keeps_out_boxes_that_earlier_answers_name(user, out, spans):
    user.say("same", (3, 10), (3, 150))
    user.say("keep", (3, 80))
    user.post("drawing", {"arena": [[0, 0], [320, 0], [320, 160], [0, 160]]})
    assert "outside the arena" in user.say("keep", (0, 20), status=422)["error"]
    user.leave()
    assert spans(out) == user.spans == {1: (0, 49), 2: (0, 159), 3: (110, 159)}


def test_deletions_and_classes_hold_when_an_arena_cuts_off_their_boxes(user, out, spans):
    user.say("delete", (2, 80))
    user.say("label", (3, 0), label="bus")
    user.post("drawing", {"arena": [[100, 90], [200, 90], [200, 240], [100, 240]]})
    user.leave()
    assert spans(out) == user.spans and len(user.spans) == 1
    assert set(pd.read_parquet(out / "tracks")["label"]) == {"bus"}


def test_an_arena_that_rules_out_an_answer_is_not_stored(users, cli, table):
    cli("track --out p --fps 25 --matcher flow --set solve.head_count=1", table("walk.csv"))
    user = users(Path("p").resolve(), "walk")
    for top in (0, 150):
        user.post("drawing", {"arena": (arena := [[0, top], [640, top], [640, top + 150], [0, top + 150]])})
        user.post("answer", {"kind": "same", "boxes": [user.box(1, 0), user.box(1, 30)]})
    assert "head_count=1" in user.post("drawing", {}, status=422)["error"]
    assert user.get("state").json["drawing"]["arena"] == arena


def test_frames_are_exact_in_any_order(user):
    for index in (0, 1, 5, 131, 130, 117, 116, 159, 26):
        image = cv2.imdecode(np.frombuffer(user.get(f"frames/{index}").data, np.uint8), cv2.IMREAD_GRAYSCALE)
        assert image[8, 8] == pytest.approx(12 * (index % 20), abs=4)
    assert user.get("frames/160").status_code == user.get("crops/0/400/0/9/9").status_code == 404


def test_a_strip_runs_from_a_tracks_start_to_its_end(user):
    strip = user.get(f"strip/{user.box(4, 130)}").json
    assert (strip[0]["frame"], strip[-1]["frame"], len(strip)) == (110, 159, 10)
    crop = cv2.imdecode(np.frombuffer(user.get(strip[-1]["url"]).data, np.uint8), cv2.IMREAD_COLOR_RGB)
    np.testing.assert_allclose(crop[len(crop) // 2, len(crop) // 2], (230, 40, 40), atol=10)


def test_points_without_pixels_or_a_frame_rate_can_be_reviewed(users, cli, table, spans):
    boxes = pd.read_csv(table("walk.csv"))
    boxes[["frame", "left", "top"]].set_axis(["frame", "x", "y"], axis=1).to_csv("walk.csv", index=False)
    cli("track walk.csv --out p")
    user = users(Path("p").resolve(), "walk")
    assert not user.state["has_pixels"] and user.get("strip/0").json[0]["box"][2:] == [0, 0]
    _, top, _, height = user.state["picture"]
    assert top + height > boxes["top"].max() + 5  # so that a line can reach past the outermost point
    user.say("split", (1, 20), frame=20)
    user.leave()
    assert spans(Path("p")) == user.spans and len(user.spans) == 4


def test_only_the_apps_own_page_is_served(user):
    client, token = user.client, user.access.token
    assert (
        client.get(f"/{token}/").status_code
        == user.get("state", headers={"Origin": "http://localhost"}).status_code
        == 200
    )
    assert [client.get(path).status_code for path in ("/", "/x/folder", f"/{token[:-1]}é/")] == [403] * 3
    assert user.get("state", headers={"Host": "rebound.example"}).status_code == 400
    for origin in ("http://other.example", "http://localhost:1", "null"):
        assert user.get("state", headers={"Origin": origin}).status_code == 403
    for path in ("static/..%2Fapp.py", "report/section.html", "sequences/..%2Fx/state"):
        assert client.get(f"/{token}/{path}").status_code == 404
    assert client.post(f"{user.prefix}/undo?version=", data={"entry": 0}).status_code == 415
    ticket = f"/{user.access.ticket}"
    assert (client.get(ticket).location, client.get(ticket).status_code) == (f"/{token}/", 403)


def test_every_route_checks_the_token_the_origin_and_the_host(user):
    routes = user.client.application.url_map
    values = {"name": "street", "file": "plots.js"}
    for rule in routes.iter_rules():
        method = "POST" if "POST" in rule.methods else "GET"
        path = rule.build({key: values.get(key, 1) for key in rule.arguments})[1]
        tries = [
            (path.replace(user.access.token, "x"), {}),
            (path, {"Origin": "http://other.example"}),
            (path, {"Host": "rebound.example"}),
        ]
        replies = [user.client.open(url, method=method, headers=headers) for url, headers in tries]
        assert [reply.status_code for reply in replies] == [403, 403, 400], path


def test_a_folder_or_a_port_that_cannot_be_used_is_named(cli, out):
    assert "holds no sequences" in cli("review --out nowhere", status=2).errors[0]
    assert "--port 70000" in cli("review --out o --no-browser --port 70000", status=2).errors[0]


@pytest.mark.parametrize(
    ("earlier", "other", "kind"), [("same", 2, "split"), ("same", 2, "swap"), ("different", 3, "swap")]
)
def test_a_split_or_swap_between_judged_boxes_is_a_contradiction(user, earlier, other, kind):
    user.say(earlier, (2, 10), (other, 150))
    boxes = [(2, 80), (3, 80)][: 1 + (kind == "swap")]
    assert user.say(kind, *boxes, frame=80, status=422)["entries"] == [0]
    user.post("undo", {"entry": 0})
    user.say(kind, *boxes, frame=80)


def test_a_deleted_stray_box_goes_alone_once_its_split_is_undone(user):
    user.say("split", (2, 159), frame=159)
    user.say("delete", (5, 159))
    user.post("undo", {"entry": 0})
    assert user.spans == AS_TRACKED | {2: (0, 158)}


def test_a_row_of_a_dvc_projects_file_is_undone_only_there(users, out):
    (out / "corrections").mkdir(exist_ok=True)
    (out / "corrections/street.csv").write_text("source_id,target_id,action,origin\n60,,delete,params.yaml")
    assert "Remove it there" in users(out).post("undo", {"entry": 0}, status=422)["error"]


@pytest.mark.parametrize(
    ("kind", "change"), [("split", "solve.head_count=3"), ("delete", "detect.classes=[car]")]
)
def test_an_answer_that_no_longer_holds_is_named_and_can_be_undone(users, cli, table, spans, kind, change):
    boxes = pd.read_csv(table("walk.csv"))
    boxes.assign(label=np.where(boxes["top"] > 300, "dog", "car")).to_csv("walk.csv", index=False)
    cli(line := "track walk.csv --out p --fps 25 --matcher flow")
    user = users(Path("p").resolve(), "walk")
    track = {box["box"][1] > 300: box["track"] for box in user.get("boxes/0").json[0]}
    user.say("label", (track[False], 0), label="bus")
    user.say(kind, (track[True], 0), frame=20)
    user.say("label", (track[False], 0), label="van")
    assert "walk.csv, line 3" in cli(f"{line} --set {change}", status=2).errors[0]

    user.state = user.get("state").json
    assert [bool(entry["problem"]) for entry in user.state["history"]] == [False, True, False]
    assert user.say("delete", (1, 0), status=422)["entries"] == [1]
    user.post("undo", {"entry": 1})
    user.leave()
    assert spans(Path("p")) == user.spans and "van" in user.state["labels"]
