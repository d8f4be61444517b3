"""The app in Chromium, served by the real command. Screenshots are left in each test's `tmp_path`."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

AWKWARD = "<img src=x onerror=alert(1)>"


@pytest.fixture
def serve(start):
    """Start the command on a folder; gives its address, and a call that presses Ctrl-C."""

    def run(out):
        code = "from tracklace_stages.cli import console; console()"
        server = start(
            sys.executable,
            "-c",
            code,
            "review",
            "--out",
            out,
            "--no-browser",
            stdout=subprocess.PIPE,
            text=True,
        )

        def stop():
            server.send_signal(signal.SIGINT)
            assert server.wait(180) == 0

        return re.search(r"http://127\.0\.0\.1:\d+/\S+", server.stdout.readline())[0], stop

    return run


def shows(page, text):
    page.get_by_text(text).filter(visible=True).first.wait_for()


def answered(page, count):
    page.locator("body:not(.busy) #answer-count", has_text=f"({count})").wait_for()


def go_to(page, frame):
    """Waits until that very frame of the video is on the canvas."""
    page.locator("#question:not(.waiting)").wait_for(state="attached")
    page.fill("#frame", str(frame))
    page.press("#frame", "Enter")
    is_shown(page, frame)


def is_shown(page, frame):
    shows(page, re.compile(rf"^{frame / 10:.2f} s$"))
    grey = page.locator("#picture").evaluate(
        "(canvas) => canvas.getContext('2d').getImageData(8, 8, 1, 1).data[0]"
    )
    assert grey == pytest.approx(12 * (frame % 20), abs=4)


def click(page, x, y):
    """At these pixels of the video."""
    scale = page.locator("#picture").bounding_box()["width"] / 320
    page.click("#picture", position={"x": x * scale, "y": y * scale})


def test_two_rounds_a_reload_a_restart_and_an_undo(serve, page, out, spans, tmp_path):
    address, stop = serve(out)
    page.goto(address)
    shows(page, "Which of these show the same object?")
    page.locator(".option [aria-checked=false]").click()
    page.locator(".option image").wait_for()
    page.screenshot(path=tmp_path / "question.png")
    page.keyboard.press("Enter")
    answered(page, 1)
    shows(page, "3 tracks")

    go_to(page, 70)
    page.keyboard.press("Shift+ArrowRight")
    is_shown(page, 80)
    click(page, 152, 124)
    shows(page, re.compile("^Track 2frame 80$"))
    page.keyboard.press("s")
    answered(page, 2)
    page.wait_for_url(re.compile("index=80"))
    page.reload()
    answered(page, 2)
    is_shown(page, 80)
    stop()
    assert sorted(spans(out).values()) == [(0, 79), (0, 159), (0, 159), (80, 159)]
    shows(page, "tracklace review has stopped")

    address, stop = serve(out)
    page.goto(address)
    answered(page, 2)
    go_to(page, 80)
    click(page, 152, 124)
    page.keyboard.press("ArrowLeft")
    is_shown(page, 79)
    click(page, 150, 124)
    page.get_by_role("button", name="Same object", exact=True).click()
    page.locator("#message", has_text="2. Split track 2 at frame 80").wait_for()
    page.screenshot(path=tmp_path / "contradiction.png")
    page.keyboard.press("Escape")

    click(page, 150, 194)
    page.get_by_label("Class").fill(AWKWARD)
    page.get_by_role("button", name="Set class").click()
    answered(page, 3)
    page.get_by_role("tab", name="Lines and zones").click()
    page.get_by_role("button", name="Line", exact=True).click()
    click(page, 5, 20)
    page.keyboard.press("Control+z")  # takes back that point, and not the class
    click(page, 200, 20)
    click(page, 200, 235)
    page.locator("#totals tr", has_text=re.compile(f"rightward{re.escape(AWKWARD)}1")).wait_for()
    page.screenshot(path=tmp_path / "counts.png")

    page.get_by_role("tab", name="Answers").click()
    page.locator("#history li", has_text="Split").get_by_role("button", name="Undo").click()
    answered(page, 2)
    page.get_by_role("button", name="Play").click()
    is_shown(page, 159)
    shows(page, re.compile("All saved.*identity switches: 0"))
    assert spans(out) == dict.fromkeys([1, 2, 3], (0, 159)) and page.locator("img").count() == 0
    stop()


def test_ten_thousand_tracks_without_pixels(serve, page, cli):
    track, age = np.divmod(np.arange(80_000), 8)
    place = {
        "left": 60 * (track % 20) + age,
        "top": 60 * (track // 20 % 10),
        "width": 20,
        "height": 30,
        "score": 0.99,
    }
    pd.DataFrame({"frame": track // 10 + age, **place}).to_csv("many.csv", index=False)
    cli("track many.csv --fps 10 --out o --set graph.max_gap_seconds=0.5")
    page.goto(serve(Path("o"))[0])
    shows(page, "10,000 tracks")
    page.locator("#question:not(.waiting)").wait_for(state="attached")
    page.fill("#find", "9000")
    page.press("#find", "Enter")
    shows(page, re.compile("^Track 9000frame 899$"))
    assert page.locator("#strips .thumbnail").count() == 8
    page.keyboard.press("Delete")
    shows(page, "9,999 tracks")
    assert page.locator("*").count() < 1000  # the page does not grow with the tracks
    page.keyboard.press("Control+z")
    shows(page, "10,000 tracks")
