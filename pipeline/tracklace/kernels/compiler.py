"""The decorators that compile a function with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from tracklace.kernels.cache import keep_on_disk

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise; NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz", "arcp"}}
_OPTIONS |= {"no_cfunc_wrapper": True}  # nothing calls them from C, and it takes time to compile


def kernel(function: _Function) -> _Function:
    """Compile a function with Numba on its first call, and keep the machine code on disk."""
    return cast(_Function, keep_on_disk(numba.njit(**_OPTIONS)(function)))


def inlined(function: _Function) -> _Function:
    """Compile a small helper into the kernels that call it. It may not allocate or return an array.

    In return it does not count references to its arguments, which would cost more than its work.
    Python cannot call the compiled form, which spares the time to compile a wrapper.
    """
    return cast(_Function, register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function))
