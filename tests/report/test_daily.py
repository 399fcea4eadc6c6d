import polars as pl
import pytest

import forewarn

HOSTILE = '<script>document.title="run"</script><b id="x">'


@pytest.fixture(scope="module")
def run():
    town = forewarn.community(400, seed=2)
    marked = pl.col("^(a|b|person)$") + "."  # So that no id is part of another.
    met, scores, tests, people = (table.with_columns(marked) for table in town)
    people = people.with_columns(pl.col("group") + HOSTILE, pl.lit("007").alias(HOSTILE))
    return forewarn.assess(met, tests=tests, scores=scores, people=people)


def test_the_page_is_whole_in_itself_and_text_stays_text(browser, run, tmp_path):
    forewarn.write_report(run, tmp_path / "report.html", top=12)
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert len(requests) == 1
    assert page.title() == "Whom to test on 1 Feb"
    assert page.locator("script, #x").count() == 0
    assert HOSTILE in page.inner_text("body")
    listed = page.locator("table").first.locator("tbody b").all_inner_texts()
    assert listed == run.table(12)["person"].to_list()
    assert page.get_by_role("img").count() == 2
    assert "rows of contacts read" in page.inner_text("ul")
    assert page.pdf().startswith(b"%PDF")


@pytest.mark.parametrize("names", [False, True])
def test_cases_are_named_only_when_asked(run, names, tmp_path):
    forewarn.write_report(run, tmp_path / "report.html", names=names)
    page = (tmp_path / "report.html").read_text()
    cases = run.table().filter("confirmed")["person"]
    assert any(case in page for case in cases) == names
    assert ("with a confirmed case on" in page) != names
    assert ("(positive " in page) == names


@pytest.mark.filterwarnings("ignore::forewarn.InputWarning")
def test_a_warning_does_not_name_a_case_either(tmp_path):
    met = pl.DataFrame({"a": ["A"], "b": "B", "time": "2026-01-05"})
    tests = pl.DataFrame({"person": ["secret (1)"], "time": "2026-01-05", "result": "positive"})
    forewarn.write_report(forewarn.assess(met, tests=tests), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "No id in the tests table is in the contacts" in page
    assert "secret" not in page
