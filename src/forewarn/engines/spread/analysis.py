"""How the chance of a sick post tomorrow grows with today's encounters and friends."""

from dataclasses import dataclass
from typing import NamedTuple, Unpack

import numpy as np
import polars as pl

from forewarn import defaults
from forewarn.colocation.visits import Nearness
from forewarn.engines.spread.exposures import HOURS, encounters_column, person_days
from forewarn.engines.spread.fits import Fit, fit_growth
from forewarn.engines.spread.inputs import Inputs, Region, prepare
from forewarn.kernels import warm_up
from forewarn.tables.options import Reading, ReadOptions
from forewarn.tables.read import Source
from forewarn.tables.summary import Summary
from forewarn.tables.timeline import Moment

SIGNAL = "spread"
JOINT, JOINT_HOURS = "joint", 4
JOINT_TERMS = [encounters_column(JOINT_HOURS), "sick_friends"]
# People who post much meet more others and write more sick posts, and in a wave everything rises
# together. The adjusted fits compare only people who are alike in these.
ALIKE = ["day", "posts", "next_posts", "all_posts"]


class Model(NamedTuple):
    terms: list[str]
    plain: Fit | None
    adjusted: Fit | None


@dataclass(frozen=True)
class Spread:
    """A finished analysis: tomorrow's `scores`, the `fits`, the paper's `counts`, a `summary`."""

    scores: pl.DataFrame
    fits: pl.DataFrame
    counts: pl.DataFrame
    summary: Summary
    # Each day on which someone posted and was not sick, with that day's exposures and the `event`
    # of a sick post on the next.
    at_risk: pl.DataFrame
    models: dict[str, Model]
    inputs: Inputs


def spread(
    posts: Source,
    *,
    friends: Source | None = None,
    follows: Source | None = None,
    region: Region | None = None,
    geo_active: int | None = None,
    as_of: Moment | None = None,
    radius: float | None = None,
    cell: float | None = None,
    max_pairs: int = defaults.MAX_PAIRS,
    **reading: Unpack[ReadOptions],
) -> pl.DataFrame:
    """A scores table of each person's chance of a sick post on the next day. See `fit_spread`."""
    run = fit_spread(
        posts,
        friends=friends,
        follows=follows,
        region=region,
        geo_active=geo_active,
        as_of=as_of,
        radius=radius,
        cell=cell,
        max_pairs=max_pairs,
        **reading,
    )
    return run.scores


def fit_spread(
    posts: Source,
    *,
    friends: Source | None = None,
    follows: Source | None = None,
    region: Region | None = None,
    geo_active: int | None = None,
    as_of: Moment | None = None,
    radius: float | None = None,
    cell: float | None = None,
    max_pairs: int = defaults.MAX_PAIRS,
    **reading: Unpack[ReadOptions],
) -> Spread:
    """Fit `C·e^(kx)` to the chance of a sick post on the day after `x` encounters or sick friends.

    `posts` are scored. Each row of `friends` is a friendship; in `follows` it takes two. `region`
    is a latitude, a longitude and kilometres. `geo_active` keeps the people with more geotagged
    posts than that.
    """
    nearness = Nearness.of(radius, cell)
    warm_up()
    inputs = prepare(posts, friends, follows, region, geo_active, as_of, Reading(**reading))
    days = person_days(inputs, nearness, max_pairs)
    rows = at_risk(days)
    wanted = {name: [name] for name in map(encounters_column, HOURS)}
    if inputs.friends is not None:
        wanted |= {"sick_friends": ["sick_friends"], "friends": ["friends"], JOINT: JOINT_TERMS}
    models = {name: fit_model(rows, terms) for name, terms in wanted.items()}

    timeline = inputs.days.timeline
    summary = Summary(
        inputs.tallies,
        days["person"].n_unique(),
        0 if inputs.friends is None else inputs.friends.height // 2,
        timeline.describe(timeline.as_of),
        warnings=inputs.warnings,
        notes=[f"{rows.height:,} days at risk, {rows['event'].sum():,} followed by a sick post"],
    )
    if not any(model.adjusted for model in models.values()):
        summary.warnings.append("Too few sick posts follow an exposure for anything to be fitted.")
    summary.warn()
    counts = pl.DataFrame(list(inputs.counts.items()), ["item", "count"], orient="row")
    scores = _forecast(inputs, days, rows, models)
    return Spread(scores, _fits_table(models), counts, summary, rows, models, inputs)


def at_risk(days: pl.DataFrame) -> pl.DataFrame:
    """Someone who is already sick cannot fall sick. Counts of posts become doublings."""
    days = days.with_columns(all_posts=pl.col("posts").sum().over("person"))
    days = days.with_columns((pl.col(ALIKE[1:]) + 1).log(2).ceil().cast(pl.Int8))
    return days.filter(~pl.col("sick") & pl.col("event").is_not_null())


def fit_model(rows: pl.DataFrame, terms: list[str]) -> Model:
    return Model(terms, fit_growth(rows, terms, []), fit_growth(rows, terms, ALIKE))


def _fits_table(models: dict[str, Model]) -> pl.DataFrame:
    rows, unknown = [], (None, None, None)
    for name, (terms, plain, adjusted) in models.items():
        constant = unknown
        if plain:
            constant = plain.constant[0], *np.nanquantile(plain.constant[1:], [0.025, 0.975])
        for index, term in enumerate(terms):
            found = (fit.interval(index) if fit else unknown for fit in (plain, adjusted))
            rows.append((name, term, *next(found), *next(found), *constant))
    numbers = [f"{name}{end}" for name in ("k", "adjusted_k", "C") for end in ("", "_low", "_high")]
    schema = {"model": pl.String, "term": pl.String} | dict.fromkeys(numbers, pl.Float64)
    return pl.DataFrame(rows, schema, orient="row")


def _forecast(
    inputs: Inputs, days: pl.DataFrame, rows: pl.DataFrame, models: dict[str, Model]
) -> pl.DataFrame:
    """An exposure raises a score only as far as its adjusted fit has shown that it should."""
    growth = pl.repeat(0.0, pl.len())
    for name in (JOINT, *JOINT_TERMS[::-1]):
        if name in models and (fit := models[name].adjusted):
            for index, term in enumerate(models[name].terms):
                k, low, _ = fit.interval(index)
                if low > 0:
                    shrunk = k * max(0, 1 - np.nanvar(fit.k[1:, index]) / k**2)
                    growth += shrunk * pl.col(term).clip(0, int(rows[term].to_numpy().max()))
            break
    growth = growth.exp()
    usual = (int(rows["event"].sum()) + 0.5) / (rows.select(growth.sum()).item() + 1)
    again = days.filter("sick")["event"]
    if_sick = max(usual, (int(again.sum()) + usual) / (again.count() + 1))
    last, timeline = inputs.days.count - 1, inputs.days.timeline
    today = pl.Series([last])
    when = (
        inputs.days.dates(today)
        if timeline.calendar
        else timeline.for_output(pl.Series([timeline.as_of]))
    )
    return (
        days.filter(day=last)
        .select(
            person=pl.lit(inputs.ids).gather("person"),
            time=when.item(),
            score=pl.when("sick").then(if_sick).otherwise(usual * growth).clip(0, max(usual, 0.99)),
            baseline=usual,
            signal=pl.lit(SIGNAL),
        )
        .sort("score", descending=True, maintain_order=True)
    )
