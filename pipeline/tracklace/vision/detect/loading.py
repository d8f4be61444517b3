"""Loading a transformers object detector."""

from typing import Any

from tracklace.vision.pretrained import from_transformers, loading

_ADVICE = "give `background`, or the Hugging Face id or folder of an object detector with safetensors weights"


def load_pretrained(name: str) -> tuple[Any, Any]:
    """The model and its image processor. Raises `InputError` if `name` is not a whole detector."""
    with loading(f"detector {name!r}", _ADVICE):
        from transformers import AutoModelForObjectDetection as Detector

        try:  # once downloaded, no request is made
            model, processor, missing = from_transformers(Detector, name, local_files_only=True)
        except OSError:
            model, processor, missing = from_transformers(Detector, name)
        if missing:
            raise ValueError(f"it has no weights for {min(missing)}")
    return model.requires_grad_(False), processor
