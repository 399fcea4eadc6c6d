"""The poster's figures, with ours beside them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forewarn.studies.plots import OURS, THEIRS, as_image
from forewarn.studies.sharetrace import poster

_LABELS = {
    "tolerance": "Send tolerance",
    "transmission": "Transmission rate",
    "updates": "Updates",
    "messages": "Messages",
    "seconds": "Run time",
    "ratio": "Actual over estimated reach",
}


def boxes(runs: pl.DataFrame, panels: Sequence[tuple[str, str]], data: Path | None) -> str:
    """A panel for each measure and setting."""
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    for index, (measure, setting) in enumerate(panels, 1):
        axes = figure.add_subplot(1, len(panels), index)
        theirs = poster.box_plot(data, measure, setting)
        shift = 0 if theirs is None else 0.02
        _draw_boxes(axes, runs, measure, setting, -shift, "Forewarn", OURS)
        if theirs is not None:
            _draw_boxes(axes, theirs, measure, setting, shift, "Poster", THEIRS)
        axes.set(title=_LABELS[measure], xlabel=_LABELS[setting], xlim=(0.03, 1.07))
        axes.set_ylim(bottom=0)
    figure.axes[0].legend(frameon=False)
    return as_image(figure)


def _draw_boxes(
    axes: Axes, runs: pl.DataFrame, measure: str, setting: str, shift: float, name: str, colour: str
) -> None:
    groups = runs.group_by(setting).agg(measure).sort(setting)
    axes.boxplot(
        groups[measure].to_list(),
        positions=groups[setting].to_numpy() + shift,
        widths=0.032,
        manage_ticks=False,
        patch_artist=True,
        label=name,
        boxprops={"facecolor": colour, "edgecolor": colour, "alpha": 0.55},
        medianprops={"color": "black"},
        whiskerprops={"color": colour},
        capprops={"color": colour},
        flierprops={"marker": ".", "markeredgecolor": colour, "markersize": 3},
    )


def errors(runs: pl.DataFrame) -> str:
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel=_LABELS["tolerance"], ylabel="Exposures that are wrong (%)")
    for rows in runs.partition_by("graph"):
        means = rows.group_by("tolerance").agg(pl.mean("wrong")).sort("tolerance")
        axes.plot(means["tolerance"], 100 * means["wrong"], marker="o", label=rows["graph"][0])
    axes.legend(frameon=False)
    return as_image(figure)


def run_times(ours: pl.DataFrame, theirs: pl.DataFrame | None) -> str:
    panels = {
        "Forewarn, two actors": ours,
        "Forewarn, one process": ours.with_columns(seconds="seconds_alone"),
    } | ({} if theirs is None else {"Poster": theirs})
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    for index, (title, runs) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), index, title=title, xlabel="Contacts")
        for rows, marker in zip(runs.sort("graph").partition_by("graph"), "+x.", strict=True):
            points = rows["contacts"], rows["seconds"]
            axes.plot(*points, marker, markersize=4, label=rows["graph"][0], rasterized=True)
        fitted = in_regression(runs)
        line = np.polyfit(fitted["contacts"], fitted["seconds"], 1)
        ends = np.array([0, fitted["contacts"].max()])
        axes.plot(ends, np.polyval(line, ends), color="black", linewidth=1)
        axes.set_ylim(bottom=0)
    figure.axes[0].set_ylabel("Seconds")
    figure.axes[0].legend(frameon=False)
    return as_image(figure)


def in_regression(runs: pl.DataFrame) -> pl.DataFrame:
    """The poster leaves the scale-free graphs out of its fit."""
    return runs.filter(pl.col("graph") != "CSFG")
