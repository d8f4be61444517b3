import os

from tracklace.storage import cache
from tracklace.storage.cache import Cache


def test_a_remembered_digest_does_not_survive_an_edit_that_keeps_size_and_time(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_REMEMBER_FROM_BYTES", 1)
    store, path, copy = Cache(tmp_path / "cache"), tmp_path / "a.mp4", tmp_path / "b.mp4"
    for file in (path, copy):
        file.write_text("one")
    first, state = store.content_digest(path), path.stat()
    assert store.content_digest(copy) == first
    with monkeypatch.context() as patch:
        patch.delattr(cache, "file_digest")
        assert store.content_digest(path) == first

    while path.stat().st_ctime_ns == state.st_ctime_ns:  # until the file system's clock has ticked
        path.write_text("two")
    os.utime(path, ns=(state.st_atime_ns, state.st_mtime_ns))
    assert store.content_digest(path) != first


def test_pruning_keeps_each_stages_newest_entries(tmp_path):
    store = Cache(tmp_path)
    for age, (stage, key) in enumerate(
        [("detect", "new"), ("detect", "mid"), ("detect", "old"), ("embed", "a")]
    ):
        store.chunks(stage, key).mkdir(parents=True)
        (chunk := store.chunks(stage, key) / "chunk").write_bytes(bytes(10_000))
        os.utime(chunk, (100 - age, 100 - age))
    store.prune(budget_bytes=25_000)
    assert sorted(entry.name for entry in tmp_path.glob("*/*")) == ["a", "mid", "new"]
