import shutil

import numpy as np
import pytest

import dfuzzy
from tests.fitted import HOSTILE_LABELS, fitted, fitted_on_hostile_names, hostile_table, table_for

PHONE, DESKTOP = 360, 1200


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("Chromium is not installed (Debian: chromium).")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and fails the test if the page asks for anything or raises an error."""
    page, path, trouble = browser.new_page(), tmp_path / "report.html", []
    own = ("data:", path.as_uri())
    page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))

    def open_report(model, *args, **options):
        dfuzzy.write_report(model, path, *args, **options)
        assert path.stat().st_size < 3e6
        page.goto(path.as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return page

    yield open_report
    page.close()
    assert not trouble


def assert_fits_every_screen(page):
    for width in (PHONE, DESKTOP):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_rules_sort_and_filter(show):
    model, (X, y) = fitted("tree"), table_for("tree", seed=1)
    page, statistics = show(model, X, y), model.rule_statistics(X, y)
    ids = page.locator(".rules tbody tr:visible td:first-child")
    assert ids.all_inner_texts() == [rule.id for rule in model.rules()]
    page.get_by_role("button", name="Fits").click()
    assert statistics.coverage[ids.all_inner_texts()].is_monotonic_decreasing
    page.get_by_role("button", name="Fits").click()
    assert statistics.coverage[ids.all_inner_texts()].is_monotonic_increasing
    page.get_by_label("Find rules").fill("TOWN")
    expected = statistics.index[statistics["if"].str.contains("town")]
    assert set(ids.all_inner_texts()) == set(expected) != set(statistics.index)


def test_names_stay_text(show):
    page = show(fitted_on_hostile_names("idtsk"), *hostile_table(), examples=3)
    assert page.evaluate("window.ran") is None
    assert page.locator("script").count() == 1
    assert page.locator("b, img[src=x]").count() == 0
    assert page.locator("h1").inner_text() == "Predicting <i>$risk$</i>"
    assert HOSTILE_LABELS["raised"] in page.locator("main").inner_text()
    assert_fits_every_screen(page)


def test_500_columns_and_23_classes_fold_on_screen_and_print_in_full(show):
    X, y = np.random.default_rng(0).normal(size=(46, 500)), np.arange(46) % 23
    model = dfuzzy.TSKClassifier(3, order=0, C=1.0, width=1.0, random_state=0).fit(X, y)
    page = show(model, X, y, examples=1)
    assert_fits_every_screen(page)
    columns = page.locator(".columns tbody tr:visible")
    assert columns.count() == 15
    page.emulate_media(media="print")
    assert columns.count() == 500
    assert page.locator("nav:visible, input:visible, .more:visible").count() == 0
    page.emulate_media(media="screen")
    page.get_by_role("button", name="Show all 500").click()
    assert columns.count() == 500
