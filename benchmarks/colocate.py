"""Contacts from visits, beside DuckDB and a BallTree.

python benchmarks/colocate.py [gowalla] [clustered]
"""

import os
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from colocate_rivals import with_ball_tree, with_duckdb
from graphs import SPAN, START
from timing import FOREWARN, Command, heading, row, run_chosen, side_by_side

import forewarn

HERE = Path(__file__).parent
GOWALLA = HERE.parents[1] / "shared/data/places/gowalla_events.csv.gz"
rng = np.random.default_rng(int(os.environ.get("SEED", "2027")))


def compare(title, visits, for_ball_tree, rounds):
    heading(title, "Forewarn (s)", "Rival (s)", "Ratio")
    with TemporaryDirectory() as folder:
        path, ours, theirs = (Path(folder, f"{stem}.parquet") for stem in ("in", "ours", "theirs"))
        visits.write_parquet(path)
        forewarn.colocate(visits.head(1000))  # Compile.
        command = Command(FOREWARN, "colocate", path, "--out", ours)
        races = {
            "DuckDB, in Python": (
                lambda: forewarn.write_table(forewarn.colocate(path), ours),
                partial(with_duckdb, path, theirs),
            ),
            "DuckDB, as commands": (
                command,
                Command(sys.executable, HERE / "colocate_rivals.py", path, theirs),
            ),
            f"BallTree, {for_ball_tree.height:,} visits": (
                partial(forewarn.colocate, for_ball_tree),
                partial(with_ball_tree, for_ball_tree),
            ),
        }
        for name, contenders in races.items():
            mine, rival = side_by_side(*contenders, rounds=rounds)
            row(name, mine, rival, f"{rival / mine:.1f}x")
        counts = [pl.read_parquet(file)["a", "b", "time"].n_unique() for file in (ours, theirs)]
        print(f"\nContacts: {counts[0]:,} and {counts[1]:,}. Peak: {command.gigabytes():.2f} GB")


def gowalla():
    if not GOWALLA.exists():
        print(f"\nSkipped: {GOWALLA} is missing.")
        return
    names = ["person", "time", "lat", "lon", "venue"]
    visits = pl.read_csv(GOWALLA, separator="\t", has_header=False, new_columns=names).drop("venue")
    visits = visits.with_columns(pl.col("time").str.to_datetime("%FT%TZ").dt.epoch("s"))
    compare("Gowalla", visits, visits, 5)


def clustered():
    """500,000 people, over 14 days, at 100,000 venues of uneven popularity in a city."""
    size, venues = 10_000_000, rng.normal([40.7, -74], 0.15, (100_000, 2))
    points = venues[(len(venues) * rng.random(size) ** 1.5).astype(int)]
    lat, lon = (points + rng.normal(0, 0.0002, (size, 2))).T
    people, times = rng.integers(0, 500_000, size), START + rng.integers(0, SPAN, size)
    visits = pl.DataFrame({"person": people, "time": times, "lat": lat, "lon": lon})
    compare("Clustered", visits, visits.filter(pl.col("time") < START + 21_600), 3)


if __name__ == "__main__":
    run_chosen([gowalla, clustered])
