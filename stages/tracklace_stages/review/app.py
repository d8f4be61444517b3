"""The app's addresses. A sequence's are under `sequences/<name>/`."""

from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, Response, abort, request, send_from_directory
from pydantic import NonNegativeInt
from pydantic_core import to_json

from tracklace.analysis import report
from tracklace.analysis.palette import PALETTE
from tracklace.errors import InputError
from tracklace.formats.drawing import Drawing
from tracklace.settings.section import Section
from tracklace.storage.tables import read_notes
from tracklace_stages.review import payloads
from tracklace_stages.review.access import Access
from tracklace_stages.review.edits import Edit, RefusedAnswerError
from tracklace_stages.review.folder import Folder, OutdatedError, version_of
from tracklace_stages.review.footage import Footage

MAX_REQUEST_BYTES = 1_000_000
_OWN_FILES, _REPORT_FILES = Path(__file__).with_name("static"), Path(report.__file__).with_name("templates")


class _Undo(Section):
    entry: NonNegativeInt


def create_app(folder: Folder, access: Access) -> Flask:
    """The app for one folder."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    access.guard(app)
    app.register_blueprint(_page(folder), url_prefix=f"/{access.token}")
    for routes in (_looking(folder), _changing(folder)):
        app.register_blueprint(routes, url_prefix=f"/{access.token}/sequences/<name>")
    for kind in (InputError, OSError):
        app.register_error_handler(kind, _refusal)
    return app


def _page(folder: Folder) -> Blueprint:
    routes = Blueprint("page", __name__)

    @routes.get("/")
    @routes.get("/static/<file>")
    def own_file(file: str = "index.html") -> Response:
        return _file(_OWN_FILES, file)

    @routes.get("/report/<any('plots.js', 'page.css', 'counts.css'):file>")
    def report_file(file: str) -> Response:
        return _file(_REPORT_FILES, file)

    @routes.get("/folder")
    def contents() -> Response:
        return _json({"sequences": folder.names(), "palette": PALETTE})

    return routes


def _looking(folder: Folder) -> Blueprint:
    routes = Blueprint("looking", __name__)

    def footage_with(name: str, index: int) -> Footage:
        footage = folder.last_opened(name).footage
        return footage if footage and index < len(footage.frames) else abort(404)

    @routes.get("/state")
    def state(name: str) -> Response:
        return _json(payloads.state(folder.open(name)))

    @routes.get("/status")
    def status(name: str) -> Response:
        job, follower = folder.job(name), folder.follower
        is_behind, switches = follower.is_behind, job.outputs.path("switches")
        scores = read_notes(switches)["scores"] if not is_behind and switches.exists() else None
        return _json(
            {
                "version": version_of(job),
                "is_behind": is_behind,
                "failures": follower.failures,
                "scores": scores,
            }
        )

    @routes.get("/boxes/<int:block>")
    def boxes(name: str, block: int) -> Response:
        return _json(payloads.boxes(folder.last_opened(name), block))

    @routes.get("/frames/<int:index>")
    def frame(name: str, index: int) -> Response:
        return _picture(footage_with(name, index).frame(index))

    @routes.get("/crops/<int:index>/<int:left>/<int:top>/<int(min=1):width>/<int(min=1):height>")
    def crop(name: str, index: int, left: int, top: int, width: int, height: int) -> Response:
        footage = footage_with(name, index)
        right, bottom = footage.frames.size or (0, 0)
        return (
            _picture(footage.crop(index, [left, top, width, height]))
            if left < right and top < bottom
            else abort(404)
        )

    @routes.get("/strip/<int:box>")
    def strip(name: str, box: int) -> Response:
        opened = folder.last_opened(name)
        return _json(payloads.strip(opened, box)) if box < len(opened.session.scene) else abort(404)

    @routes.get("/question")
    def question(name: str) -> Response:
        opened = folder.last_opened(name)
        skipped = [box for box in request.args.getlist("skip", int) if 0 <= box < len(opened.session.scene)]
        asked = folder.ask(opened, skipped)
        return _json(asked and payloads.question(opened, asked))

    @routes.get("/counts")
    def counts(name: str) -> Response:
        opened = folder.last_opened(name)
        return _json(payloads.counts(opened, opened.job.drawing()))

    return routes


def _changing(folder: Folder) -> Blueprint:
    """Each names the `version` of the state that the user saw, and is answered with the new state."""
    routes = Blueprint("changing", __name__)

    @routes.post("/answer")
    def answer(name: str) -> Response:
        edit = Edit.parse(request.get_json())
        return _json(payloads.state(folder.answer(name, request.args["version"], edit)))

    @routes.post("/undo")
    def undo(name: str) -> Response:
        entry, version = _Undo.parse(request.get_json()).entry, request.args["version"]
        return _json(payloads.state(folder.undo(name, version, entry)))

    @routes.post("/drawing")
    def draw(name: str) -> Response:
        drawing, version = Drawing.parse(request.get_json()), request.args["version"]
        opened = folder.draw(name, version, drawing, check=lambda opened: payloads.counts(opened, drawing))
        return _json(payloads.state(opened))

    return routes


def _json(value: Any, status: int = 200) -> Response:
    return Response(to_json(value, inf_nan_mode="null"), status, mimetype="application/json")


def _file(folder: Path, name: str) -> Response:
    script = "text/javascript" if name.endswith(".js") else None  # Windows may know it as plain text
    return send_from_directory(folder, name, mimetype=script)


def _picture(picture: bytes) -> Response:
    return Response(picture, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=300"})


def _refusal(error: Exception) -> Response:
    entries = error.entries if isinstance(error, RefusedAnswerError) else []
    return _json({"error": str(error), "entries": entries}, 409 if isinstance(error, OutdatedError) else 422)
