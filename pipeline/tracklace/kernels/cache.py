"""Numba's disk cache, made to notice a change in the helpers and constants that a kernel imports."""

import functools
import hashlib
import logging
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from tracklace.storage.imports import with_imports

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
        # Numba would load its whole compiler first, for half a second. Machine code needs only its runtime.
        rtsys.initialize(context)
        compiled = None
        try:
            with self._guard_against_spurious_io_errors():
                compiled = self._load_overload(signature, context)
        except (ImportError, AttributeError):  # Numba reads an outdated index, whose classes may have gone
            self.flush()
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
    folder = next((each for each in source.parents if each.name == package), source.parent / package)
    # Kernels take settings as arguments, so a new setting need not recompile them.
    return list(map(_digest, with_imports(source, folder, in_functions=False, but="settings")))


@functools.cache
def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@functools.cache
def _say_once(message: str) -> None:
    logger.warning(message)
