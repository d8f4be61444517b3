"""What the user has drawn on one sequence's picture. It is kept as JSON, apart from the settings."""

import json
from pathlib import Path
from typing import Self

from pydantic import Field

from tracklace.errors import InputError
from tracklace.settings.report import Line, ReferencePoints, ReportSettings, Shapes, Zone
from tracklace.settings.section import Section
from tracklace.storage.locations import stored_bytes


class Drawing(Section):
    """Shapes as in the `report` settings, and the arena outside which boxes are set aside."""

    lines: dict[str, Line] = Field(default={})
    zones: dict[str, Zone] = Field(default={})
    reference_points: ReferencePoints = ()
    arena: Zone | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        """An empty drawing if there is no file. Raises `InputError` for a malformed one."""
        try:
            return cls() if (text := stored_bytes(path)) is None else cls.parse(json.loads(text))
        except (InputError, ValueError, RecursionError) as error:
            raise InputError(f"{path}: {error}; mend the file, or delete it and draw again") from None

    def adds_to(self, earlier: Self) -> bool:
        """Whether it has a line, a zone or a reference point that the earlier drawing lacks."""
        new_shapes = self.lines.items() - earlier.lines.items() or self.zones.items() - earlier.zones.items()
        return bool(new_shapes) or self.reference_points not in ((), earlier.reference_points)

    def merged_into(self, settings: ReportSettings, sequence: str) -> ReportSettings:
        """The settings in which a sequence has these shapes too. Each replaces any of the same name."""
        if not (self.lines or self.zones or self.reference_points):
            return settings
        given = settings.shapes_for(sequence)
        values = {key: getattr(given, key) for key in Shapes.model_fields}
        values |= {"lines": given.lines | self.lines, "zones": given.zones | self.zones}
        values["reference_points"] = self.reference_points or given.reference_points
        return settings.model_copy(
            update={"sequences": settings.sequences | {sequence: Shapes.parse(values)}}
        )
