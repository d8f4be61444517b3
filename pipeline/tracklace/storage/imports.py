"""The source files that a module's behaviour depends on, found from its imports without running it."""

import functools
import re
from pathlib import Path

# Parsing the library would add a tenth of a second to every command.
_IMPORT = re.compile(r"^( *)from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def with_imports(module: Path, package: Path, *, in_functions: bool = True, but: str = "") -> list[Path]:
    """The module, then the files of `package` that it imports with `from`, directly or not.

    `in_functions` follows indented imports too. `but` names a subpackage to pass over.
    """
    files, seen = [module], {module}
    for file in files:
        for imported in _imported_by(file, package, in_functions, but):
            if imported not in seen:
                seen.add(imported)
                files.append(imported)
    return files


@functools.cache
def _imported_by(file: Path, package: Path, in_functions: bool, but: str) -> list[Path]:
    stems = []
    for indent, parent, names in _IMPORT.findall(file.read_text("utf-8")):
        top, *parts = parent.split(".")
        if top == package.name and (in_functions or not indent):
            stems += [parts] if parts else []
            stems += [[*parts, name] for name in re.findall(r"\w+", names)]
    found = (_file_of(package, *stem) for stem in stems if stem[0] != but)
    return [file for file in found if file]


@functools.cache
def _file_of(package: Path, *parts: str) -> Path | None:
    stem = package.joinpath(*parts)
    return next(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")), None)
