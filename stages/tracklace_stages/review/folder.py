"""An output folder under review. Its files are the only state; other commands may change them too."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from threading import RLock

from filelock import Timeout

from tracklace.errors import InputError
from tracklace.formats.corrections import Correction, corrections_text
from tracklace.formats.drawing import Drawing
from tracklace.outputs import GRAPH_TABLES
from tracklace.solver.corrections import UnmetRowError
from tracklace.storage.cache import digest
from tracklace.storage.locations import is_local
from tracklace.storage.tables import stored_lineage, update_text
from tracklace_stages.rerun.corrections import check_rows, pinned_rows
from tracklace_stages.rerun.job import Job
from tracklace_stages.rerun.records import read_records
from tracklace_stages.review.edits import Edit, RefusedAnswerError, explained, with_answer, without_answer
from tracklace_stages.review.follower import Follower
from tracklace_stages.review.footage import Footage
from tracklace_stages.review.questions import Question
from tracklace_stages.review.session import Session, Tracks
from tracklace_stages.stages.solve import Solve


class OutdatedError(InputError):
    """A request that was made on tracks which have changed since."""


@dataclass(frozen=True)
class Opened:
    """A sequence as the folder had it at one moment."""

    job: Job
    basis: str  # a digest of all that the session is made from
    version: str  # likewise, with the corrections and the drawing
    session: Session
    rows: list[Correction]
    tracks: Tracks  # without the `unmet` answers
    unmet: dict[int, str]  # why an answer no longer holds, by its place in the history
    footage: Footage | None


class Folder:
    """Holds the sequence that was last asked for. Any thread may call it."""

    def __init__(self, out: Path) -> None:
        if not is_local(out):
            raise InputError(f"{out}: cannot be locked, so it cannot be reviewed; copy it to this machine")
        if not read_records(out):
            raise InputError(f"{out}: holds no sequences; check --out, or run `tracklace track` first")
        self.out, self.follower = out, Follower(out)
        self._opened: Opened | None = None
        self._lock = RLock()

    def names(self) -> list[str]:
        """The sequences, in order."""
        return sorted(read_records(self.out))

    def job(self, name: str) -> Job:
        """A sequence with the settings that the folder remembers."""
        if not (source := read_records(self.out).get(name)):
            raise InputError(f"There is no sequence {name!r} in this folder.")
        source.check()
        return self.follower.run().job(source)

    def last_opened(self, name: str) -> Opened:
        """The sequence, without a look at whether the folder has changed."""
        opened = self._opened
        return opened if opened and opened.job.source.name == name else self.open(name)

    def open(self, name: str) -> Opened:
        """The sequence as the folder now has it. Raises `InputError` if its files cannot be used."""
        with self._lock:
            job, opened = self.job(name), self._opened
            basis, version = _basis(job), version_of(job)
            if opened and opened.version == version:
                return opened
            if opened and opened.basis == basis:
                session, footage = opened.session, opened.footage
            else:
                job.lineage(GRAPH_TABLES)
                scene = job.outputs.scene()
                graph, recovered = job.outputs.graph(scene), Solve(job).recovered()
                session = Session(scene, graph, job.settings, job.drawing().arena, recovered)
                pixels = job.source.pixels
                footage = (
                    Footage(pixels, scene.frames) if pixels and is_local(pixels) and pixels.exists() else None
                )
            rows = pinned_rows(job, session.scene)
            self._opened = Opened(
                job, basis, version, session, rows, *session.solve_what_holds(rows), footage
            )
            solved = stored_lineage(job.outputs.path("tracks"))
            if solved and solved.get("corrections") != job.corrections_digest():
                self.follower.notify()
            return self._opened

    def ask(self, opened: Opened, skipped: list[int]) -> Question | None:
        """The next question on these tracks."""
        with self._lock:
            return opened.session.ask(opened.tracks, skipped)

    def answer(self, name: str, version: str, edit: Edit) -> Opened:
        """Store an answer, once it is known to hold. Otherwise raises `InputError`."""
        with self._changing(name, version) as opened:
            if opened.unmet:
                raise RefusedAnswerError(
                    "Not applied: first undo what no longer holds.", sorted(opened.unmet)
                )
            rows = with_answer(opened.tracks, edit)
            return self._stored(replace(opened, rows=rows, tracks=opened.session.solve(rows)))

    def undo(self, name: str, version: str, entry: int) -> Opened:
        """Take back one entry of the history."""
        with self._changing(name, version) as opened:
            rows = without_answer(opened.rows, entry)
            tracks, unmet = opened.session.solve_what_holds(rows)
            return self._stored(replace(opened, rows=rows, tracks=tracks, unmet=unmet))

    def draw(self, name: str, version: str, drawing: Drawing, check: Callable[[Opened], object]) -> Opened:
        """Store a drawing, unless its arena rules out an answer, or `check` raises for a new shape."""
        with self._changing(name, version) as opened:
            if drawing.arena != opened.job.drawing().arena and opened.rows and not opened.unmet:
                check_rows(opened.job, opened.session.scene, opened.rows, drawing.arena)
            if drawing.adds_to(opened.job.drawing()):
                check(opened)
            update_text(drawing.model_dump_json(exclude_defaults=True), opened.job.drawing_file)
            return self.open(name)

    def _stored(self, opened: Opened) -> Opened:
        update_text(corrections_text(opened.rows), opened.job.corrections)
        self._opened = replace(opened, version=version_of(opened.job))
        return self._opened

    @contextmanager
    def _changing(self, name: str, version: str) -> Iterator[Opened]:
        try:
            with self._lock, self.follower.locked():
                if (opened := self.open(name)).version != version:
                    raise OutdatedError(
                        "Not applied: the tracks had changed meanwhile. These are the new ones."
                    )
                try:
                    yield opened
                except UnmetRowError as error:
                    raise explained(error, opened.rows) from None
                self.follower.notify()
        except Timeout:
            raise InputError(
                "Not applied: another command is working on this folder. Try again when it ends."
            ) from None


def version_of(job: Job) -> str:
    """A digest that changes with anything that the page shows."""
    return digest(
        [
            _basis(job),
            job.corrections_digest(),
            job.report_settings().model_dump_json(),
            job.drawing().model_dump_json(),
        ]
    )


def _basis(job: Job) -> str:
    scored = job.outputs.lineage(["scored/edges"])
    settings = job.portable_settings(["solve", "classify"])
    return digest([job.source.name, scored, settings, job.drawing().arena, Solve(job).must_search])
