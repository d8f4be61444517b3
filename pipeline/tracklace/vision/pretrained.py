"""What loading a detector and a backbone share: safetensors only, with none of a model's own code run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from tracklace.errors import InputError


@contextmanager
def loading(what: str, advice: str) -> Iterator[None]:
    """Around the import and use of a model library, whose errors become an `InputError` of one line."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")  # or the Hub is asked to convert a pickle
    try:
        yield
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")  # less its own advice
        raise InputError(f"{what} does not load ({cause}); {advice}") from error


def from_transformers(auto_model: Any, name: str | Path, **options: bool) -> tuple[Any, Any, set[str]]:
    """The model, its image processor, and the names of the weights that were missing and are now random."""
    from transformers import AutoImageProcessor

    options["trust_remote_code"] = False
    with _quiet():
        model, report = auto_model.from_pretrained(
            name, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **options
        )
        return model, AutoImageProcessor.from_pretrained(name, **options), set(report["missing_keys"])


@contextmanager
def _quiet() -> Iterator[None]:
    """Without transformers' progress bar and its table of unused weights."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda bar, given, options: bar(*given, **options | {"disable": True}))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
