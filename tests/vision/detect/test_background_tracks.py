"""From a lab's footage to its tracks."""

import tracklace


def test_fourteen_fish_that_look_alike_have_fourteen_ids(benchmark_data):
    tracks = tracklace.track(video=benchmark_data / "clips" / "fourteen-fish.mp4", detector="background")
    assert tracks.track_id.nunique() == 14
    assert tracks.groupby("track_id").size().min() >= 195
