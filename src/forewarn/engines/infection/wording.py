"""The phrases that reasons and accounts are made of, as Polars expressions."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from forewarn.engines.infection.inputs import UNNAMED, Inputs

# What a high and a low score of Forewarn's own signals are called.
_SAID = {
    **dict.fromkeys(["symptoms", "symptom"], ("reported symptoms", "no telling symptoms")),
    "posts": ("sick-sounding posts", "ordinary posts"),
    "audio": ("sick-sounding audio", "well-sounding audio"),
}


@dataclass(frozen=True)
class Wording:
    inputs: Inputs
    # By person: the day of their first positive test, or null.
    positive_on: pl.Series
    # Without names, nothing in a phrase tells who someone else is, or when they were tested.
    names: bool

    def day(self, day: str | pl.Expr) -> pl.Expr:
        return self.days(day, day)

    def days(self, first: str | pl.Expr, last: str | pl.Expr) -> pl.Expr:
        start, end = (pl.col(day) if isinstance(day, str) else day for day in (first, last))
        return pl.lit(self._day_names).gather(start * self.inputs.days.count + end)

    def id_of(self, person: str) -> pl.Expr:
        return pl.lit(self.inputs.ids).gather(person)

    def who(self, person: str) -> pl.Expr:
        tested = pl.lit(self.positive_on).gather(person)
        if not self.names:
            case, other = pl.lit("a confirmed case"), pl.lit("a possible case")
            return pl.when(tested.is_not_null()).then(case).otherwise(other)
        state = pl.format("positive {}", self.day(tested)).fill_null("possible case")
        return pl.format("{} ({})", self.id_of(person), state)

    def meeting(self, other: str) -> pl.Expr:
        """Such as `6 h with P17 (positive 3 Jan) on 1-2 Jan`, from a link."""
        when = self.days("first", "last")
        return pl.format("{} with {} on {}", time_spent("hours"), self.who(other), when)

    def test(self) -> pl.Expr:
        result = pl.when("positive").then(pl.lit("positive")).otherwise(pl.lit("negative"))
        kind = pl.when("antigen").then(pl.lit("antigen test")).otherwise(pl.lit("test"))
        return pl.format("{} {} {}", result, kind, self.day("day"))

    def score(self) -> pl.Expr:
        signal, raises = pl.col("signal"), pl.col("odds") > 1
        level = pl.when(raises).then(pl.lit("high")).otherwise(pl.lit("low"))
        name = pl.when(signal.str.starts_with(UNNAMED)).then(pl.lit("")).otherwise(signal + " ")
        plain = pl.format("{} {}score ({})", level, name, pl.col("score").round_sig_figs(2))
        high, low = (
            signal.replace_strict({key: pair[side] for key, pair in _SAID.items()}, default=None)
            for side in (0, 1)
        )
        what = pl.when(raises).then(high).otherwise(low).fill_null(plain)
        return pl.format("{} {}", what, self.day("day"))

    @cached_property
    def _day_names(self) -> pl.Series:
        days = range(self.inputs.days.count)
        return pl.Series([self.inputs.days.name(first, last) for first in days for last in days])


def time_spent(hours: str) -> pl.Expr:
    amount = pl.col(hours).cast(pl.Float64)
    tenths = amount.round(1).cast(pl.String).str.strip_suffix(".0")
    return (
        pl.when(amount >= 9.95)
        .then(pl.format("{} h", amount.round().cast(pl.Int64)))
        .when(amount >= 59.5 / 60)
        .then(pl.format("{} h", tenths))
        .when(amount >= 59.5 / 3600)
        .then(pl.format("{} min", (amount * 60).round().cast(pl.Int64)))
        .otherwise(pl.format("{} s", (amount * 3600).round().cast(pl.Int64)))
    )


def percent(probability: float) -> str:
    """Never 0% or 100%: nothing here is certain."""
    if probability < 0.001 or probability > 0.99:
        return "under 0.1%" if probability < 0.5 else "over 99%"
    return f"{probability:.1%}" if probability < 0.095 else f"{probability:.0%}"
