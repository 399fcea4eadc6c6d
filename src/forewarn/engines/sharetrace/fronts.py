"""What each person has received, for a sweep that may be handed a high message late.

A person's front is the messages that no other beats in both rank and age. It is a linked list from
the lowest, which is also the oldest, so a message that comes in its turn joins at the head.
"""

from typing import NamedTuple

import numpy as np

from forewarn.engines.sharetrace.model import Scores
from forewarn.engines.sharetrace.order import MESSAGE, Messages, outranks
from forewarn.kernels import Indices, Ints, in_place_kernel

NONE = -1
BEATEN, KEPT, HIGHEST = range(3)


class Fronts(NamedTuple):
    lowest: Indices
    # An entry's `holder` is the place of the next higher one.
    entries: Messages
    used: Ints


def empty_fronts(people: int, room: int) -> Fronts:
    return Fronts(np.full(people, NONE, np.int32), np.empty(room, MESSAGE), np.zeros(1, np.int64))


@in_place_kernel
def admit(
    fronts: Fronts, scores: Scores, transmission: float, person: int, message: np.void
) -> int:
    """Put a message in a person's front, unless it is beaten. Says which place it has there."""
    entries, below, above = fronts.entries, np.int64(NONE), np.int64(fronts.lowest[person])
    while above != NONE and outranks(scores, transmission, message, entries[above]):
        if entries[above]["since"] < message["since"]:
            below = above
        above = entries[above]["holder"]
    if above != NONE and entries[above]["since"] <= message["since"]:
        return BEATEN
    place = fronts.used[0]
    fronts.used[0] = place + 1
    entries[place] = message
    entries[place]["holder"] = above
    if below == NONE:
        fronts.lowest[person] = place
    else:
        entries[below]["holder"] = place
    return HIGHEST if above == NONE else KEPT
