"""The columns of the answer tables. Times are seconds into the sequence, as in the tracks."""

import pyarrow as pa

_SEQUENCE = ("sequence", pa.string())
_TRACK = [("track_id", pa.int64()), ("label", pa.string())]

SUMMARY = pa.schema(
    [
        _SEQUENCE,
        *_TRACK,
        ("first_frame", pa.int64()),
        ("last_frame", pa.int64()),
        ("start_time", pa.float64()),
        ("duration_seconds", pa.float64()),
        ("detections", pa.int64()),
        ("camera", pa.string()),  # fixed, assumed_fixed, compensated, or refused (no lengths or speeds)
        ("path_pixels", pa.float64()),
        ("pixels_per_second", pa.float64()),
        ("path_metres", pa.float64()),  # missing without reference points, or for a track near the horizon
        ("metres_per_second", pa.float64()),
        ("weakest_link", pa.float32()),  # the lowest link_probability; missing for a single detection
        ("weakest_link_frame", pa.int64()),
    ]
)

POSITIONS = pa.schema(
    [
        _SEQUENCE,
        *_TRACK,
        ("frame", pa.int64()),
        ("time", pa.float64()),
        ("x_metres", pa.float64()),  # missing near or beyond the horizon
        ("y_metres", pa.float64()),
        ("metres_per_second", pa.float64()),
    ]
)

CROSSINGS = pa.schema(
    [
        _SEQUENCE,
        ("line", pa.string()),
        ("direction", pa.string()),  # rightward or leftward; downward or upward for a flatter line
        *_TRACK,
        ("frame", pa.int64()),  # the first on the far side
        ("time", pa.float64()),
    ]
)

LINE_COUNTS = pa.schema(
    [
        _SEQUENCE,
        ("line", pa.string()),
        ("direction", pa.string()),
        ("label", pa.string()),
        ("crossings", pa.int64()),
    ]
)

VISITS = pa.schema(
    [
        _SEQUENCE,
        ("zone", pa.string()),
        *_TRACK,
        ("first_frame", pa.int64()),
        ("last_frame", pa.int64()),
        ("start_time", pa.float64()),
        ("dwell_seconds", pa.float64()),
    ]
)

ZONE_DWELL = pa.schema(
    [
        _SEQUENCE,
        ("zone", pa.string()),
        ("label", pa.string()),
        ("tracks", pa.int64()),
        ("visits", pa.int64()),
        ("total_seconds", pa.float64()),
        ("mean_seconds", pa.float64()),  # of a visit; missing where there was none
    ]
)

# The columns that are null where the frame rate is unknown.
TIMED = ("time", "start_time", "duration_seconds", "pixels_per_second", "metres_per_second")

SCHEMAS = {
    "summary": SUMMARY,
    "positions": POSITIONS,
    "crossings": CROSSINGS,
    "line_counts": LINE_COUNTS,
    "visits": VISITS,
    "zone_dwell": ZONE_DWELL,
}
