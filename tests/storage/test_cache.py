import os

from tracklace.storage import cache
from tracklace.storage.cache import Cache, code_digest


def test_a_remembered_digest_does_not_survive_an_edit_that_keeps_size_and_time(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_REMEMBER_FROM_BYTES", 1)
    store, path, copy = Cache(tmp_path / "cache"), tmp_path / "a.mp4", tmp_path / "b.mp4"
    for file in (path, copy):
        file.write_text("one")
    first, state = store.content_digest(path), path.stat()
    assert store.content_digest(copy) == first
    with monkeypatch.context() as patch:
        patch.delattr(cache, "_read_digest")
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


def test_the_code_digest_follows_source_but_not_compiled_or_left_out_files(tmp_path):
    def digest_after_writing(name):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
        return code_digest.__wrapped__(tmp_path, ("solver",))

    first = digest_after_writing("a.py")
    assert digest_after_writing("__pycache__/a.pyc") == digest_after_writing("solver/b.py") == first
    assert digest_after_writing("models/c.safetensors") != first
