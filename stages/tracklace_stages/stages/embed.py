"""The embed stage: the user's own vectors, else those of a backbone on the pixels, else none."""

import pyarrow as pa

from tracklace.formats import load_embeddings
from tracklace.frames import Embeddings
from tracklace.outputs import Outputs, embeddings_table
from tracklace.scene import Scene
from tracklace.settings.embed import HISTOGRAMS, NO_BACKBONE
from tracklace.sources import Source
from tracklace.storage.tables import read_arrow
from tracklace.vision import video
from tracklace.vision.revisions import revision
from tracklace.vision.tuned import embed_settings
from tracklace_stages.rerun.job import Lineage
from tracklace_stages.rerun.run import Run
from tracklace_stages.rerun.step import Step, Tables


def run_stage(run: Run) -> None:
    """Write `embeddings/`."""
    run.advance("embed", Embed)


class Embed(Step):
    stage = "embed"
    reads = ("frames", "detections", "camera")

    def opens(self) -> list[str]:
        return ["pixels", "detections", "embeddings"] if self._has_imported_boxes() else ["pixels"]

    def uses(self) -> Lineage:
        commit = revision(self.settings.embed.backbone or HISTOGRAMS) if self.job.source.pixels else None
        return {"backbone_revision": commit} if commit else {}

    def wants_gpu(self) -> bool:
        return embed_settings(self.settings).backbone not in (None, HISTOGRAMS)

    def chunks(self, source: Source) -> list[range]:
        can_embed = source.pixels is not None and self.settings.embed.backbone != NO_BACKBONE
        must_embed = can_embed and not len(self._supplied(source).detection_id)
        return video.chunks(self.outputs.frames()) if must_embed else []

    def compute_chunk(self, source: Source, chunk: range) -> Tables:
        from tracklace.vision.embed import embed_chunk

        assert source.pixels is not None
        embeddings = embed_chunk(
            source.pixels, self.once(_scene), chunk, embed_settings(self.settings), self.job.device
        )
        return {"embeddings": embeddings_table(embeddings)}

    def compute(self, source: Source) -> Tables:
        parts = [read_arrow(self.part("embeddings", chunk)) for chunk in self.chunks(source)]
        return {"embeddings": pa.concat_tables(parts) if parts else embeddings_table(self._supplied(source))}

    def _has_imported_boxes(self) -> bool:
        """The user's vectors describe the user's boxes, so they are no use once a detector has run."""
        return "detections" in self.job.lineage(["detections"])

    def _supplied(self, source: Source) -> Embeddings:
        if not self._has_imported_boxes():
            return Embeddings.none()
        return load_embeddings(source, self.outputs.table("detections", ["detection_id"]))


def _scene(outputs: Outputs) -> Scene:
    return Scene.assemble(outputs.name, outputs.frames(), outputs.table("detections"), outputs.camera())
