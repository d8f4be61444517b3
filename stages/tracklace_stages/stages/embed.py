"""The embed stage: the user's own vectors, else those of a backbone on the pixels, else none."""

from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from tracklace.formats import load_embeddings
from tracklace.frames import Embeddings, Frames
from tracklace.outputs import embeddings_table
from tracklace.settings.embed import HISTOGRAMS, NO_BACKBONE
from tracklace.sources import Source
from tracklace.storage.tables import read_arrow
from tracklace.vision import video
from tracklace.vision.revisions import revision
from tracklace.vision.tuned import embed_settings
from tracklace_stages.rerun.job import Lineage
from tracklace_stages.rerun.run import Run
from tracklace_stages.rerun.step import Tables
from tracklace_stages.rerun.watching import WatchingStep, boxes_scene

if TYPE_CHECKING:
    from tracklace.vision.embed import AppearanceWatcher


def run_stage(run: Run) -> None:
    """Write `embeddings/`."""
    run.advance("embed", Embed)


class Embed(WatchingStep):
    stage = "embed"
    reads = ("frames", "detections", "camera")

    def opens(self) -> list[str]:
        return ["pixels", "detections", "embeddings"] if self._has_imported_boxes() else ["pixels"]

    def uses(self) -> Lineage:
        commit = revision(self.settings.embed.backbone or HISTOGRAMS) if self.job.source.pixels else None
        return {"backbone_revision": commit} if commit else {}

    def wants_gpu(self) -> bool:
        return embed_settings(self.settings).is_network

    def chunks(self, source: Source) -> list[range]:
        can_embed = source.pixels is not None and self.settings.embed.backbone != NO_BACKBONE
        must_embed = can_embed and not len(self._supplied(source).detection_id)
        return video.chunks(self.outputs.frames()) if must_embed else []

    def can_share_a_pass(self) -> bool:
        """A network has its own, on a GPU worker if there is one."""
        may_be_supplied = self._has_imported_boxes() and self.job.source.embeddings is not None
        return not (self.wants_gpu() or may_be_supplied or self.settings.embed.backbone == NO_BACKBONE)

    def watcher(self, pixels: Path, frames: Frames, chunk: range) -> "AppearanceWatcher":
        from tracklace.vision.embed import AppearanceWatcher

        return AppearanceWatcher(pixels, embed_settings(self.settings), self.job.device)

    def tables(self, result: Embeddings, frames: Frames, chunk: range) -> Tables:
        return {"embeddings": embeddings_table(result)}

    def compute(self, source: Source) -> Tables:
        if not (chunks := self.chunks(source)):
            return {"embeddings": embeddings_table(self._supplied(source))}
        from tracklace.vision.watching import ids_of_rows

        parts = {chunk: read_arrow(self.part("embeddings", chunk)) for chunk in chunks}
        rows = {chunk: part["detection_id"].to_numpy() for chunk, part in parts.items()}
        ids = ids_of_rows(self.once(boxes_scene), rows)
        return {"embeddings": pa.concat_tables(parts.values()).set_column(0, "detection_id", [ids])}

    def _has_imported_boxes(self) -> bool:
        """The user's vectors describe the user's boxes, so they are no use once a detector has run."""
        return "detections" in self.origins(["detections"])["lineage"]

    def _supplied(self, source: Source) -> Embeddings:
        if not self._has_imported_boxes():
            return Embeddings.none()
        return load_embeddings(source, self.outputs.table("detections", ["detection_id"]))
