"""Loading a timm or transformers image model, or a tuned detector's appearance head."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch

from tracklace.vision.detect.hub.network import load_detector
from tracklace.vision.embed.head import CROP_SIZE, AppearanceHead, backbone_of, stripe_features
from tracklace.vision.embed.histograms import STRIPES, centre_weights
from tracklace.vision.pretrained import from_transformers, loading
from tracklace.vision.tuned import has_head

IMAGENET_CLASSES = 1000
EARLY_STRIDE = 8  # a classifier's later stages learn to ignore what tells one person from another
EARLY_CROP_SIZE = (64, 128)
DEFAULT_SIDE = 224

_ADVICE = (
    "give `histograms`, `none`, or the Hugging Face id or folder of a timm or transformers image model "
    "with config.json and safetensors weights, such as timm/resnet18.a1_in1k"
)


class Network(NamedTuple):
    """A model, and how to feed it."""

    model: torch.nn.Module
    features: Callable[[torch.Tensor], torch.Tensor]  # from (n, 3, height, width) normalised pixels
    size: tuple[int, int]  # width, height
    mean: list[float]
    std: list[float]


def load_network(name: str) -> Network:
    """The image model with this Hub id or folder. Raises `InputError` if it does not load whole."""
    with loading(f"embed.backbone {name!r}", _ADVICE):
        if has_head(name):
            return _from_tuned_detector(Path(name))
        folder = Path(name) if Path(name).is_dir() else _download(name)
        config = json.loads((folder / "config.json").read_bytes())
        return _from_transformers(folder) if "model_type" in config else _from_timm(folder)


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    cached = [try_to_load_from_cache(name, file) for file in ("config.json", "model.safetensors")]
    if all(isinstance(path, str) for path in cached):  # once downloaded, no request is made
        return Path(str(cached[0])).parent
    return Path(snapshot_download(name, allow_patterns=["*.json", "model*.safetensors"]))


def _from_tuned_detector(folder: Path) -> Network:
    detector, processor = load_detector(str(folder))
    backbone, head = backbone_of(detector), AppearanceHead.load(folder)

    def embedded(pixels: torch.Tensor) -> torch.Tensor:
        return torch.as_tensor(head(stripe_features(backbone, pixels)))

    mean = processor.image_mean if processor.do_normalize else [0.0] * 3
    std = processor.image_std if processor.do_normalize else [1.0] * 3
    return Network(torch.nn.ModuleList([backbone, head]), embedded, CROP_SIZE, mean, std)


def _from_timm(folder: Path) -> Network:
    import timm

    if not (folder / "model.safetensors").is_file():  # timm would go on to look for a pickle
        raise ValueError("it has no model.safetensors")
    model = timm.create_model(f"local-dir:{folder}", pretrained=True)
    config = timm.data.resolve_model_data_config(model)
    stages = getattr(model, "feature_info", None)
    strides = [stage["reduction"] for stage in stages] if isinstance(stages, list) else []
    general = model.num_classes == IMAGENET_CLASSES and not model.pretrained_cfg.get("fixed_input_size")
    if general and EARLY_STRIDE in strides and hasattr(model, "forward_intermediates"):
        early = {"indices": [strides.index(EARLY_STRIDE)], "stop_early": True, "intermediates_only": True}

        def stripes(pixels: torch.Tensor) -> torch.Tensor:
            (maps,) = model.forward_intermediates(pixels, **early)
            rows = maps.float() @ torch.tensor(centre_weights(maps.shape[3])).float().to(maps.device)
            return torch.nn.functional.adaptive_avg_pool1d(rows, STRIPES)

        return Network(model, stripes, EARLY_CROP_SIZE, config["mean"], config["std"])

    def pooled(pixels: torch.Tensor) -> torch.Tensor:
        return torch.as_tensor(model.forward_head(model.forward_features(pixels), pre_logits=True))

    _, height, width = config["input_size"]
    return Network(model, pooled, (width, height), config["mean"], config["std"])


def _from_transformers(folder: Path) -> Network:
    from transformers import AutoModel

    model, processor, missing = from_transformers(AutoModel, folder)
    if untrained := {key for key in missing if "pooler" not in key}:
        raise ValueError(f"it has no weights for {min(untrained)}")
    has_pooler = not missing
    model = getattr(model, "vision_model", model)  # the image half of CLIP and its kin

    def pooled(pixels: torch.Tensor) -> torch.Tensor:
        output = model(pixel_values=pixels)
        if has_pooler and output.get("pooler_output") is not None:
            return torch.as_tensor(output.pooler_output)
        hidden = output.last_hidden_state
        return torch.as_tensor(hidden.mean((2, 3)) if hidden.ndim == 4 else hidden.mean(1))

    size = processor.crop_size if getattr(processor, "do_center_crop", False) else processor.size
    width, height = (size.get(side) or DEFAULT_SIDE for side in ("width", "height"))
    return Network(model, pooled, (width, height), processor.image_mean, processor.image_std)
