"""An offline, graph-based multi-object tracker.

`track` makes tracks from a video or from detections, `render` draws them, and `evaluate` scores them. `read`
and `write` exchange them with other tools.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tracklace.errors import InputError
    from tracklace.evaluation import evaluate
    from tracklace.interchange import read, write
    from tracklace.rendering import render
    from tracklace.settings import Settings
    from tracklace.tracking import track

__version__ = "0.2.0"
__all__ = ["InputError", "Settings", "evaluate", "read", "render", "track", "write"]

_HOMES = {
    "InputError": "errors",
    "Settings": "settings",
    "evaluate": "evaluation",
    "read": "interchange",
    "render": "rendering",
    "track": "tracking",
    "write": "interchange",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts without NumPy, pandas or Numba.
    if name not in _HOMES:
        raise AttributeError(f"module 'tracklace' has no attribute {name!r}")
    return getattr(import_module(f"tracklace.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
