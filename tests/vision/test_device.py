import pytest
import torch

from tracklace.errors import InputError
from tracklace.vision.device import Batcher, choose_device, fast_dtype


def pretend_gpus(monkeypatch, count):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)


def test_a_gpu_is_used_if_there_is_one(monkeypatch):
    pretend_gpus(monkeypatch, 2)
    assert [str(choose_device(name)) for name in ("auto", "cuda:1", "cpu")] == ["cuda", "cuda:1", "cpu"]
    with pytest.raises(
        InputError, match="no device 'cuda:2' here; choose from auto, cpu, cuda, cuda:0, cuda:1"
    ):
        choose_device("cuda:2")
    pretend_gpus(monkeypatch, 0)
    assert choose_device().type == "cpu"
    with pytest.raises(InputError, match="no device 'cuda' here"):
        choose_device("cuda")


@pytest.mark.parametrize(
    ("native", "on_cpu", "on_gpu"),
    [(True, torch.bfloat16, torch.bfloat16), (False, torch.float32, torch.float16)],
)
def test_bfloat16_only_where_it_is_native(monkeypatch, native, on_cpu, on_gpu):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation: native or including_emulation
    )
    assert (fast_dtype(torch.device("cpu")), fast_dtype(torch.device("cuda"))) == (on_cpu, on_gpu)


def test_a_gpu_too_full_for_one_image_says_so():
    def full(_batch):
        raise torch.OutOfMemoryError

    with pytest.raises(InputError, match=r"too little free memory.*--device cpu"):
        Batcher(8).map(full, range(20))
