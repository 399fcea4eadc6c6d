"""Figures for the studies' pages."""

import base64
import io
from collections.abc import Mapping

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from forewarn.studies.measures import ratio

OURS, THEIRS = "#1f5fa8", "#b26a00"
_BINS = [0.003, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32]


def as_image(figure: Figure) -> str:
    """An address that holds the whole picture."""
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()


def calibration(studies: Mapping[str, pl.DataFrame]) -> str:
    """Each frame has a row for each person in each `outbreak`: `probability` and `infected`."""
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    for axes, (title, people) in zip(figure.subplots(1, 2), studies.items(), strict=False):
        binned = people.with_columns(bin=np.searchsorted(_BINS, people["probability"].to_numpy()))
        for rows in binned.partition_by("bin"):
            each = (
                rows.group_by("outbreak").agg(pl.col("infected").sum(), pl.len()).sort("outbreak")
            )
            share, low, high = ratio(each["infected"].to_numpy(), each["len"].to_numpy())
            errors = [[max(share - low, 0)], [max(high - share, 0)]]
            axes.errorbar(rows["probability"].mean(), share, errors, fmt="o", color=OURS)
        axes.plot([1e-3, 1], [1e-3, 1], color="#596473", linewidth=0.8)
        axes.set(xscale="log", yscale="log", xlim=(1e-3, 1), ylim=(1e-3, 1), title=title)
        axes.set(xlabel="Probability given", ylabel="Share infected")
    for unused in figure.axes[len(studies) :]:
        unused.set_visible(False)
    return as_image(figure)
