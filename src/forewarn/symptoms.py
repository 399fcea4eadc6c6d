"""Questionnaire answers to a score.

The model is logistic, with a weight for having any symptom and one for each, none below zero.
Questions that were not answered are averaged over, as people without the infection answer them.
"""

import json
from functools import cache
from importlib.resources import files
from itertools import product
from typing import NamedTuple, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from forewarn import defaults
from forewarn.errors import InputError
from forewarn.tables.options import Reading, ReadOptions, checked_prevalence
from forewarn.tables.read import Source, read_tables
from forewarn.tables.schemas import ANSWERS, SYMPTOMS
from forewarn.tables.table import Table
from forewarn.tables.timeline import shared_clock

SIGNAL = "symptoms"

# By person and symptom: 1 for yes, 0 for no, NaN if not answered.
Answers = NDArray[np.float64]
_EVERY_ANSWER = np.array(list(product([0.0, 1.0], repeat=len(SYMPTOMS))))


class SymptomModel(NamedTuple):
    # The log-likelihood ratio with no symptom, then what any symptom and each symptom add.
    weights: NDArray[np.float64]
    # Of people without the infection: the share with any symptom, then among those, with each.
    usual: NDArray[np.float64]

    def scores(
        self, answers: Answers, prevalence: float = defaults.BASELINE
    ) -> NDArray[np.float64]:
        odds = self.likelihood_ratio(answers) * prevalence / (1 - prevalence)
        return odds / (1 + odds)

    def likelihood_ratio(self, answers: Answers) -> NDArray[np.float64]:
        share, rates = self.usual[0], self.usual[1:]
        common = np.where(_EVERY_ANSWER, rates, 1 - rates).prod(axis=1)
        common = np.append(1 - share, share * common[1:] / common[1:].sum())
        ratios = np.exp(_features(_EVERY_ANSWER) @ self.weights)

        codes = np.nan_to_num(answers, nan=2) @ 3.0 ** np.arange(len(SYMPTOMS))
        _, first, pattern = np.unique(codes, return_index=True, return_inverse=True)
        distinct = answers[first]
        fits = (distinct == 1) @ (1 - _EVERY_ANSWER.T) + (distinct == 0) @ _EVERY_ANSWER.T == 0
        found = fits @ (common * ratios) / (fits @ common)
        return np.where(np.isnan(distinct).all(axis=1), 1.0, found)[pattern]


def symptom_scores(
    answers: Source, *, prevalence: float = defaults.BASELINE, **reading: Unpack[ReadOptions]
) -> pl.DataFrame:
    """A scores table: the probability of COVID-19 where a share `prevalence` of people has it.

    >>> answers = pl.DataFrame({"person": "P1", "time": "2026-01-05", "fever": ["yes", "no"]})
    >>> (symptom_scores(answers)["score"] > 0.05).to_list()
    [True, False]
    """
    checked_prevalence(prevalence)
    options = Reading(**reading)
    (table,) = read_tables([(answers, ANSWERS)], options)
    rows = with_scores(table, prevalence)
    return rows.select(
        pl.col("person").cast(pl.String),
        shared_clock([table], options).as_given(table),
        "score",
        "baseline",
        "signal",
    )


def with_scores(table: Table, prevalence: float = defaults.BASELINE) -> pl.DataFrame:
    """The rows of a scores table, which may have come as answers."""
    if "score" in table.rows:
        return table.rows
    asked = [name for name in SYMPTOMS if name in table.rows]
    if not asked:
        raise InputError(f"{table.tally.name} has no column for any of: {', '.join(SYMPTOMS)}.")
    table.tally.notes.append(f"scored as answers about {', '.join(asked)}")
    scores = shipped_model().scores(as_answers(table.rows), prevalence)
    return table.rows.with_columns(score=scores).with_columns(
        baseline=pl.repeat(prevalence, pl.len()), signal=pl.repeat(SIGNAL, pl.len())
    )


def as_answers(rows: pl.DataFrame) -> Answers:
    """Where no cell says no, the table is a tick list, and a blank is a no."""
    asked = [name for name in SYMPTOMS if name in rows]
    is_tick_list = not any((rows[name] == "no").any() for name in asked)
    answers = np.full((rows.height, len(SYMPTOMS)), np.nan)
    for name in asked:
        said = (rows[name] == "yes").cast(pl.Float64).fill_null(0.0 if is_tick_list else np.nan)
        answers[:, list(SYMPTOMS).index(name)] = said.to_numpy()
    return answers


def fit(answers: Answers, infected: NDArray[np.bool_]) -> SymptomModel:
    """From complete answers. The sample's own share of infected people is taken out."""
    features, weights = _features(answers), np.zeros(len(SYMPTOMS) + 2)
    for _ in range(300):  # Coordinate descent with a light ridge, which can stop at zero.
        for index, feature in enumerate(features.T):
            chance = 1 / (1 + np.exp(-features @ weights))
            slope = feature @ (infected - chance) - weights[index] * (index > 0)
            moved = weights[index] + slope / (feature.sum() / 4 + 1)
            weights[index] = max(moved, 0) if index else moved
    weights[0] -= np.log(infected.sum() / (~infected).sum())
    well = features[~infected]
    return SymptomModel(
        weights, np.append(well[:, 1].mean(), well[well[:, 1] == 1, 2:].mean(axis=0))
    )


@cache
def shipped_model() -> SymptomModel:
    saved = json.loads((files("forewarn") / "symptoms.json").read_text(encoding="utf-8"))
    weights = [saved["weights"][name] for name in ("none", "any", *SYMPTOMS)]
    return SymptomModel(
        np.array(weights), np.array([saved["usual"][n] for n in ("any", *SYMPTOMS)])
    )


def _features(answers: Answers) -> NDArray[np.float64]:
    return np.column_stack([np.ones(len(answers)), answers.max(axis=1), answers])
