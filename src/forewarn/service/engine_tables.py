"""What both of the service's runs hand to the engines."""

import polars as pl

from forewarn import defaults
from forewarn.service.context import Service
from forewarn.tables.options import DAY, parse_span
from forewarn.tables.sheet import counted_from
from forewarn.tables.table import Table, Tally


def as_table(kind: str, rows: pl.DataFrame) -> Table:
    """Rows that were checked on their way in, and are already as a `Table` has them."""
    return Table(rows, Tally(kind, f"the {kind}", rows.height), counted_from(1))


def window_days(service: Service) -> int:
    """`rank`'s usual window, unless contacts are kept for less."""
    return min(parse_span(defaults.RANK_WINDOW, "") // DAY, service.settings.keep_contacts_days)
