"""Tests and scores, as what they say about each person's day of infection."""

import numpy as np
import polars as pl

from forewarn.engines.infection.course import (
    ANTIGEN,
    ANY_SIGNS,
    INFECTED,
    ONSET,
    PCR,
    SIGNS,
    Course,
)
from forewarn.engines.infection.model import Evidence
from forewarn.engines.infection.profile import Profile
from forewarn.kernels import Floats

# No one score moves the odds by more than these factors.
LEAST_ODDS, MOST_ODDS = 0.1, 50.0
# The power of its odds that a signal keeps when it repeats a stronger one.
_ECHO = 0.5
# A test within this many days after a score that at least doubles the odds was prompted by it.
_PROMPT_DAYS, _PROMPT_ODDS = 5, 2.0
# How much likelier a date of onset is if it is this infection's than if it is another illness's.
_ONSET_ODDS = 100.0
_ROW = {"person": pl.Int32, "day": pl.Int32, "curve": pl.Int32, "scale": pl.Float64}


def odds_ratio(score: pl.Expr, baseline: pl.Expr) -> pl.Expr:
    return (score * (1 - baseline) / ((1 - score) * baseline)).clip(LEAST_ODDS, MOST_ODDS)


def gather_evidence(
    people: int,
    tests: pl.DataFrame,
    scores: pl.DataFrame,
    profile: Profile,
    course: Course,
    lead: int,
) -> tuple[Evidence, Floats]:
    """The evidence, and the reports of a `Problem`.

    `tests` has person, day, positive, antigen and onset (a day); `scores` has person, day, signal
    and odds. Days count from the window's first.
    """
    window = course.curves.shape[1] - lead
    strongest = _with_echoes_damped(_strongest_each_day(scores), window)
    from_scores = strongest.select(
        "person",
        "day",
        curve=pl.when(pl.col("odds") > 1).then(SIGNS).otherwise(ANY_SIGNS),
        scale=pl.col("odds") - 1,
        sought=0.0,
        group=pl.col("signal").rank("dense").cast(pl.Int64),
    )
    from_tests = _from_tests(tests, strongest, profile, people * window, course)
    rows = (
        pl.concat([from_tests, from_scores], how="vertical_relaxed")
        .with_columns(pl.col("day") + lead)
        .filter(pl.col("day") >= 0)
        .cast(_ROW)  # type: ignore[arg-type]
        .sort("person", "group", "day", "scale")
    )
    person, group = pl.col("person"), pl.col("group")
    closes = rows.select(person.ne_missing(person.shift(-1)) | group.ne_missing(group.shift(-1)))
    columns = rows.select("day", "curve", "scale", "sought", closes.to_series().alias("closes"))
    evidence = Evidence(
        np.searchsorted(rows["person"].to_numpy(), np.arange(people + 1)),
        *(column.to_numpy(writable=True) for column in columns),
    )
    return evidence, _reports(strongest, lead)


def _strongest_each_day(scores: pl.DataFrame) -> pl.DataFrame:
    odds = pl.col("odds")
    return (
        scores.filter((odds - 1).abs() > 1e-9)
        .group_by("person", "signal", "day", raises=odds > 1)
        .agg(odds=pl.when(odds.max() > 1).then(odds.max()).otherwise(odds.min()))
    )


def _with_echoes_damped(scores: pl.DataFrame, days: int) -> pl.DataFrame:
    """A cold shows in someone's answers, posts and cough alike. So of the signals that raise
    their odds in one week, only the strongest counts in full."""
    if scores["signal"].n_unique() < 2:
        return scores
    odds, week = pl.col("odds"), (days - 1 - pl.col("day")) // 7
    strongest = pl.col("signal").filter(odds == odds.max()).min().over("person", week)
    is_echo = pl.col("raises") & (pl.col("signal") != strongest)
    return scores.with_columns(odds=pl.when(is_echo).then(odds**_ECHO).otherwise(odds))


def _reports(strongest: pl.DataFrame, lead: int) -> Floats:
    """A person's scores within a week are about one episode, and weigh as one."""
    episode = pl.len().over("person", "signal", "raises", pl.col("day") // 7)
    counted = strongest.group_by(pl.col("day") + lead, pl.col("odds").log().round(2), size=episode)
    # Rounding keeps the list short, and counting keeps its sums free of the rows' order.
    rows = counted.len().sort("day", "odds", "size")
    return rows.select("day", pl.col("odds").exp() - 1, pl.col("len") / pl.col("size")).to_numpy()


def _from_tests(
    tests: pl.DataFrame, scores: pl.DataFrame, profile: Profile, person_days: int, course: Course
) -> pl.DataFrame:
    prompts = scores.filter(pl.col("odds") >= _PROMPT_ODDS).select("person", prompted="day")
    positive = pl.col("positive")
    # Swabs of one kind on one day tend to err together, so they count once.
    rows = (
        tests.unique(["person", "day", "positive", "antigen"])
        .sort("day", "person", "antigen", "positive")
        .join_asof(
            prompts.sort("prompted"),
            left_on="day",
            right_on="prompted",
            by="person",
            tolerance=_PROMPT_DAYS,
            check_sortedness=False,
        )
    )
    unprompted = pl.col("prompted").is_null()
    routine_rate = (rows.filter(unprompted & ~positive).height + 1) / person_days
    false_alarm = 1 - pl.when("antigen").then(profile.antigen.specificity).otherwise(
        profile.pcr.specificity
    )
    first_positive = positive & (positive.cum_sum().over("person") == 1)
    results = rows.select(
        "person",
        "day",
        curve=pl.when("antigen").then(ANTIGEN).otherwise(PCR),
        scale=pl.when(positive).then(1 / false_alarm - 1).otherwise(-1.0),
        sought=(first_positive & unprompted)
        / (course.mean(INFECTED).sum() * routine_rate * false_alarm),
    )
    onsets = (
        tests.filter(positive)
        .group_by("person")
        .agg(day=pl.col("onset").min())
        .drop_nulls()
        .sort("person")
        .with_columns(curve=ONSET, scale=_ONSET_ODDS, sought=0.0)
    )
    each = pl.concat([results, onsets], how="vertical_relaxed")
    return each.with_columns(group=-1 - pl.int_range(pl.len(), dtype=pl.Int64))
