"""The page in a real Chromium, opened as a file."""

import re
import shutil
import subprocess

import pytest

from tests.support.pages import MARKUP, SCENES

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")
QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]

LABELS = """() => [...document.querySelectorAll("svg")].map(svg => ({
    frame: svg.getBoundingClientRect().toJSON(),
    labels: [...svg.querySelectorAll("text")].map(text => ({
        ...text.getBoundingClientRect().toJSON(),
        text: text.textContent,
        px: parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a,
    })),
}))"""
COLOURS = """() => [...document.querySelectorAll("h1, h2, p, dt, dd, td, text")].map(e => [
    getComputedStyle(e)[e.tagName == "text" ? "fill" : "color"],
    getComputedStyle(e.closest(".verdict") || document.body).backgroundColor,
])"""


@pytest.fixture(scope="module")
def tab():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser.new_page()
        browser.close()


@pytest.fixture
def show(tab, tmp_path):
    def opened(scene, width=390, scheme="light", media="screen"):
        path = tmp_path / "page.html"
        path.write_text(SCENES[scene](), encoding="utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(color_scheme=scheme, media=media)
        tab.goto(path.as_uri())
        return tab

    return opened


def luminance(colour):
    channels = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def overlap(one, other, low, high):
    return min(one[high], other[high]) - max(one[low], other[low])


@pytest.mark.parametrize("width", [320, 390])
@pytest.mark.parametrize("scene", SCENES)
def test_labels_are_legible_and_nothing_overflows(show, scene, width):
    tab = show(scene, width)
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    figures = tab.evaluate(LABELS)
    assert len(figures) >= 4
    for figure in figures:
        frame, labels = figure["frame"], figure["labels"]
        for n, label in enumerate(labels):
            assert label["px"] >= 12, label
            assert frame["left"] - 1 <= label["left"] < label["right"] <= frame["right"] + 1, label
            assert frame["top"] - 1 <= label["top"] < label["bottom"] <= frame["bottom"] + 1, label
            for other in labels[:n]:
                across = overlap(label, other, "left", "right")
                assert across <= 0 or overlap(label, other, "top", "bottom") <= 2, (label, other)


@pytest.mark.parametrize(
    ("scheme", "media", "is_dark"),
    [("light", "screen", False), ("dark", "screen", True), ("dark", "print", False)],
)
@pytest.mark.parametrize("scene", ["strip", "bird", "year"])
def test_all_text_stands_out_by_day_by_night_and_on_paper(show, scene, scheme, media, is_dark):
    for colours in show(scene, scheme=scheme, media=media).evaluate(COLOURS):
        ink, paper = map(luminance, colours)
        assert (paper < 0.1) == is_dark
        assert (max(ink, paper) + 0.05) / (min(ink, paper) + 0.05) >= 4.5, colours


def test_notes_with_markup_stay_text(show):
    tab = show("year")
    assert tab.locator(".typed").all_inner_texts() == [MARKUP] * 3
    assert (tab.locator("img").count(), tab.title()) == (0, "arm: No damage found")


def test_the_days_left_are_on_the_first_screen(show):
    urgent = show("strip", 320).locator(".verdict .urgent")
    assert re.fullmatch(r"\d+ to \d+ days left", urgent.inner_text())
    assert urgent.bounding_box()["y"] < 200


@pytest.mark.parametrize("scene", SCENES)
def test_the_words_are_an_inspectors(show, scene):
    text = show(scene).inner_text("body").replace(MARKUP, "")
    assert not re.search(r"\de[+-]\d|truth \d|\b(None|none|nan|inf|null)\b|-0\.00\b|_", text)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="no pdftotext on PATH")
def test_every_printed_sheet_names_the_beam(show, tmp_path):
    show("two_cracks", media="print").pdf(path=tmp_path / "page.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", tmp_path / "page.pdf", "-"], text=True)
    sheets = text.split("\f")[:-1]
    assert len(sheets) >= 2
    assert all("arm: crack found" in sheet for sheet in sheets)
