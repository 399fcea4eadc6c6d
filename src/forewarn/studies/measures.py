"""How good a ranking is, and how sure one can be of a mean over outbreaks."""

from typing import NamedTuple

import numpy as np

from forewarn.kernels import Flags, Floats, Ints

_RESAMPLES = 4000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def in_order(values: Floats, rng: np.random.Generator) -> Ints:
    """Highest first, with ties broken by chance."""
    return np.lexsort((rng.random(len(values)), -values))


def average_precision(infected_in_order: Flags) -> float:
    precision = infected_in_order.cumsum() / np.arange(1, len(infected_in_order) + 1)
    return float(precision[infected_in_order].mean())


def ratio(tops: Floats, bottoms: Floats | None = None) -> Estimate:
    """A ratio of sums, or a mean, with a 95% interval from resampling the outbreaks."""
    bottoms = np.ones(len(tops)) if bottoms is None else bottoms
    picks = np.random.default_rng(0).integers(0, len(tops), (_RESAMPLES, len(tops)))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = tops[picks].sum(axis=1) / bottoms[picks].sum(axis=1)
        return Estimate(
            tops.sum() / bottoms.sum(), *np.quantile(ratios, [0.025, 0.975], method="nearest")
        )
