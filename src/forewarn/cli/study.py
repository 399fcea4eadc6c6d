"""`forewarn study`"""

from pathlib import Path

import click

from forewarn.cli import options
from forewarn.cli.console import check_out, say, show_result
from forewarn.cli.options import FILE, option
from forewarn.errors import needing_extra

_data = option("--data", type=FILE, metavar="DIR", help="Your copy of the public data sets.")


@click.group()
def study() -> None:
    """Measure Forewarn on simulated and public data."""


@study.command()
@_data
@option("--outbreaks", type=click.IntRange(2), default=36, metavar="N", help="Of each disease.")
@option("--loops", type=click.IntRange(0), default=12, metavar="N", help="Closed-loop runs.")
@option("--size", type=click.IntRange(400), default=5000, metavar="N", help="People in Covasim.")
@option("--seed", type=click.IntRange(0), default=1000, metavar="N", help="The first outbreak's.")
@option("--report", type=FILE, default="ranking.html", metavar="FILE", help="The page to write.")
@options.out
def ranking(
    data: Path | None,
    outbreaks: int,
    loops: int,
    size: int,
    seed: int,
    report: Path,
    out: Path | None,
) -> None:
    """Compare rankers on simulated outbreaks."""
    check_out(out, {})
    check_out(report, {}, is_table=False)
    with needing_extra("studies"):
        from forewarn.studies.ranking import study_ranking

    show_result(
        study_ranking(report, data=data, outbreaks=outbreaks, loops=loops, size=size, seed=seed),
        out,
        whole=True,
    )
    say(f"Wrote {report}")


@study.command()
@click.argument("answers", type=FILE)
@options.out
def symptoms(answers: Path, out: Path | None) -> None:
    """Cross-validate the symptom model on a table of symptoms and a column sick."""
    from forewarn.studies.symptoms import study_symptoms

    check_out(out, {"answers": answers})
    show_result(study_symptoms(answers), out)
