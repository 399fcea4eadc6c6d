"""Contacts as ShareTrace takes them."""

import polars as pl

from forewarn.tables.schemas import CONTACTS
from forewarn.tables.timeline import Timeline

CONTACTS_MET = CONTACTS.essentials()


def latest_times(met: pl.DataFrame, timeline: Timeline, buffer: int) -> pl.Series:
    """A dated contact may be as late as its day's end, and its buffer is on the wall clock."""
    if "until" not in met:
        return met["time"]
    day_ends = timeline.on_the_wall(met["until"], buffer) - buffer
    return day_ends.zip_with(met["until"] > met["time"], met["time"])
