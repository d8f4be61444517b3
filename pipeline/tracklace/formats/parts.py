"""The videos and cameras that one file names, and how two files' names for them meet."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Part:
    """One video, or one camera's view of it."""

    key: str  # what tells it from the file's other parts: `Source.part`
    stated: dict[str, str]  # its `sequence` and its `camera`, as far as the file names them
    is_alone: bool = False

    @property
    def keys(self) -> set[str]:
        """The keys that it may have in another file, whose parts differ in other columns."""
        return {self.key, "-".join(self.stated.values()), *(self.stated.values() if self.is_alone else ())}

    def meets(self, other: "Part") -> bool:
        """Whether the two agree in every column that both have; without such a column, in their keys."""
        shared = self.stated.keys() & other.stated.keys()
        return (
            all(self.stated[name] == other.stated[name] for name in shared)
            if shared
            else self.key in other.keys
        )
