"""`forewarn demo`"""

from pathlib import Path
from typing import Any

import click

import forewarn
from forewarn.cli.console import print_table, say, show_summary
from forewarn.cli.options import FILE, option
from forewarn.errors import InputError

_MARK = ".made-by-forewarn-demo"


@click.command()
@option("--size", default=1000, metavar="N", help="The number of people.")
@option("--seed", default=1, metavar="N", help="Another seed gives another outbreak.")
@option("--folder", type=FILE, default="forewarn-demo", metavar="DIR", help="Where its files go.")
@click.option("--raw", is_flag=True, help="Only write its visits, posts, recordings and so on.")
def demo(size: int, seed: int, folder: Path, raw: bool) -> None:
    """Make up a community with an outbreak, trace it, and write today's report."""
    town = forewarn.community(size, seed=seed)
    _claim(folder)
    if raw:
        from forewarn.synthetic.signals import raw_signals, training_recordings

        tables = raw_signals(size, seed, folder)[0]._asdict()
        files = _write(tables | {"training": training_recordings(seed, folder)}, folder)
        say(f"Wrote in {folder}: {', '.join(file.name for file in files.values())} and sounds.")
    else:
        _trace(_write(town._asdict(), folder), folder)


def _claim(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()) and not (folder / _MARK).exists():
            raise InputError(f"{folder} has other files in it. Choose a new --folder.")
        (folder / _MARK).touch()
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}.") from None


def _write(tables: dict[str, Any], folder: Path) -> dict[str, Path]:
    files = {name: folder / f"{name}.csv" for name in tables}
    for name, table in tables.items():
        forewarn.write_table(table, files[name])
    return files


def _trace(files: dict[str, Path], folder: Path) -> None:
    say(f"A made-up community is in {folder}. Its most exposed contacts, by `forewarn exposure`:")
    print_table(
        forewarn.exposure(files["contacts"], files["scores"], tests=files["tests"])
        .filter(basis="contact")
        .head(5)
    )

    say("Whom to test today, by `forewarn rank`:")
    run = forewarn.assess(
        files["contacts"], tests=files["tests"], scores=files["scores"], people=files["people"]
    )
    print_table(run.table(10).drop("confirmed"))
    show_summary(run.summary)
    forewarn.write_report(run, folder / "report.html", top=25)
    say(f"\nOpen the report: {(folder / 'report.html').resolve()}")
