"""`forewarn spread`"""

from pathlib import Path
from typing import Any

import click

import forewarn
from forewarn.cli import options
from forewarn.cli.console import check_out, print_table, say, show_result, show_summary
from forewarn.cli.options import FILE, option


@click.command()
@click.argument("posts", type=FILE)
@option("--friends", type=FILE, metavar="FILE", help="Columns a and b: a friendship to a row.")
@option("--follows", type=FILE, metavar="FILE", help="a follows b. Friends follow each other.")
@option("--region", metavar="LAT,LON,KM", help="Only posts from within this circle.")
@option(
    "--geo-active",
    type=click.IntRange(0),
    metavar="N",
    help="Only people with over N geotagged posts. The paper has 100.",
)
@options.as_of
@options.nearness
@option("--report", type=FILE, metavar="FILE", help="Write the plots and the map as a page.")
@option("--fits", type=FILE, metavar="FILE", help="Write the fitted curves as a table.")
@options.out
@options.reading
def spread(report: Path | None, fits: Path | None, out: Path | None, **arguments: Any) -> None:
    """Fit how sick posts follow encounters and sick friends, and score everyone's next day.

    POSTS is from `posts score`, with person, time, lat and lon.
    """
    check_out(out, arguments)
    check_out(fits, arguments)
    check_out(report, arguments, is_table=False)
    run = forewarn.fit_spread(**arguments)
    if report is not None:
        forewarn.write_spread_report(run, report)
    if fits is not None:
        forewarn.write_table(run.fits, fits)
    show_result(run.scores, out)
    print_table(run.counts, aside=True)
    shown = run.fits.select("model", "term", "C", "k", "^adjusted.*$")
    print_table(shown.rename({"adjusted_k_low": "from", "adjusted_k_high": "to"}), aside=True)
    show_summary(run.summary)
    if report is not None:
        say(f"Wrote {report}")
