"""Where a benchmark's rules differ from MOTChallenge's."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tracklace.formats import coco, kitti, visdrone
from tracklace.formats.class_names import canonical, folded


@dataclass(frozen=True)
class Benchmark:
    """One benchmark's rules. Classes go by their `canonical` names."""

    is_strict: bool = False  # whether a track only ever meets labels of its own class
    classes: tuple[str, ...] = ()  # scored unless others are asked for; empty for all that are labelled
    names: Mapping[str, str] = field(
        default_factory=dict
    )  # the classes of names that mean something else here
    lookalikes: Mapping[str, str] = field(default_factory=dict)  # a class, and the one that it excuses
    scores_absent_classes: bool = False  # whether tracks of a class that a sequence lacks are errors
    ignored_height_pixels: float = 0
    masks_regions: bool = False  # whether ignored regions remove labels and matched boxes too
    is_federated: bool = False  # whether a class is known to be labelled only on the frames that show one

    def class_of(self, name: str) -> str:
        """The class that a label's or a track's name stands for."""
        return self.names.get(folded(name)) or canonical(name)


_VISDRONE_NAMES = {str(number): canonical(name) for number, name in enumerate(visdrone.CLASSES)}

BENCHMARKS = {
    "": Benchmark(),
    kitti.BENCHMARK: Benchmark(
        is_strict=True,
        classes=("car", "person"),
        lookalikes={"van": "car", "person sitting": "person"},
        scores_absent_classes=True,
        ignored_height_pixels=25,
    ),
    visdrone.BENCHMARK: Benchmark(
        is_strict=True,
        classes=("bus", "car", "person", "truck", "van"),
        names=_VISDRONE_NAMES | {"2": "people", "people": "people"},  # those who neither stand nor walk
        masks_regions=True,
    ),
    coco.FEDERATED: Benchmark(is_strict=True, is_federated=True),
}
