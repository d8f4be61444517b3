from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from tracklace.detections.scale import scaled
from tracklace.frames import Frames
from tracklace.graph import Graph
from tracklace.scene import Scene
from tracklace.settings.solve import SolveSettings
from tracklace.solver.corrections import Corrections
from tracklace.solver.solution import Solution


@dataclass
class Sketch:
    """A scored graph drawn track by track. The box of track "a" in frame 7 is called "a7"."""

    folder: object

    def __post_init__(self):
        self.boxes, self.edges, self.set_aside = {}, {}, set()

    def track(self, name, frames, left, speed=0.0, label="object"):
        for frame in frames:
            self.boxes[f"{name}{frame}"] = (frame, left + speed * frame, 50, 20, 40, 0.9, label)
        self.edges |= {(f"{name}{a}", f"{name}{b}"): 0.999 for a, b in pairwise(frames)}

    def scene(self, **parts):
        columns = ["frame", "left", "top", "width", "height", "score", "label"]
        table = pd.DataFrame(self.boxes.values(), columns=columns).assign(detection_id=range(len(self.boxes)))
        return Scene.assemble("walk", Frames.regular(table["frame"].max() + 1, 10), table, **parts)

    def id_of(self, box):
        return list(self.boxes).index(box)

    def solve(self, *corrections, scene=None, **settings):
        """The names of each track's boxes, once the paths have been checked."""
        scene = scaled(scene or self.scene())
        names = np.array(list(self.boxes))[scene.detection_id]
        row = {name: place for place, name in enumerate(names)}
        source, target = np.array([[row[a], row[b]] for a, b in self.edges], np.int32).reshape(-1, 2).T
        real = np.float32([0 if name in self.set_aside else 0.9 for name in names])
        graph = Graph.scored(real, source, target, np.float32(list(self.edges.values())))
        lines = [f"{self.id_of(a)},{self.id_of(b)},{verb}" for verb, a, b in map(str.split, corrections)]
        (file := self.folder / "fix.csv").write_text("\n".join(["source_id,target_id,action", *lines]))
        paths = Solution(scene, graph, SolveSettings(**settings)).paths(Corrections.read(file, scene))

        linked = np.flatnonzero(paths.successor >= 0)
        ahead = paths.successor[linked]
        assert paths.kept[linked].all() and paths.kept[ahead].all()
        assert (scene.frame[linked] < scene.frame[ahead]).all()
        assert np.flatnonzero(paths.link_probability >= 0).tolist() == sorted(ahead)
        self.link_probability = dict(zip(names, paths.link_probability, strict=True))
        identity = paths.identities()
        self.number = dict(zip(names, identity, strict=True))
        return sorted(names[identity == track].tolist() for track in set(identity) - {-1})

    @staticmethod
    def run(name, start, stop):
        return [f"{name}{frame}" for frame in range(start, stop)]


@pytest.fixture
def sketch(tmp_path):
    return Sketch(tmp_path)


@pytest.fixture
def random_sketch(tmp_path):
    """Makes crowds of short, broken tracks with rival edges."""

    def make(rng):
        sketch = Sketch(tmp_path)
        for name in "abcdefgh":
            start = rng.integers(0, 25)
            frames = [start, *(frame for frame in range(start + 1, start + 12) if rng.random() < 0.7)]
            sketch.track(name, frames, rng.uniform(0, 60), rng.normal())
        boxes = sorted(sketch.boxes, key=sketch.boxes.get)
        for a, b in np.sort(rng.integers(0, len(boxes), (40, 2))):
            if sketch.boxes[boxes[a]][0] < sketch.boxes[boxes[b]][0]:
                sketch.edges[boxes[a], boxes[b]] = rng.random() ** 2
        sketch.set_aside = set(rng.choice(boxes, 5))
        return sketch

    return make
