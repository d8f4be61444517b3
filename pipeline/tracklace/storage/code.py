"""Digests of source code, so that a result is not reused after the code that made it has changed."""

import functools
from pathlib import Path

from tracklace.storage.cache import digest, file_digest, files_in
from tracklace.storage.imports import with_imports

LIBRARY = Path(__file__).parents[1]


def package_files(package: Path) -> list[Path]:
    """All of a package's source, weights and templates."""
    folders = sorted(folder for folder in package.glob("**/") if folder.name != "__pycache__")
    return [file for folder in folders for file in files_in(folder)]


@functools.cache
def package_digest(package: Path) -> str:
    """The digest of `package_files`."""
    return digest(list(map(file_digest, package_files(package))))


@functools.cache
def imports_digest(module: Path) -> str:
    """The digest of a module, the library's modules that it imports at any depth, and their data files."""
    modules = with_imports(module, LIBRARY)
    beside = [file for folder in sorted({path.parent for path in modules}) for file in files_in(folder)]
    return digest([file_digest(file) for file in modules + [f for f in beside if f.suffix != ".py"]])
