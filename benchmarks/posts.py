"""Scoring posts beside scikit-learn's pipeline.

python benchmarks/posts.py [rate] [large]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from timing import FOREWARN, Command, heading, row, run_chosen, side_by_side

import forewarn

DATA = Path(__file__).parents[2] / "shared/data/posts"


def ordinary():
    files = ("unlabelled_tweeteval.csv.gz", "unlabelled_sentiment140.csv.gz")
    return pl.concat(pl.read_csv(DATA / name) for name in files)


def rate():
    posts, labelled = ordinary(), pl.read_csv(DATA / "flu_labelled.csv")
    texts = posts["text"].to_list()
    heading("Against TF-IDF and LinearSVC", "Forewarn (posts a CPU-second)", "Theirs", "Ratio")
    forewarn.score_posts(posts.head())  # Compile.
    for longest in (1, 3):
        plain = make_pipeline(TfidfVectorizer(ngram_range=(1, longest)), LinearSVC())
        plain.fit(labelled["text"], labelled["sick"])
        ours, theirs = side_by_side(
            lambda: forewarn.score_posts(posts),
            lambda plain=plain: plain.decision_function(texts),
            clock=time.process_time,
        )
        rates = (f"{len(texts) / seconds:,.0f}" for seconds in (ours, theirs))
        row(f"phrases of up to {longest}", *rates, f"{theirs / ours:.1f}x")


def large():
    posts = ordinary().with_row_index("person").with_columns(time=pl.lit("2026-01-05 09:00"))
    heading("16 million posts", "Seconds", "GB")
    with TemporaryDirectory() as folder:
        path = Path(folder, "posts.csv")
        with path.open("wb") as file:
            for copy in range(-(-16_000_000 // posts.height)):
                posts.write_csv(file, include_header=copy == 0)
        for ending in ("csv", "parquet"):
            run = Command(FOREWARN, "posts", "score", path, "--out", Path(folder, f"out.{ending}"))
            start, memory = time.perf_counter(), run.gigabytes()
            row(f"CSV to {ending}", time.perf_counter() - start, memory)


if __name__ == "__main__":
    if not DATA.exists():
        sys.exit(f"{DATA} is missing.")
    run_chosen([rate, large])
