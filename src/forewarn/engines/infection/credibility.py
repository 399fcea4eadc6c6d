"""Check each signal against the confirmed cases, so that a worthless one does no harm."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from forewarn.engines.infection.inputs import UNNAMED, Inputs
from forewarn.kernels import Floats

# The days before and after a case's first positive test on which a signal should have shown it.
_BEFORE, _AFTER = 6, 4
_FEWEST_CASES = 10
# A signal that adds this much to the average person's odds each day claims to show in most cases,
# and would swamp the list. So fewer cases are enough to judge it.
_LOUD, _FEWEST_IF_LOUD = 0.25, 3
# A signal is kept if its cases outrank others this often, or surely more often than by chance.
_USEFUL, _SURE = 0.6, 2.5
_MOST_OTHERS = 5000


class Verdict(NamedTuple):
    cases: int
    # How often a case scored higher than someone else did on the same days. Ties count half.
    outranks: float
    is_credible: bool


def with_credible_signals(inputs: Inputs) -> Inputs:
    """The others' scores are made to say nothing, and the summary says how each one did."""
    shared = (rows.filter(private=False) for rows in (inputs.scores, inputs.tests))
    doubted = []
    for signal, (cases, outranks, is_credible) in _verdicts(
        *shared, people=len(inputs.ids), days=inputs.days.count
    ):
        name = signal.removeprefix(UNNAMED).partition(UNNAMED)[2] or f"The signal {signal!r}"
        found = (
            f"around their tests, {cases:,} cases outscored other people {outranks:.0%} of the time"
        )
        if is_credible:
            inputs.summary.notes.append(f"{name} is borne out: {found}")
        else:
            doubted.append(signal)
            inputs.summary.warnings.append(
                f"{name} is left out: {found}, which chance would do. --trust-scores keeps it."
            )
    says_nothing = pl.col("signal").is_in(doubted) & ~pl.col("private")
    odds = pl.when(says_nothing).then(1.0).otherwise("odds")
    return replace(inputs, scores=inputs.scores.with_columns(odds=odds)) if doubted else inputs


def _verdicts(
    scores: pl.DataFrame, tests: pl.DataFrame, *, people: int, days: int
) -> Iterator[tuple[str, Verdict]]:
    """For each signal that enough cases have a row in. It may never have covered the others."""
    cases = tests.filter("positive").group_by("person").agg(pl.col("day").min()).sort("person")
    if cases.height < _FEWEST_CASES:
        return
    everyone = pl.int_range(people, dtype=pl.Int32, eager=True)
    for (signal,), rows in sorted(scores.partition_by("signal", as_dict=True).items()):
        covered = rows["person"].unique().sort()
        verdict = _compare(
            rows, cases.filter(pl.col("person").is_in(covered.implode())), covered, days
        )
        if verdict.cases >= (
            _FEWEST_IF_LOUD if _loudness(rows, people) >= _LOUD else _FEWEST_CASES
        ):
            if not verdict.is_credible:  # Where only the ill report, to have a row is the sign.
                overall = _compare(rows, cases, everyone, days)
                verdict = overall if overall.is_credible else verdict
            yield str(signal), verdict


def _compare(rows: pl.DataFrame, cases: pl.DataFrame, others: pl.Series, days: int) -> Verdict:
    usual = _highest_near(rows, others[:: len(others) // _MOST_OTHERS + 1], days)
    theirs, tested = _highest_near(rows, cases["person"], days), cases["day"].to_numpy()
    ranks, variance = [], 0.0
    for day in np.unique(tested):
        in_order = np.sort(usual[:, day])
        if spread := _share_below(in_order, in_order).var():  # Or the signal was quiet then.
            found = _share_below(in_order, theirs[tested == day, day])
            ranks += found.tolist()
            variance += spread * len(found)
    if not ranks:
        return Verdict(0, 0.5, False)
    outranks, doubt = float(np.mean(ranks)), float(np.sqrt(variance)) / len(ranks)
    return Verdict(len(ranks), outranks, outranks >= min(_USEFUL, 0.5 + _SURE * doubt))


def _loudness(rows: pl.DataFrame, people: int) -> float:
    raised = rows.filter(pl.col("odds") > 1).group_by("person", "day").agg(pl.max("odds") - 1)
    return float(raised["odds"].sum()) / (people * rows["day"].n_unique())


def _highest_near(rows: pl.DataFrame, people: pl.Series, days: int) -> Floats:
    """`[person, day]`: their highest odds on the days around it. With no row there, that is 1."""
    rows = rows.filter(pl.col("person").is_in(people.implode()))
    places = people.search_sorted(rows["person"]).to_numpy(), rows["day"].to_numpy() + _BEFORE
    odds = np.zeros((len(people), _BEFORE + days + _AFTER))
    np.maximum.at(odds, places, rows["odds"].to_numpy())
    highest = sliding_window_view(odds, _BEFORE + 1 + _AFTER, axis=1).max(axis=2)
    return np.where(highest > 0, highest, 1)


def _share_below(in_order: Floats, values: Floats) -> Floats:
    below, up_to = in_order.searchsorted(values, "left"), in_order.searchsorted(values, "right")
    return (below + up_to) / (2 * len(in_order))
