"""Numba's disk cache, made to notice a change in the helpers and constants that a kernel imports."""

import ast
import functools
import hashlib
import logging
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache

logger = logging.getLogger(__name__)


def keep_on_disk(dispatcher: Any) -> Any:
    """Give a Numba function a disk cache: beside its source, or in the user's cache if that is read-only."""
    try:
        dispatcher._cache = _ImportAwareCache(dispatcher.py_func)
    except RuntimeError:
        _say_once("No folder can hold the compiled kernels, so each run compiles; set NUMBA_CACHE_DIR to one")
    return dispatcher


class _ImportAwareCache(FunctionCache):  # type: ignore[misc]
    """Numba stamps machine code with the kernel's own file, though code from other files is built into it."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._stamped = False

    def load_overload(self, signature: Any, context: Any) -> Any:
        if not self._stamped:  # on first use, so that kernels which are never called cost nothing
            source = Path(self._py_func.__code__.co_filename)
            self._cache_file._source_stamp = _stamp(source, self._py_func.__module__.partition(".")[0])
            self._stamped = True
        try:
            compiled = super().load_overload(signature, context)
        except (ImportError, AttributeError):  # Numba reads an outdated index, whose classes may have gone
            self.flush()
            compiled = None
        if compiled is None:
            _say_once("Compiling kernels for their first use; later runs skip this")
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        from filelock import FileLock

        # Two processes that save different signatures at once would give them the same file.
        with FileLock(Path(self.cache_path, "kernels.lock")):
            super().save_overload(signature, compiled)


@functools.cache
def _stamp(source: Path, package: str) -> list[str]:
    """Digests of a file and of all that it imports from `package`, directly or not."""
    files = [source]
    for file in files:
        files += [imported for imported in _read(file, package)[1] if imported not in files]
    return [_read(file, package)[0] for file in files]


@functools.cache
def _read(file: Path, package: str) -> tuple[str, list[Path]]:
    """A file's digest, and the files of `package` that it imports."""
    text = file.read_bytes()
    names = {
        name
        for node in ast.parse(text).body
        if isinstance(node, ast.ImportFrom) and f"{node.module}.".startswith(f"{package}.")
        for alias in node.names
        for name in (node.module, f"{node.module}.{alias.name}")
    }
    root = next((folder.parent for folder in file.parents if folder.name == package), file.parent)
    stems = [root.joinpath(*str(name).split(".")) for name in sorted(names, key=str)]
    found = [path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py")]
    # Kernels take settings as arguments, so a new setting need not recompile them.
    imported = [
        path for path in found if path.is_file() and not path.is_relative_to(root / package / "settings")
    ]
    return hashlib.sha256(text).hexdigest(), imported


@functools.cache
def _say_once(message: str) -> None:
    logger.warning(message)
