"""One part's share of a propagation, a step at a time, with mail in whatever order it comes.

The part sweeps its own scores in falling order, as one process does. Mail that is lower than the
sweep has got joins it. Mail that comes too late gets a sweep of its own, which corrects what it
beats and stops wherever people already have better.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from forewarn.engines.sharetrace.actors.shard import Shard
from forewarn.engines.sharetrace.fronts import empty_fronts
from forewarn.engines.sharetrace.model import (
    NEVER,
    NO_SCORE,
    Best,
    Rules,
    Scores,
    own_scores,
    uncovered,
)
from forewarn.engines.sharetrace.order import MESSAGE, Messages, merged
from forewarn.engines.sharetrace.propagation import Propagation
from forewarn.engines.sharetrace.sweep import (
    ON_BORDER,
    SEED,
    SENT,
    TAIL,
    WAVE,
    WAVES,
    WORK,
    Stint,
    advance,
)
from forewarn.errors import InputError
from forewarn.kernels import Indices, Ints

# A shorter stint would take less time than the call that asks for it.
_SHORTEST_STINT = 300_000
# The most messages that a part remembers, unless that is under 32 for each member.
_MOST_KEPT = 1 << 26


class Outlook(NamedTuple):
    """A message that would arrive below `lowest` is of no use unless it is as old as `horizon`."""

    lowest: float = -1.0
    horizon: int = NEVER

    @staticmethod
    def of_all(outlooks: Iterable["Outlook"]) -> "Outlook":
        lows, horizons = zip(*outlooks, strict=True)
        return Outlook(min(lows), max(horizons))


class Share(NamedTuple):
    """The members' scores are a run of rows: where it starts, and their numbers in the shard."""

    first: int
    owners: Indices


def dealt(people: int, members: Sequence[Ints], scores: Scores) -> tuple[Ints, list[Share]]:
    """The rows of the scores that may matter, part by part, and each part's share of them."""
    parts, numbers = np.full((2, people), -1, np.int32)
    for part, its in enumerate(members):
        parts[its], numbers[its] = part, np.arange(len(its))
    part_of = np.where(uncovered(people, scores), parts[scores.person], -1).astype(np.int16)
    rows = np.flatnonzero(part_of >= 0)
    rows = rows[np.argsort(part_of[rows], kind="stable")]
    bounds = np.searchsorted(part_of[rows], np.arange(len(members) + 1)).tolist()
    return rows, [Share(a, numbers[scores.person[rows[a:b]]]) for a, b in pairwise(bounds)]


