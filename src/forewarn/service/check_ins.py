"""Daily answers about symptoms. A day's are one number, with a bit for each symptom."""

from collections.abc import Collection
from datetime import date
from functools import cache

import numpy as np
import polars as pl

from forewarn.service.context import Service
from forewarn.service.database import put
from forewarn.service.schema import check_ins
from forewarn.symptoms import shipped_model
from forewarn.tables.schemas import SYMPTOMS

# Stored rows depend on these bits. A new symptom goes last.
BITS = {name: 1 << place for place, name in enumerate(SYMPTOMS)}
# A check-in may wait this long on a phone.
_LATEST_DAYS = 7

ANSWER_COLUMNS = [
    (pl.col("symptoms") & bit).sign().cast(pl.Int8).alias(name) for name, bit in BITS.items()
]


def check_in(
    service: Service, participant: int, symptoms: Collection[str], day: date | None
) -> date:
    """A second check-in on one day takes the place of the first."""
    day, bits = service.recent_day(day, _LATEST_DAYS), sum(BITS[name] for name in set(symptoms))
    with service.database.direct() as connection:
        put(connection, check_ins, participant=participant, day=day, symptoms=bits)
    return day


def symptom_names(bits: int) -> list[str]:
    return [name for name, bit in BITS.items() if bits & bit]


@cache
def scores_by_bits() -> pl.Series:
    answers = pl.select(symptoms=pl.int_range(2 ** len(BITS))).select(ANSWER_COLUMNS)
    return pl.Series(shipped_model().scores(answers.to_numpy().astype(np.float64)))
