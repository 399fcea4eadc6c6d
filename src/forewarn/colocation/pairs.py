"""For each visit, the other people who were near when it began.

Each cell is swept in order of time, beside a list of the visits around it that may still count.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from forewarn.colocation.grid import chord, nearby_keys, on_sphere, squared_distance
from forewarn.colocation.sorting import sorted_columns
from forewarn.colocation.visits import Nearness
from forewarn.errors import InputError
from forewarn.kernels import (
    THREADS,
    Floats,
    Indices,
    Ints,
    frozen,
    in_parallel,
    in_place_kernel,
    inlined,
)
from forewarn.tables.options import DAY

# The bits of a visit's `role`. Only one that asks looks for others, and only a listed one is found.
ASKS, LISTED, HAS_END, DATED = 1, 2, 4, 8
# Looking at a visit that turns out to be too far, or the same person's, is cheap but not free.
_LOOKS_A_PAIR = 50
_KEPT_A_VISIT = 4
_PAIRS, _LOOKS = range(2)


class Limits(NamedTuple):
    """The longest gaps that count, if either visit is a moment and if both have an end."""

    gap: int
    gap_between_stays: int
    pairs: int


class Pairs(NamedTuple):
    """Rows of the visits, in order of the later one's start."""

    later: Indices
    earlier: Indices
    times: Ints
    # Where the visits are, if the search needed that.
    points: Floats


class _Visits(NamedTuple):
    person: Indices
    start: Ints
    stop: Ints
    role: NDArray[np.uint8]
    points: Floats
    # The cells' keys, and where each begins among the visits.
    cells: Ints
    bounds: Ints


class _Search(NamedTuple):
    cell: float
    # 0 for fixed cells.
    radius: float
    chord: float
    limits: Limits


class _Scratch(NamedTuple):
    # The keys of the cells around, and in each of those cells, the next visit and the end.
    ranges: Ints
    heads: Ints
    tails: Ints
    around: Indices
    # `found[slots[p]]` is person p's best visit so far, if that is theirs at all.
    found: Indices
    fits: Floats
    slots: Indices

    @staticmethod
    def of(people: int, visits: int) -> "_Scratch":
        ranges, (heads, tails) = np.empty((6, 2), np.int64), np.empty((2, 1024), np.int64)
        around, found = np.empty(visits, np.int32), np.empty(people, np.int32)
        return _Scratch(
            ranges, heads, tails, around, found, np.empty(people), np.zeros(people, np.int32)
        )


