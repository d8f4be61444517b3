"""The columns of the answer tables. Times are seconds into the sequence, as in the tracks.

A clock is the date and time of day on the spot, without a zone; it is missing where the start is unknown.
"""

import pyarrow as pa


def _table(*columns: tuple[str, pa.DataType]) -> pa.Schema:
    return pa.schema([("sequence", pa.string()), *columns])


_TRACK = [("track_id", pa.int64()), ("label", pa.string())]
_CLOCK = pa.timestamp("us")
_LINE = [("line", pa.string()), ("direction", pa.string())]  # rightward or leftward; downward or upward
_PAIR = [
    ("between", pa.string()),  # lines or zones
    ("origin", pa.string()),
    ("destination", pa.string()),  # missing for a track that passed only once
]
BIN = [
    ("start_time", pa.float64()),  # before the first frame's, if the recording begins within the bin
    ("end_time", pa.float64()),
    ("start_clock", _CLOCK),
    ("utc_offset_hours", pa.float64()),
    ("observed_seconds", pa.float64()),
    ("is_partial", pa.bool_()),
]

PERIOD = _table(
    ("first_frame", pa.int64()),
    ("last_frame", pa.int64()),
    ("observed_seconds", pa.float64()),
    ("start_clock", _CLOCK),
    ("end_clock", _CLOCK),
    ("time_zone", pa.string()),
    ("clock_source", pa.string()),  # setting or input
    ("camera", pa.string()),  # as in SUMMARY, for the whole period
)

SUMMARY = _table(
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
)

POSITIONS = _table(
    *_TRACK,
    ("frame", pa.int64()),
    ("time", pa.float64()),
    ("x_metres", pa.float64()),  # missing near or beyond the horizon
    ("y_metres", pa.float64()),
    ("metres_per_second", pa.float64()),
)

CROSSINGS = _table(
    *_LINE,
    *_TRACK,
    ("frame", pa.int64()),  # the first on the far side
    ("time", pa.float64()),
    ("clock", _CLOCK),
    ("pixels_per_second", pa.float64()),
    ("metres_per_second", pa.float64()),
)

LINE_COUNTS = _table(*_LINE, ("label", pa.string()), ("crossings", pa.int64()))

LINE_BINS = _table(*_LINE, ("label", pa.string()), *BIN, ("crossings", pa.int64()))

LINE_SPEEDS = _table(
    *_LINE,
    ("label", pa.string()),  # missing in the row for all classes together
    ("measured", pa.int64()),  # crossings whose speed is known
    ("unit", pa.string()),
    *((statistic, pa.float64()) for statistic in ("mean", "median", "percentile_85", "max")),
)

VISITS = _table(
    ("zone", pa.string()),
    *_TRACK,
    ("first_frame", pa.int64()),
    ("last_frame", pa.int64()),
    ("start_time", pa.float64()),
    ("dwell_seconds", pa.float64()),
    ("end_time", pa.float64()),
    ("start_clock", _CLOCK),
)

ZONE_DWELL = _table(
    ("zone", pa.string()),
    ("label", pa.string()),
    ("tracks", pa.int64()),
    ("visits", pa.int64()),
    ("total_seconds", pa.float64()),
    ("mean_seconds", pa.float64()),  # of a visit; missing where there was none
)

ZONE_BINS = _table(("zone", pa.string()), ("label", pa.string()), *BIN, ("visits", pa.int64()))

TRIPS = _table(
    *_PAIR,
    *_TRACK,
    ("start_time", pa.float64()),  # on leaving the origin
    ("start_clock", _CLOCK),
    ("travel_seconds", pa.float64()),
)

TRIP_COUNTS = _table(
    *_PAIR,
    ("label", pa.string()),
    ("trips", pa.int64()),
    ("median_travel_seconds", pa.float64()),
)

TRIP_BINS = _table(*_PAIR, ("label", pa.string()), *BIN, ("trips", pa.int64()))

# The endings of the columns that are null where the frame rate is unknown.
TIMED = ("time", "_seconds", "_per_second")

SCHEMAS = {
    "period": PERIOD,
    "summary": SUMMARY,
    "positions": POSITIONS,
    "crossings": CROSSINGS,
    "line_counts": LINE_COUNTS,
    "line_bins": LINE_BINS,
    "line_speeds": LINE_SPEEDS,
    "visits": VISITS,
    "zone_dwell": ZONE_DWELL,
    "zone_bins": ZONE_BINS,
    "trips": TRIPS,
    "trip_counts": TRIP_COUNTS,
    "trip_bins": TRIP_BINS,
}
