import numpy as np

from tracklace.errors import InputError


def test_a_split_adds_a_number_and_a_join_retires_one(sketch):
    for name, frames, left in (("a", range(20), 0), ("b", range(3, 8), 100), ("c", range(12, 20), 100)):
        sketch.track(name, frames, left)
    sketch.track("d", range(15, 20), 200)
    sketch.solve("forbid a9 a10", "link b7 c12", "forbid a4 a5")
    boxes = ["a0", "b3", "c12", "d15", "a10", "a5"]
    assert [sketch.number[box] for box in boxes] == [0, 1, 1, 3, 4, 6]


def test_a_further_correction_renumbers_no_track_that_it_leaves_alone(random_sketch):
    compared = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        sketch = random_sketch(rng)
        rows, before = [], {}
        for _ in range(4):
            try:
                after = {tuple(track): sketch.number[track[0]] for track in sketch.solve(*rows)}
            except InputError:
                break
            for track in before.keys() & after.keys():
                assert before[track] == after[track], (seed, rows)
                compared += 1
            before, action = after, rng.choice(["link", "forbid"])
            boxes = list(sketch.boxes) if action == "link" else max(after, key=len)
            rows.append(" ".join([action, *rng.choice(boxes, 2, replace=False)]))
    assert compared > 500
