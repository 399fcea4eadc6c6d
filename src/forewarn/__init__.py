"""Who is probably infected today, and why."""

from importlib import import_module
from typing import TYPE_CHECKING

from forewarn.errors import ClusterError, InputError, InputWarning

if TYPE_CHECKING:
    from forewarn.colocation.contacts import colocate
    from forewarn.engines.infection.ranking import Assessment, assess, explain, rank
    from forewarn.engines.sharetrace.reachability import reach
    from forewarn.engines.sharetrace.tracing import Trace, exposure, trace
    from forewarn.engines.spread.analysis import Spread, fit_spread, spread
    from forewarn.posts.model import PostModel
    from forewarn.posts.scoring import PostScores, score_posts
    from forewarn.posts.training import train_posts
    from forewarn.report.daily import write_report
    from forewarn.report.spread import write_spread_report
    from forewarn.symptoms import symptom_scores
    from forewarn.synthetic.community import community
    from forewarn.tables.write import write_table

__all__ = [
    "Assessment",
    "ClusterError",
    "InputError",
    "InputWarning",
    "PostModel",
    "PostScores",
    "Spread",
    "Trace",
    "assess",
    "colocate",
    "community",
    "explain",
    "exposure",
    "fit_spread",
    "rank",
    "reach",
    "score_posts",
    "spread",
    "symptom_scores",
    "trace",
    "train_posts",
    "write_report",
    "write_spread_report",
    "write_table",
]

# Imported on first use, so that `forewarn --help` need not wait for Polars and Numba.
_HOMES = {
    "colocation.contacts": ("colocate",),
    "engines.infection.ranking": ("Assessment", "assess", "explain", "rank"),
    "engines.sharetrace.reachability": ("reach",),
    "engines.sharetrace.tracing": ("Trace", "exposure", "trace"),
    "engines.spread.analysis": ("Spread", "fit_spread", "spread"),
    "posts.model": ("PostModel",),
    "posts.scoring": ("PostScores", "score_posts"),
    "posts.training": ("train_posts",),
    "report.daily": ("write_report",),
    "report.spread": ("write_spread_report",),
    "symptoms": ("symptom_scores",),
    "synthetic.community": ("community",),
    "tables.write": ("write_table",),
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"forewarn.{home}"), name)
    raise AttributeError(f"module 'forewarn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