def near_pairs(
    rows: pl.DataFrame, nearness: Nearness, limits: Limits, describe: Callable[[int], str]
) -> Pairs:
    """`rows` are as `in_cells` leaves them, with a `role`. `describe` names a row."""
    cell, radius = rows["cell"].to_numpy(), nearness.radius or 0.0
    bounds = np.flatnonzero(np.concatenate([[True], cell[1:] != cell[:-1], [True]]))[
        : len(cell) + 1
    ]
    located = rows.head(rows.height if radius else 0)
    points = on_sphere(located["lat"].to_numpy(), located["lon"].to_numpy())
    person, start, role = (frozen(rows[name].to_numpy()) for name in ("person", "start", "role"))
    stop = frozen(rows["stop"].to_numpy()) if "stop" in rows else start
    visits = _Visits(person, start, stop, role, points, cell[bounds[:-1]], bounds)
    search, people = (
        _Search(nearness.cell, radius, chord(radius), limits),
        person.max(initial=0) + 1,
    )
    shares = THREADS * min(8, 1 + len(cell) // 100_000)
    cuts = np.unique(np.searchsorted(bounds, np.linspace(0, len(cell), shares + 1)))
    parts = len(cuts) - 1 if len(cell) else 0
    counts, looks = np.zeros((2, len(cell)), np.int32)
    totals = np.zeros((parts, 8), np.int64)  # A cache line each.

    def sweep(part: int, room: int) -> Indices:
        totals[part], earlier = 0, np.empty(room, np.int32)
        scratch = _Scratch.of(people, len(cell))
        _sweep(visits, search, scratch, part, cuts, totals, counts, looks, earlier)
        return earlier[: totals[part, _PAIRS]]

    # A few pairs for each visit are kept while they are counted. More take a second sweep.
    found = in_parallel(lambda part: sweep(part, _KEPT_A_VISIT * len(cell) // parts), range(parts))
    if _is_past(totals, limits):
        too_many = totals[:, _PAIRS].sum() > limits.pairs
        crowds = counts if too_many else looks
        worst = int(crowds.argmax())
        raise InputError(
            f"The visits make more than the limit of {limits.pairs:,} pairs"
            f"{'' if too_many else f', or {_LOOKS_A_PAIR} times as many near misses'}. The largest "
            f"crowd so far is {describe(worst)}, with at least {crowds[worst] + 1:,} "
            f"{'people' if too_many else 'visits'} at once. Leave that place out, lower --radius "
            "or --within, or raise --max-pairs."
        )
    sizes = totals[:, _PAIRS].tolist()
    found = in_parallel(
        lambda part: found[part] if len(found[part]) == sizes[part] else sweep(part, sizes[part]),
        range(parts),
    )
    later = np.repeat(np.arange(len(cell), dtype=np.int32), counts)
    earlier = np.concatenate([np.empty(0, np.int32), *found])
    in_time = sorted_columns({"time": start[later], "later": later, "earlier": earlier}, "time")
    return Pairs(in_time["later"], in_time["earlier"], in_time["time"], points)


@in_place_kernel
def _sweep(
    visits: _Visits,
    search: _Search,
    scratch: _Scratch,
    part: int,
    cuts: Ints,
    totals: Ints,
    counts: Indices,
    looks: Indices,
    earlier: Indices,
) -> None:
    """Count each visit's pairs, and write them to `earlier` as far as it has room."""
    person, start, stop, role = visits.person, visits.start, visits.stop, visits.role
    ranges, heads, tails, around, found, fits, slots = scratch
    limits, written, checked_at = search.limits, 0, 0
    for cell in range(cuts[part], cuts[part + 1]):
        by_distance = search.radius > 0 and visits.cells[cell] >= 0
        sources = size = 0
        for visit in range(visits.bounds[cell], visits.bounds[cell + 1]):
            if not role[visit] & ASKS:
                continue
            if not sources:
                sources = _cells_around(visits, search, cell, by_distance, ranges, heads, tails)
            now = start[visit]
            for source in range(sources):
                head = heads[source]
                while head < tails[source] and start[head] <= now:
                    around[size] = head
                    size += (role[head] & LISTED != 0) & (now - stop[head] <= limits.gap)
                    head += 1
                heads[source] = head

            kept = count = 0
            for index in range(size):
                other = np.uint32(around[index])
                if now - stop[other] > limits.gap:
                    continue
                around[kept] = other
                kept += 1
                squared = squared_distance(visits.points, visit, other) if by_distance else 0.0
                if squared > search.chord**2 or person[other] == person[visit]:
                    continue
                fit = _fit(visits, limits, visit, other, squared)
                if fit == -np.inf:
                    continue
                slot = slots[person[other]]
                if slot >= count or person[found[slot]] != person[other]:
                    slot = slots[person[other]] = count
                    count += 1
                elif fit <= fits[slot]:
                    continue
                found[slot], fits[slot] = other, fit

            for slot in range(count):
                if fits[slot] < np.inf:
                    if written < len(earlier):
                        earlier[written] = found[slot]
                    written += 1
            counts[visit], looks[visit] = written - totals[part, _PAIRS], kept
            totals[part, _PAIRS] = written
            totals[part, _LOOKS] += kept
            if totals[part, _LOOKS] > checked_at + 100_000:
                checked_at = totals[part, _LOOKS]
                if _is_past(totals, limits):
                    return
            size = kept


@in_place_kernel
def _is_past(totals: Ints, limits: Limits) -> bool:
    pairs = looks = 0
    for part in range(len(totals)):
        pairs, looks = pairs + totals[part, _PAIRS], looks + totals[part, _LOOKS]
    return pairs > limits.pairs or looks > _LOOKS_A_PAIR * limits.pairs


@inlined
def _fit(visits: _Visits, limits: Limits, visit: int, other: np.uint32, squared: float) -> float:
    """Of a person's visits, the longest together counts, else the nearest.

    Minus infinity means that this one does not count, and infinity that the pair is the other's to
    write.
    """
    shared = visits.role[visit] & visits.role[other]
    gap = visits.start[visit] - visits.stop[other]
    if shared & DATED and gap > 0:
        gap += DAY - 1  # From one date to the next is a day.
    if shared & HAS_END and gap > limits.gap_between_stays:
        return -np.inf
    # The first of a crowd writes all its pairs, so that one too large is soon refused.
    is_at_once = visits.start[other] == visits.start[visit]
    if is_at_once and shared & ASKS and visits.person[other] < visits.person[visit]:
        return -np.inf if shared & HAS_END else np.inf
    return float(-gap) if shared & HAS_END and gap < 0 else -squared


@inlined
def _cells_around(
    visits: _Visits,
    search: _Search,
    cell: int,
    by_distance: bool,
    ranges: Ints,
    heads: Ints,
    tails: Ints,
) -> int:
    ranges[0, 0], ranges[0, 1], count = visits.cells[cell], visits.cells[cell] + 1, 0
    spans = (
        nearby_keys(visits.cells[cell], search.cell, search.radius, ranges) if by_distance else 1
    )
    for span in range(spans):
        other = np.searchsorted(visits.cells, ranges[span, 0])
        while other < len(visits.cells) and visits.cells[other] < ranges[span, 1]:
            heads[count], tails[count] = visits.bounds[other], visits.bounds[other + 1]
            count, other = count + 1, other + 1
    return count
