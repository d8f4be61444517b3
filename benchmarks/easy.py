"""Scenes whose right answer is plain to see.

python benchmarks/easy.py [SEED] [COUNT]

Each object keeps to its own patch of the picture and is detected with a good score, so linking each
box to the nearest one in the frame before gets nearly every scene right. Sizes, speeds and frame
rates range widely. Prints the scenes where `tracklace.track` reaches less than 0.95 IDF1 on any one
object, then a count.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

import tracklace

MOTIONS = ("straight", "stop-and-go", "circle", "bounce", "brownian", "formation")


class Recipe(NamedTuple):
    motion: str
    objects: int
    frames: int
    fps: float
    size: float  # pixels
    speed: float  # box sizes a frame
    slow_company: int  # larger, surer objects that barely move
    miss_rate: float


def draw_recipe(rng: np.random.Generator) -> Recipe:
    def between(low: float, high: float) -> float:
        return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.2g}")

    fps = float(rng.choice([1 / 300, 0.1, 1, 5, 10, 25, 30, 30, 60, 240, 1000]))
    counts = round(between(1, 60)), round(between(20, 400))
    company, misses = int(rng.choice([0, 0, 5])), float(rng.choice([0, 0, 0.03]))
    return Recipe(str(rng.choice(MOTIONS)), *counts, fps, between(2, 300), between(0.02, 10), company, misses)


def paths(rng: np.random.Generator, recipe: Recipe) -> np.ndarray:
    """(frames, objects, 2) centres, far enough apart that no two can be confused."""
    count, step, t = recipe.objects, recipe.speed * recipe.size, np.arange(recipe.frames)[:, None]
    pace = step * rng.uniform(0.6, 1, count) * rng.choice([-1, 1], count)
    phase, flat = rng.uniform(0, 40, count), np.zeros((recipe.frames, count))
    radius = max(3 * recipe.size, 5 * step)
    x, y = {
        "straight": lambda: (t * pace, flat),
        "formation": lambda: (t * step + flat, flat),
        "stop-and-go": lambda: (np.cumsum(pace * ((t + phase) // 20 % 2), axis=0), flat),
        "bounce": lambda: (pace * np.abs((t + phase) % 40 - 20), flat),
        "circle": lambda: (
            radius * np.cos(phase + t * pace / radius),
            radius * np.sin(phase + t * pace / radius),
        ),
        "brownian": lambda: np.cumsum(rng.normal(0, step / 2**0.5, (2, recipe.frames, count)), axis=1),
    }[recipe.motion]()
    lane = 2 * np.abs(y).max() + 4 * recipe.size + 12 * step
    centres = np.stack([x + rng.uniform(0, lane, count), y + lane * np.arange(count)], axis=-1)
    return centres - centres.min(axis=(0, 1)) + 2 * recipe.size


def scene(rng: np.random.Generator, recipe: Recipe) -> pd.DataFrame:
    """Detections, with the true identity in `truth`."""
    centres, company = paths(rng, recipe), np.arange(recipe.slow_company)
    below = centres[..., 1].max() + recipe.size * (12 + 12 * recipe.speed)
    x = recipe.size * (10 + 15 * company + 0.03 * np.arange(recipe.frames)[:, None])
    centres = np.concatenate([centres, np.stack([x, np.full_like(x, below)], axis=-1)], axis=1)
    frame, truth = np.nonzero(rng.random(centres.shape[:2]) >= recipe.miss_rate)
    is_company = truth >= recipe.objects
    size = recipe.size * np.where(is_company[:, None], [2, 5], 1) * rng.normal(1, 0.015, (len(frame), 2))
    corner = centres[frame, truth] - size / 2 + size * rng.normal(0, 0.015, size.shape)
    score = np.minimum(rng.normal(np.where(is_company, 0.9, 0.8), 0.03), 0.99)
    boxes = dict(zip(("left", "top", "width", "height"), np.c_[corner, size].T, strict=True))
    return pd.DataFrame({"frame": frame, **boxes, "score": score, "truth": truth})


def worst_idf1(detections: pd.DataFrame, tracks: pd.DataFrame) -> float:
    """The lowest overlap, over the objects, between an object's boxes and those of its best track."""
    kept = tracks.dropna(subset="detection_id")
    truth = detections["truth"].to_numpy()[kept["detection_id"].to_numpy(int)]
    if len(set(truth)) < detections["truth"].nunique():
        return 0.0
    shared = pd.crosstab(truth, kept["track_id"].to_numpy()).to_numpy()
    given = detections["truth"].value_counts().sort_index().to_numpy()
    return float((2 * shared / (given[:, None] + shared.sum(axis=0))).max(axis=1).min())


def failures(track: Callable[..., pd.DataFrame], seed: int, count: int) -> list[tuple[Recipe, float]]:
    failed = []
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        detections = scene(rng, recipe := draw_recipe(rng))
        if (score := worst_idf1(detections, track(detections.drop(columns="truth"), fps=recipe.fps))) < 0.95:
            failed.append((recipe, round(score, 2)))
    return failed


if __name__ == "__main__":
    seed, count = (int(given) for given in [*sys.argv[1:], *("0", "300")[len(sys.argv) - 1 :]])
    failed = failures(tracklace.track, seed, count)
    print(*failed, f"{len(failed)} of {count} scenes fail", sep="\n")
