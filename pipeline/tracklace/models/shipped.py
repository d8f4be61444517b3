"""The shipped weights, and where a `model` setting points."""

from pathlib import Path

from tracklace.errors import InputError

USE_MPN_WEIGHTS = ("mpn", "kalman", "flow")  # the last two learn nothing, but use its triage and refiner
_SHIPPED = Path(__file__).parent


def weights_path(matcher: str, model: str) -> Path:
    """The file for `default`, `simulated` or a path. Raises `InputError` if there is none."""
    matcher = "mpn" if matcher in USE_MPN_WEIGHTS else matcher
    shipped = {"default": f"{matcher}.safetensors", "simulated": f"{matcher}-simulated.safetensors"}
    path = _SHIPPED / shipped[model] if model in shipped else Path(model)
    if not path.is_file():
        names = [name for name, file in shipped.items() if (_SHIPPED / file).is_file()]
        choices = " or ".join([*names, "a file from `tracklace train`"])
        raise InputError(f"{model}: no such model for {matcher}; use {choices}")
    return path
