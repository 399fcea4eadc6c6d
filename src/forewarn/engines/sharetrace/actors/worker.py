"""What an actor does when the driver calls. It imports the engine only once it is running."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from forewarn.startup import start_quickly

if TYPE_CHECKING:
    from forewarn.engines.sharetrace.actors.part import Part
    from forewarn.engines.sharetrace.actors.shard import Shard


class Worker:
    """The state that stays with an actor. The functions that work on it live by their callers."""

    shard: Shard
    part: Part

    def __init__(self) -> None:
        start_quickly()

    def run(self, task: Callable[..., Any], *arguments: Any) -> Any:
        return task(self, *arguments)
