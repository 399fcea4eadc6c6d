"""How `rank` weighs several signals, and what it does with a worthless one."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import forewarn

SICK = "in bed with a fever and a cough"


@pytest.fixture(scope="module")
def town():
    return forewarn.community(4000, seed=7)


@pytest.fixture(scope="module")
def noise(town):
    days = town.people.select("person").join(
        town.tests.select(pl.col("time").unique().sort()), how="cross"
    )
    return days.with_columns(score=np.random.default_rng(0).random(days.height))


def test_noise_is_left_out_and_a_real_signal_is_not(town, noise, save):
    def assess(*scores, **options):
        return forewarn.assess(town.contacts, tests=town.tests, scores=[*scores], **options)

    plain, noisy = assess(town.scores), assess(town.scores, save(noise.write_csv(), "watch.csv"))
    assert_frame_equal(noisy.table(), plain.table())
    assert "The signal 'symptoms' is borne out" in str(noisy.summary)
    (warning,) = noisy.summary.warnings
    assert "watch.csv is left out" in warning
    trusted = assess(town.scores, noise, trust_scores=True)
    assert trusted.table(20)["person"].to_list() != plain.table(20)["person"].to_list()


def test_cases_who_have_no_rows_in_a_signal_do_not_discredit_it(town):
    cases = town.tests.filter(result="positive")
    others = town.scores.join(cases, "person", "anti")
    run = forewarn.assess(town.contacts, tests=town.tests, scores=others)
    assert run.summary.warnings == []
    assert run.table(100)["reason"].str.contains("reported symptoms").any()


def test_reports_of_one_week_are_borne_out_by_who_made_them(town):
    """Among those who reported, the cases' scores are no higher than the others'."""
    last_week = pl.col("time") > town.tests["time"].max() - timedelta(6)
    tests, reports = town.tests.filter(last_week), town.scores.filter(last_week)
    is_case = pl.col("person").is_in(tests.filter(result="positive")["person"].implode())
    reports = reports.with_columns(score=pl.when(is_case).then(0.7).otherwise(0.8))
    run = forewarn.assess(town.contacts, tests=town.tests, scores=reports)
    assert "is borne out" in str(run.summary)


def risks(**tables):
    met = pl.DataFrame({"a": ["A", "B", "C"], "b": ["X", "Y", "Z"], "time": "2026-01-02"})
    return dict(forewarn.rank(met, **tables).select("person", "probability").rows())


def test_a_hundred_posts_in_a_day_are_one_piece_of_evidence():
    times = [f"2026-01-15 {minute // 60 + 8}:{minute % 60:02}" for minute in range(100)]
    posts = pl.DataFrame(
        {"person": ["A"] * 100 + ["B"], "time": [*times, times[0]], "text": SICK, "score": 412}
    )
    found = risks(scores=forewarn.score_posts(posts))
    assert found["A"] == pytest.approx(found["B"])
    assert found["A"] > 5 * found["C"]


def test_a_second_signal_of_one_illness_adds_less_than_the_first():
    def signal(name, *people):
        return pl.DataFrame({"person": people, "time": "2026-01-15", "score": 0.3, "signal": name})

    found = risks(scores=[signal("posts", "A", "B"), signal("audio", "A")])
    assert found["B"] / found["C"] > 1.5 * found["A"] / found["B"] > 2
