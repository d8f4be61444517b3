"""Choosing the runtime of a transformers detector, and keeping its conversion on disk."""

import logging
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

import tracklace
from tracklace.execution.cards import cuda_cards
from tracklace.storage.cache import digest, file_digest
from tracklace.storage.user_code import file_states
from tracklace.vision.detect.hub.quantised import EXACT, QUANTISED, QuantisedNetwork
from tracklace.vision.detect.predictor import Detector
from tracklace.vision.revisions import hub_constants, revision

logger = logging.getLogger(__name__)

MIN_PARAMETERS = 5_000_000  # a smaller network would not win back the time that converting it takes
KEPT_CONVERSIONS = 4  # of some 200 MB each


def load_hub_detector(name: str, device: str) -> Detector:
    """On a CPU, a DETR is converted once, and loads without torch from then on. All else runs under torch."""
    folder = _conversion_folder(name) if _is_cpu(device) else None
    if folder and folder.is_dir():
        return QuantisedNetwork(name, folder)
    from tracklace.vision.detect.hub.input import takes_any_size
    from tracklace.vision.detect.hub.network import Network, load_detector

    model, processor = load_detector(name)
    is_large = model.num_parameters() >= MIN_PARAMETERS
    if folder and is_large and model.config.model_type == "detr" and takes_any_size(processor):
        try:
            _convert_once(name, model, processor, folder)
            return QuantisedNetwork(name, folder)
        except (
            Exception
        ) as error:  # a cache that cannot be written, or a release that the exporter lags behind
            logger.warning("%s runs slowly, as it was not converted: %s", name, str(error).partition("\n")[0])
    return Network(name, model, processor, device)


def _is_cpu(device: str) -> bool:
    may_have_gpu = cuda_cards() or sys.platform == "darwin" or Path("/dev/kfd").exists()  # the last is AMD's
    if device == "cpu" or (device == "auto" and not may_have_gpu):
        return True
    from tracklace.vision.device import choose_device

    return choose_device(device).type == "cpu"


def _conversion_folder(name: str) -> Path:
    """Among the assets of Hugging Face's cache, under a name for the weights and the code that converts."""
    weights = revision(name) or str(file_states([Path(name).resolve()]))
    key = digest(
        [name, weights, tracklace.__version__, file_digest(Path(__file__).with_name("conversion.py"))]
    )
    return Path(hub_constants().HF_ASSETS_CACHE, "tracklace", key)


def _convert_once(name: str, model: Any, processor: Any, folder: Path) -> None:
    from tracklace.vision.detect.hub.conversion import convert

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name("lock")):  # other workers wait, and then find it there
        if folder.is_dir():
            return
        logger.info("Converting %s for the CPU, which takes about a minute, once", name)
        earlier = sorted(filter(Path.is_dir, folder.parent.iterdir()), key=lambda each: -each.stat().st_mtime)
        for oldest in earlier[KEPT_CONVERSIONS - 1 :]:
            shutil.rmtree(oldest, ignore_errors=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            (partial := Path(scratch, "partial")).mkdir()
            convert(model, processor, partial / EXACT, partial / QUANTISED)
            partial.rename(folder)
