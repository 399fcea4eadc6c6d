import re
import shlex
from pathlib import Path

import click
import pytest

import forewarn
from forewarn.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


def commands(group=app, name="forewarn"):
    for each in group.commands.values():
        if isinstance(each, click.Group):
            yield from commands(each, f"{name} {each.name}")
        else:
            yield f"{name} {each.name}", each


def test_every_command_option_and_public_name_is_documented():
    wanted = {f"forewarn.{name}" for name in forewarn.__all__}
    for name, each in commands():
        wanted |= {name, *(one.opts[0] for one in each.params if isinstance(one, click.Option))}
    assert [name for name in sorted(wanted) if name not in TEXT] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_examples_run(command, tmp_path, monkeypatch):
    command("demo", "--size", 300)
    folder = tmp_path / "forewarn-demo"
    monkeypatch.chdir(folder)
    lines = re.findall(
        r"^forewarn ((?:exposure|reach|rank|explain) .*)", TEXT.replace("\\\n", ""), re.M
    )
    for line in lines:
        command(*shlex.split(line), cwd=folder)
    for example in re.findall(r"```python\n(.*?)```", TEXT, re.S):
        exec(example, {})
    assert lines
    assert (folder / "today.html").exists()
