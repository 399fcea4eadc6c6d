"""Sort many rows by one or two integers.

Fetching rows from all over memory would take most of the time, so they are first dealt to piles
that fit in the cache.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forewarn.kernels import Indices, Ints, frozen, in_parallel, in_place_kernel
from forewarn.tables.options import SECOND

_PILE, _MOST_PILES = 40_000, 512
Columns = Mapping[str, NDArray[Any]]


def sorted_columns(columns: Columns, first: str, second: str | None = None) -> Columns:
    """Equal rows keep their order."""
    keys = frozen(columns[first])
    piles = min(len(keys) // _PILE + 2, _MOST_PILES)
    sample = np.sort(keys[:: len(keys) // (16 * piles) + 1])
    # A power of two of them, for a search without branches.
    splits = np.full(1 << piles.bit_length(), np.iinfo(np.int64).max)
    splits[: len(sample[16::16])] = sample[16::16]
    places, bounds = np.empty(len(keys), np.int32), np.zeros(len(splits) + 1, np.int64)
    _find_places(keys, splits, places, bounds)

    def deal(column: NDArray[Any]) -> NDArray[Any]:
        dealt, bits = np.empty_like(column), f"u{column.itemsize}"
        _scatter(frozen(column.view(bits)), places, dealt.view(bits))
        return dealt

    result = dict(zip(columns, in_parallel(deal, columns.values()), strict=True))

    def sort(pile: slice) -> None:
        order = _stable_order(result[second or first][pile])
        if second is not None:
            order = order[_stable_order(result[first][pile][order])]
        for column in result.values():
            column[pile] = column[pile][order]

    in_parallel(sort, [slice(a, b) for a, b in pairwise([0, *bounds.tolist()]) if a < b])
    return result


def _stable_order(keys: Ints) -> Ints:
    """Plain numbers sort several times as fast, so where they fit, rows ride in the low bits."""
    keys, bits = keys - keys.min(), len(keys).bit_length()
    if int(keys.max()) >> (63 - bits) and not (keys % SECOND).any():
        keys //= SECOND
    if int(keys.max()) >> (63 - bits):
        return np.argsort(keys, kind="stable")
    keys <<= bits
    keys |= np.arange(len(keys))
    keys.sort()
    return np.asarray(keys & ((1 << bits) - 1))


@in_place_kernel
def _find_places(keys: Ints, splits: Ints, places: Indices, ends: Ints) -> None:
    for row in range(len(keys)):
        pile, step = 0, len(splits) // 2
        while step:
            pile += step * (splits[np.uint64(pile + step - 1)] <= keys[row])
            step //= 2
        places[row] = pile
        ends[pile + 1] += 1
    for pile in range(len(splits)):
        ends[pile + 1] += ends[pile]
    for row in range(len(keys)):
        pile = places[row]
        places[row] = ends[pile]
        ends[pile] += 1


@in_place_kernel
def _scatter(values: Ints, places: Indices, into: Ints) -> None:
    for row in range(len(values)):
        into[np.uint32(places[row])] = values[row]
