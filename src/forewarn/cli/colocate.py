"""`forewarn colocate`"""

from pathlib import Path
from typing import Any

import click

from forewarn.cli import options
from forewarn.cli.console import check_out, say, show_result
from forewarn.cli.options import FILE, option


@click.command()
@click.argument("visits", type=FILE)
@options.nearness
@option(
    "--within",
    metavar="SPAN",
    help="The longest gap between two visits.  [default: 1h; two with ends must overlap]",
)
@click.option("--by-place", is_flag=True, help="Match names, even where there are coordinates.")
@options.out
@options.reading
def colocate(out: Path | None, **arguments: Any) -> None:
    """Turn visits into a contacts table.

    VISITS has the columns person and time, lat and lon or place, and perhaps end.
    """
    from forewarn.colocation.contacts import colocate_with_summary

    check_out(out, arguments)
    contacts, summary = colocate_with_summary(**arguments)
    show_result(contacts, out)
    say(summary)
