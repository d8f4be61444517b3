"""Which revision of a model on the Hugging Face Hub this machine would load."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def hub_constants() -> ModuleType:
    """The Hub client's settings, such as where its caches are."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # which the import reads
    from huggingface_hub import constants

    return constants


def revision_file(name: str) -> Path | None:
    """The file of the Hub's cache that names the model's commit, if it is a Hub model that is on disk."""
    if not _is_on_hub(name):
        return None
    file = Path(hub_constants().HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "refs", "main")
    return file if file.is_file() else None


def revision(name: str) -> str | None:
    """The commit of a Hub model, which is asked for only if the model is not on disk; else None."""
    if _is_on_hub(name) and not revision_file(name):
        _fetch_config(name)
    file = revision_file(name)
    return file.read_text().strip() if file else None


@cache
def _fetch_config(name: str) -> None:
    from huggingface_hub import hf_hub_download

    with suppress(OSError, ValueError):  # loading the model says what is wrong
        hf_hub_download(name, "config.json")


def _is_on_hub(name: str) -> bool:
    return bool(_HUB_ID.fullmatch(name)) and not Path(name).exists()
