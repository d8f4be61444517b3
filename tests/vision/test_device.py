import pytest
import torch

from tracklace.errors import InputError
from tracklace.vision.device import Batcher, choose_device, fast_dtype


def pretend_gpus(monkeypatch, count, apple=False, broken=()):
    def ones(*shape, device):
        if device in broken:
            raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider")
        return torch.full(shape, 1.0)

    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: apple)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)


def test_a_gpu_is_used_if_there_is_one(monkeypatch):
    pretend_gpus(monkeypatch, 2)
    assert [str(choose_device(name)) for name in ("auto", "cuda:1", "cpu")] == ["cuda", "cuda:1", "cpu"]
    with pytest.raises(
        InputError, match="no device 'cuda:2' here; choose from auto, cpu, cuda, cuda:0, cuda:1"
    ):
        choose_device("cuda:2")
    assert [str(choose_device(f"auto:{card}")) for card in (0, 1)] == ["cuda:0", "cuda:1"]
    pretend_gpus(monkeypatch, 0)
    assert choose_device().type == "cpu"
    with pytest.raises(InputError, match="no device 'cuda' here"):
        choose_device("cuda")


@pytest.mark.parametrize(
    ("cards", "apple", "broken", "expected"),
    [
        (1, False, ["cuda"], "cpu"),
        (2, False, ["cuda"], "cuda:1"),
        (0, True, [], "mps"),
        (0, True, ["mps"], "cpu"),
    ],
)
def test_auto_is_the_best_device_that_works(monkeypatch, caplog, cards, apple, broken, expected):
    pretend_gpus(monkeypatch, cards, apple, broken)
    assert str(choose_device()) == expected
    assert [record.args[0] for record in caplog.records] == broken


def test_a_named_card_that_the_build_lacks_is_refused_in_one_line(monkeypatch):
    pretend_gpus(monkeypatch, 1, broken=["cuda"])
    with pytest.raises(
        InputError, match=r"^device cuda does not work \(.*no kernel image is available\); .*$"
    ):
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


@pytest.mark.parametrize(
    ("error", "expected", "message"),
    [
        (torch.OutOfMemoryError(), InputError, "too little free memory.*--device cpu"),
        (RuntimeError("MPS backend out of memory"), InputError, "too little free memory"),
        (RuntimeError("shapes differ"), RuntimeError, "shapes differ"),
    ],
)
def test_a_gpu_too_full_for_one_image_says_so(error, expected, message):
    def run(_batch):
        raise error

    with pytest.raises(expected, match=message):
        Batcher(8).map(run, range(20))
