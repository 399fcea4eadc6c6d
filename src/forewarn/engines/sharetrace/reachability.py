"""Message reachability: how far each person's highest score gets, beside the poster's estimate."""

from typing import Unpack

import numpy as np
import polars as pl

from forewarn import defaults
from forewarn.engines.sharetrace.inputs import Inputs, Request
from forewarn.engines.sharetrace.model import Rules
from forewarn.engines.sharetrace.searches import search_from_everyone
from forewarn.kernels import Floats
from forewarn.tables.options import ReadOptions, Span
from forewarn.tables.read import Source
from forewarn.tables.summary import Summary
from forewarn.tables.timeline import Moment


def reach(
    contacts: Source,
    scores: Source | None = None,
    *,
    tests: Source | None = None,
    as_of: Moment | None = None,
    window: Span = defaults.EXPOSURE_WINDOW,
    transmission: float = defaults.TRANSMISSION,
    buffer: Span = defaults.BUFFER,
    send_tolerance: float | None = defaults.SEND_TOLERANCE,
    **reading: Unpack[ReadOptions],
) -> pl.DataFrame:
    """How many others each person's highest score reaches, most first. Arguments as for `trace`.

    >>> contacts = pl.DataFrame({"a": ["P1", "P2"], "b": ["P2", "P3"], "time": "2026-01-05"})
    >>> scores = pl.DataFrame({"person": ["P1"], "time": ["2026-01-06"], "score": [0.5]})
    >>> reach(contacts, scores).select("person", "reached", "max_hops").rows()
    [('P1', 2, 2), ('P2', None, None), ('P3', None, None)]
    """
    request = Request(scores, tests, as_of, window, transmission, buffer, send_tolerance, **reading)
    return reach_with_summary(contacts, request)[0]


def reach_with_summary(contacts: Source, request: Request) -> tuple[pl.DataFrame, Summary]:
    inputs = Inputs(contacts, request)
    graph = inputs.load_graph()
    inputs.count_repeats()
    found = search_from_everyone(graph, inputs.scores, request.rules)
    estimate = estimated_hops(found.score, request.rules)
    rows = pl.DataFrame({"person": inputs.ids, **found._asdict(), "estimate": estimate})
    if_scored = pl.when(pl.col("score") >= 0).then
    table = rows.select(
        "person",
        reached=if_scored("reached"),
        max_hops=if_scored("most_hops"),
        estimated_hops=pl.col("estimate").fill_nan(None),
        mean_hops=(pl.col("total_hops") / pl.col("reached")).fill_nan(None),
        own_score=if_scored("score"),
    ).sort("reached", descending=True, nulls_last=True, maintain_order=True)
    summary = inputs.summary(table["reached"].null_count())
    summary.warn()
    return table, summary


def estimated_hops(highest: Floats, rules: Rules) -> Floats:
    """The poster's equation 1, but at least 1. It is NaN where a logarithm has no value."""
    scored = highest[highest >= 0]
    typical = (rules.send_tolerance or 0) * scored.mean() if len(scored) else 0
    with np.errstate(all="ignore"):
        hops = 1 + (np.log(typical) - np.log(highest)) / np.log(rules.transmission)
    return np.where(np.isfinite(hops), np.maximum(hops, 1), np.nan)
