"""An offline, graph-based multi-object tracker."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tracklace.errors import InputError
    from tracklace.settings import Settings
    from tracklace.tracking import track

__version__ = "0.1.1"
__all__ = ["InputError", "Settings", "track"]

_HOMES = {"InputError": "errors", "Settings": "settings", "track": "tracking"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts without NumPy, pandas or Numba.
    if name not in _HOMES:
        raise AttributeError(f"module 'tracklace' has no attribute {name!r}")
    return getattr(import_module(f"tracklace.{_HOMES[name]}"), name)
