"""`forewarn symptoms`"""

from pathlib import Path
from typing import Any

import click

import forewarn
from forewarn.cli import options
from forewarn.cli.console import check_out, say, show_result
from forewarn.cli.options import FILE


@click.command()
@click.argument("answers", type=FILE)
@options.prevalence
@options.out
@options.reading
def symptoms(out: Path | None, **arguments: Any) -> None:
    """Turn answers about symptoms into a scores table.

    ANSWERS has the columns person and time, and one of yes and no for each symptom asked about.
    """
    check_out(out, arguments)
    scores = forewarn.symptom_scores(**arguments)
    show_result(scores, out)
    say(f"Scored {scores.height:,} sets of answers. A score is no diagnosis.")
