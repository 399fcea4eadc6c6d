"""Who is probably infected today, and why."""

from importlib import import_module
from typing import TYPE_CHECKING

from forewarn.errors import ClusterError, InputError, InputWarning

if TYPE_CHECKING:
    from forewarn.engines.infection.ranking import Assessment, assess, explain, rank
    from forewarn.engines.sharetrace.reachability import reach
    from forewarn.engines.sharetrace.tracing import Trace, exposure, trace
    from forewarn.report.daily import write_report
    from forewarn.symptoms import symptom_scores
    from forewarn.synthetic.community import community
    from forewarn.tables.write import write_table

__all__ = [
    "Assessment",
    "ClusterError",
    "InputError",
    "InputWarning",
    "Trace",
    "assess",
    "community",
    "explain",
    "exposure",
    "rank",
    "reach",
    "symptom_scores",
    "trace",
    "write_report",
    "write_table",
]

# Imported on first use, so that `forewarn --help` need not wait for Polars and Numba.
_HOMES = {
    "engines.infection.ranking": ("Assessment", "assess", "explain", "rank"),
    "engines.sharetrace.reachability": ("reach",),
    "engines.sharetrace.tracing": ("Trace", "exposure", "trace"),
    "report.daily": ("write_report",),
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
