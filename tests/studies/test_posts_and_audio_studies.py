import polars as pl
from sounds import cough

from forewarn.studies.audio import forecasts
from forewarn.studies.posts import study_posts


def test_the_study_of_posts_compares_each_model(shared_data, tmp_path):
    (tmp_path / "posts").mkdir()
    sizes = {
        "flu_labelled.csv": 300,
        "medweb_ja_labelled.csv": 200,
        "unlabelled_tweeteval.csv.gz": 3000,
    }
    for name, size in sizes.items():
        rows = pl.read_csv(shared_data / "posts" / name)
        (tmp_path / "posts" / name).write_bytes(rows.sample(size, seed=0).write_csv().encode())
    table = study_posts(tmp_path, None).filter(posts="Flu")
    flagged = dict(table["model", "ordinary_flagged"].rows())
    assert flagged["Cascade"] < 0.02 < flagged["TF-IDF and LinearSVC"]
    assert table["auc"].min() > 0.75


def test_a_forecast_is_chance_unless_an_early_sign_is_planted():
    clips = [cough(seed) for seed in range(200)]
    planted, plain = (forecasts(clips, 50, each, 0, epochs=0) for each in (True, False))
    assert planted.filter(outcome="in 1 day")["low"].item() > 0.6
    assert plain.filter(outcome="today")["low"].item() > 0.9
    ahead = plain.filter(outcome="in 1 day").row(0, named=True)
    assert ahead["low"] < 0.5 < ahead["high"]
