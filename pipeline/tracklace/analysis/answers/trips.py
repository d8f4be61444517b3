"""Origins and destinations: the first and the last line, or zone, that each track passes."""

import numpy as np
import pandas as pd

PAIR = ["between", "origin", "destination"]


def trips(passages: pd.DataFrame, between: str, place: str, arrives: str, leaves: str) -> pd.DataFrame:
    """`tables.TRIPS` without `sequence` and the clock, by time.

    `passages` are crossings or visits; the last three arguments name their columns of places and times.
    """
    in_order = passages.sort_values(["track_id", arrives], kind="stable")
    first, last = (in_order.drop_duplicates("track_id", keep=end) for end in ("first", "last"))
    is_whole = first.index != last.index
    arrival = np.where(is_whole, last[arrives], np.nan)
    departure = np.fmin(first[leaves].to_numpy(), arrival)  # zones may overlap
    found = first[["track_id", "label"]].assign(
        between=between,
        origin=first[place],
        destination=last[place].where(is_whole).array,
        start_time=departure,
        travel_seconds=arrival - departure,
    )
    return found.sort_values("start_time", kind="stable")


def trip_counts(travelled: pd.DataFrame) -> pd.DataFrame:
    """`tables.TRIP_COUNTS` without `sequence`: each origin, destination and class that occurs."""
    by_route = travelled.groupby([*PAIR, "label"], dropna=False)["travel_seconds"]
    return by_route.agg(trips="size", median_travel_seconds="median").reset_index()
