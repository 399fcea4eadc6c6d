"""What the poster reports (Tatton, Ayday, Yoo and Halimi, CHIL 2022)."""

from pathlib import Path

import polars as pl

from forewarn.studies.sharetrace.networks import SYNTHETIC
from forewarn.tables.read import refusing_unreadable

# Table 1: the reach ratio, and 1.96 standard errors.
RATIOS = {
    "LFR": (0.88, 0.14),
    "RGG": (0.74, 0.12),
    "CSFG": (0.90, 0.14),
    "Synthetic": (0.85, 0.08),
    "Thiers13": (0.58, 0.01),
    "InVS15": (0.63, 0.01),
    "SFHH": (0.60, 0.01),
    "Real-world": (0.60, 0.01),
}
# At the usual tolerance, as shares of the most: 99% of updates, and the medians of the others.
EFFICIENCY = {"updates": 0.99, "messages": 0.15, "seconds": 0.13}
# Run time against contacts, with 1.96 standard errors.
FIT = {
    "Seconds a contact": (1.1e-3, 1e-4),
    "Seconds at no contacts": (4.3, 1.6),
    "R²": (0.52, None),
}

_FILES = {
    ("updates", "tolerance"): "tolerance-updates",
    ("messages", "tolerance"): "tolerance-messages",
    ("seconds", "tolerance"): "tolerance-runtime",
    ("ratio", "tolerance"): "ratio-tolerance",
    ("ratio", "transmission"): "ratio-transmission",
}


def box_plot(data: Path | None, measure: str, setting: str) -> pl.DataFrame | None:
    """The points behind one of the poster's box plots, under our names."""
    if data is None or (measure, setting) not in _FILES:
        return None
    rows = _read(data, _FILES[measure, setting])
    return rows.select(pl.nth(0).alias(measure), (pl.nth(1) / 10).round(1).alias(setting))


def run_times(data: Path | None) -> pl.DataFrame | None:
    if data is None:
        return None
    names = pl.col("Graph").replace_strict(dict(enumerate(SYNTHETIC, 1)))
    return _read(data, "scalability").select(
        graph=names, contacts="Edges", seconds="RuntimeInSeconds"
    )


def _read(data: Path, stem: str) -> pl.DataFrame:
    path = data / "poster-figures" / f"{stem}.csv"
    with refusing_unreadable(str(path)):
        return pl.read_csv(path, glob=False)
