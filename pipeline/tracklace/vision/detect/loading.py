"""Loading a transformers object detector: safetensors only, with none of its own code run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tracklace.errors import InputError

_ADVICE = "give `background`, or the Hugging Face id or folder of an object detector with safetensors weights"


def load_pretrained(name: str) -> tuple[Any, Any]:
    """The model and its image processor. Raises `InputError` if `name` is not a whole detector."""
    # Both are read on import or at load. The second stops the Hub being asked to convert pickled weights.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    from safetensors import SafetensorError

    with quiet():
        try:
            try:
                return _load(name, local_files_only=True)  # once downloaded, no request is made
            except OSError:
                return _load(name, local_files_only=False)
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise InputError(
                f"detector {name!r} does not load ({first_sentence(error)}); {_ADVICE}"
            ) from error


def _load(name: str, local_files_only: bool) -> tuple[Any, Any]:
    import torch
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    options = {"trust_remote_code": False, "local_files_only": local_files_only}
    model, report = AutoModelForObjectDetection.from_pretrained(
        name, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **options
    )
    if report["missing_keys"]:  # transformers would fill them at random
        raise ValueError(f"it has no weights for {min(report['missing_keys'])}")
    return model.requires_grad_(False), AutoImageProcessor.from_pretrained(name, **options)


def first_sentence(error: Exception) -> str:
    """The cause in a model library's error, without the advice that follows it."""
    return str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")


@contextmanager
def quiet() -> Iterator[None]:
    """Without transformers' progress bar and its table of unused weights."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(
        lambda bar, arguments, options: bar(*arguments, **options | {"disable": True})
    )
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
