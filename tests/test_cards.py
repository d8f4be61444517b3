import threading

from tracklace.execution import cards, serial


def test_each_card_gets_a_thread_of_chunks(monkeypatch):
    for module in (cards, serial):
        monkeypatch.setattr(module, "cuda_cards", lambda: 3)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    together = threading.Barrier(3, timeout=30)

    def devices(_chunk):
        together.wait()
        return cards.own_device("auto"), cards.own_device("auto"), cards.own_device("cuda:1")

    assert set(serial.side_by_side(devices, range(6))) == {
        (f"auto:{n}", f"auto:{n}", "cuda:1") for n in range(3)
    }
