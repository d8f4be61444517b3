import gc
import os
import shutil
from pathlib import Path

import pytest

# As the command does; searching torch's and Numba's objects takes a tenth of the time.
gc.set_threshold(100_000)


def pytest_collection_modifyitems(items):
    """This test compiles kernels of its own. Meanwhile, another process fills the cache for all the rest."""
    items.sort(key=lambda item: item.name != "test_no_kernel_leaves_its_arrays")


@pytest.fixture(scope="session")
def benchmark_data():
    """The folder that holds train/ and val/. Its licence keeps it out of the repository."""
    folder = Path(os.environ.get("TRACKLACE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (folder / "val").is_dir():
        pytest.skip("needs the benchmark data; set TRACKLACE_DATA to the folder that holds train/ and val/")
    return folder


@pytest.fixture
def written(monkeypatch):
    """The texts that this process has drawn on videos, in order."""
    import cv2

    texts, put_text = [], cv2.putText
    monkeypatch.setattr(
        cv2, "putText", lambda image, text, *more: (texts.append(text), put_text(image, text, *more))
    )
    return texts


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, tmp_path):
    """A tab in which no script may fail or reach beyond this machine. Leaves a screenshot in `tmp_path`."""
    tab, faults, own = (
        browser.new_page(viewport={"width": 1280, "height": 800}),
        [],
        ("http://127.0.0.1:", "file:"),
    )
    tab.set_default_timeout(180_000)  # the first run compiles kernels
    tab.on("pageerror", faults.append)
    tab.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield tab
    tab.screenshot(path=tmp_path / "page.png", full_page=True)
    tab.close()
    assert faults == []
