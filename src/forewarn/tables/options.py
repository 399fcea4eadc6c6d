"""The options that settle how tables are read. Light enough for `--help` to import."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal, TypedDict
from zoneinfo import ZoneInfo

from forewarn.errors import InputError

# All times are whole microseconds.
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LONGEST_SPAN = 100_000 * DAY

DateOrder = Literal["dmy", "mdy"]
Span = str | float | timedelta

UNITS = {
    name: size
    for size, names in {
        0.001: "ns nanosecond nanoseconds",
        1: "us microsecond microseconds",
        1000: "ms millisecond milliseconds",
        SECOND: "s sec secs second seconds",
        MINUTE: "m min mins minute minutes",
        HOUR: "h hr hrs hour hours",
        DAY: "d day days",
        7 * DAY: "w week weeks",
    }.items()
    for name in names.split()
}

# In metres.
LENGTHS = {"cm": 0.01, "ft": 0.3048, "feet": 0.3048, "m": 1, "metres": 1, "meters": 1, "km": 1000}


class ReadOptions(TypedDict, total=False):
    """The keywords that every function which reads tables accepts."""

    columns: Mapping[str, str]
    timezone: str
    date_order: DateOrder | None
    time_unit: str | None
    max_rows: int
    max_bytes: int


@dataclass(frozen=True)
class Reading:
    columns: Mapping[str, str] = field(default_factory=dict)
    timezone: str = "UTC"
    date_order: DateOrder | None = None
    time_unit: str | None = None
    max_rows: int = 200_000_000
    max_bytes: int = 2_000_000_000

    def __post_init__(self) -> None:
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise InputError(
                f"--timezone {self.timezone!r} is unknown. Use a name such as Europe/Paris."
            ) from None
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"--date-order is dmy or mdy, not {self.date_order!r}.")
        if self.time_unit not in (None, "excel") and not self.tick:
            raise InputError(
                f"--time-unit {self.time_unit!r} is unknown. Use s, ms, us, ns, minutes, hours, "
                "days, excel, or the length of a step, such as 20s."
            )

    @property
    def tick(self) -> float | None:
        """Microseconds in one unit of a numeric time, where the user has said."""
        if self.time_unit == "excel":
            return DAY
        return _microseconds(self.time_unit, bare_unit="") if self.time_unit else None

    def check_rows(self, name: str, rows: int) -> None:
        if rows > self.max_rows:
            raise InputError(
                f"{name} has more than the limit of {self.max_rows:,} rows. "
                "Raise it with --max-rows."
            )

    def check_bytes(self, name: str, size: int) -> None:
        if size > self.max_bytes:
            raise InputError(
                f"{name} is larger than the limit of {self.max_bytes:,} bytes once unpacked. "
                "Raise it with --max-bytes, or use Parquet."
            )


def checked_prevalence(prevalence: float) -> float:
    if not 1e-8 <= prevalence <= 0.999:
        raise InputError(f"--prevalence must be from 0.00000001 to 0.999, not {prevalence}.")
    return prevalence


def column_choices(pairs: Iterable[str]) -> dict[str, str]:
    columns = {}
    for pair in pairs:
        field, _, name = pair.partition("=")
        if not name:
            raise InputError(f"--column takes FIELD=NAME, such as a=Case, not {pair!r}.")
        columns[field.strip()] = name
    return columns


def parse_span(span: Span, option: str, bare_unit: str = "days") -> int:
    """A length of time such as `36h`, in microseconds."""
    size: float | None
    if isinstance(span, timedelta):
        size = span // timedelta(microseconds=1)
    elif isinstance(span, str):
        size = _microseconds(span, bare_unit)
    else:
        size = _microseconds(str(span), bare_unit) if not bare_unit else span * UNITS[bare_unit]
    if size is None or not 0 <= size <= LONGEST_SPAN:
        raise InputError(
            f"{option} takes a length of time from 0 to {LONGEST_SPAN // DAY:,} days, "
            f"such as 14d, 36h or 15min, not {span!r}."
        )
    return round(size)


def _microseconds(text: str, bare_unit: str) -> float | None:
    if text.strip() == "0":  # In any unit.
        return 0
    match = re.fullmatch(r"(\d*\.?\d+)?\s*([a-z]*)", text.strip().lower())
    if not match or not match[0] or (match[2] or bare_unit) not in UNITS:
        return None
    return float(match[1] or 1) * UNITS[match[2] or bare_unit]