class Part(Propagation):
    most_relays = 0  # A relay's search needs the whole graph.

    def __init__(
        self, shard: Shard, share: Share, everyones: Scores, rules: Rules, oldest: int
    ) -> None:
        rows = slice(share.first, share.first + len(share.owners))
        scores = Scores(share.owners, everyones.value[rows], everyones.time[rows]).frozen()
        own, gates = own_scores(len(shard.graph.rows), scores, rules)
        super().__init__(shard.graph.frozen(), scores, rules, own, gates, oldest)
        self.shard, self.first_row, self.outlook = shard, share.first, Outlook()
        self.stint = max(self.stint, _SHORTEST_STINT)
        self._start()
        members = shard.members
        room = 4 * members + 2 * len(self.sweep.crossed)
        self.sweep = sweep = self.sweep._replace(
            scores=everyones.frozen(), fronts=empty_fronts(members, room)
        )
        self.border = np.flatnonzero(np.diff(shard.copies))
        sweep.senders["sent"][self.border] = ON_BORDER
        # Outsiders receive in their own part. Here, they may have anything and want nothing.
        sweep.oldest_received[members:] = np.iinfo(sweep.oldest_received.dtype).min
        sweep.arrived.score[members:] = 0
        self.first_before = sweep.senders["before"].copy()
        self.stints, self.busy = self._stints(), True

    def step(self, mail: Iterable[tuple[int, Messages]], outlook: Outlook) -> list[Messages]:
        """Take batches, each with its sender; do a stint; return a batch for each part."""
        self.outlook = outlook
        messages = self._merged([self.shard.opened(*batch) for batch in mail])
        level = self._level()
        late = int(np.count_nonzero(messages["value"] >= level))
        sent, onward = self._correct(messages[:late], level) if late else [messages[:0]] * 2
        if self.busy:
            self._sow_in_order([messages[late:], onward])
            self.busy = next(self.stints, False) is None
        return self.shard.addressed(self._merged([sent, self._take_held()]))

    def own_outlook(self) -> Outlook:
        arrived = self.sweep.arrived
        is_unreached = arrived.score == NO_SCORE
        lowest = np.min(arrived.value, initial=np.inf, where=arrived.value >= 0)
        return Outlook(float(lowest), self._horizon(is_unreached))

    @property
    def arrived(self) -> Best:
        (value, score, hops), members = self.sweep.arrived, self.shard.members
        return Best(value[:members], score[:members], hops[:members])

    @property
    def crossings(self) -> int:
        """How many times a message was offered across a contact."""
        return int(self.sweep.cursors[WORK] - self.sweep.cursors[SENT])

    def _level(self) -> float:
        """The sweep has sent nothing lower than this, and has nothing higher left to send."""
        at, waves = self.sweep.cursors, self.sweep.waves
        pending = [*self.seeds["value"][at[SEED] :][:1], *waves["value"][at[WAVE] : at[WAVES]][:1]]
        return float(max([self.floor, *pending])) if self.busy else 0.0

    def _correct(self, late: Messages, level: float) -> tuple[Messages, Messages]:
        """Sweep down to `level`. Returns what the border sent, and what is still to be sent."""
        main, members = self.sweep, self.shard.members
        self.sweep = main._replace(
            oldest_received=main.oldest_received.copy(),
            senders=main.senders.view(np.uint8).copy().view(main.senders.dtype),
            worth_sending=np.ones_like(main.worth_sending),
            waves=np.empty_like(main.waves),
            queue=np.empty_like(main.queue),
            cursors=np.zeros_like(main.cursors),
        )
        self.sweep.oldest_received[:members] = self.unreached
        self.sweep.senders["before"] = self.first_before
        stint = Stint(self.rules.transmission, level, self._horizon_for(late[0]["value"]), NEVER)
        while not advance(self.graph, self.sweep, late, stint):
            self._make_room()
        sent, at = self._take_held(), self.sweep.cursors
        waves = self.sweep.waves[: at[WAVES]]
        onward = waves.take(np.repeat(np.arange(len(waves)), np.diff(waves["holder"], prepend=0)))
        onward["holder"] = self.sweep.queue[: at[TAIL]]
        main.cursors[[SENT, WORK]] += at[[SENT, WORK]]
        self.sweep = main._replace(fronts=self.sweep.fronts)
        return sent, onward

    def _take_held(self) -> Messages:
        self._make_room()
        held, self.held = self.held, []
        return np.concatenate([run.view(np.uint8) for run in held]).view(MESSAGE)

    def _merged(self, runs: Sequence[Messages]) -> Messages:
        return merged(self.sweep.scores, self.rules.transmission, runs)

    def _sow_in_order(self, runs: Sequence[Messages]) -> None:
        super()._sow(self._merged([*runs, self.seeds[self.sweep.cursors[SEED] :]]))

    def _sow(self, seeds: Messages) -> None:
        seeds["score"] += self.first_row
        self._sow_in_order([seeds])

    def _narrow(self) -> None:
        self._silence_the_surrounded()
        senders = self.sweep.senders
        self.sweep.worth_sending[self.border] = senders["before"][self.border] > self.oldest
        self.horizon = self._horizon_for(self._level())

    def _horizon_for(self, value: float) -> int:
        applies = value * self.rules.transmission < self.outlook.lowest
        return min(self.outlook.horizon if applies else NEVER, self.unreached - 1)

    def _make_room(self) -> None:
        super()._make_room()
        fronts = self.sweep.fronts
        used = int(fronts.used[0])
        if used > min(max(_MOST_KEPT, 32 * self.shard.members), 1 << 30):
            raise InputError(
                "People receive too many scores of which each older one is lower, and an actor "
                "must remember them all. Use more --actors or, for a small graph, none."
            )
        if used + len(self.sweep.crossed) > len(fronts.entries):
            entries = np.empty(2 * len(fronts.entries), MESSAGE)
            entries[:used] = fronts.entries[:used]
            self.sweep = self.sweep._replace(fronts=fronts._replace(entries=entries))
