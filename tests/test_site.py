"""The site of the paper's data, in a browser."""

import re
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from playwright.sync_api import expect

from ynat.book.explorer import STOPS

pytestmark = [pytest.mark.book, pytest.mark.xdist_group("paper")]

# Code that runs out of its cell, a table that is clipped or scrolls with no hint or focus, a word broken in two.
CUT_OFF = """() => {
  const all = (selector) => [...document.querySelectorAll(`article ${selector}`)].filter((e) => e.checkVisibility());
  const overflows = (box) => box.scrollWidth > box.clientWidth + 1;
  const top = (box) => box.getBoundingClientRect().top;
  return [
    ...all("pre").filter(overflows),
    ...all(".ynat-box").filter(overflows),
    ...all(".ynat-table").filter((box) => top(box.querySelector("th")) < top(box.closest(".output"))),
    ...all(":is(.ynat-table, .pst-scrollable-table-container)")
      .filter((box) => overflows(box) && (box.previousElementSibling.hidden || box.tabIndex < 0)),
    ...all("td code .pre").filter((word) => word.getClientRects().length > 1),
  ].map((each) => each.innerText.slice(0, 60));
}"""


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True, viewport={"width": 390, "height": 740}) as context:
        yield context.new_page()


@pytest.mark.parametrize(("width", "scheme"), [(1300, "light"), (390, "dark")])
def test_every_page_works_offline(papers, browser, width, scheme):
    viewport, faults = {"width": width, "height": 740}, []
    with browser.new_context(offline=True, viewport=viewport, color_scheme=scheme) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and faults.append((page.url, message.text)))
        page.on("pageerror", lambda error: faults.append((page.url, str(error))))
        page.on("requestfailed", lambda request: faults.append((page.url, request.url)))
        for name in papers.pages:
            page.goto((papers.out / "html" / f"{name}.html").as_uri())
            page.wait_for_function(
                "[...document.querySelectorAll('.math')].every((m) => m.querySelector('mjx-container'))"
            )
            assert page.locator("mjx-merror, .problematic, .system-message").count() == 0, name
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name
            for image in page.locator("article img").all():
                assert len(image.get_attribute("alt").split()) > 5, name
                assert image.evaluate("(image) => image.naturalWidth && getComputedStyle(image).filter") == "none"
            assert page.evaluate(CUT_OFF) == [], name
            page.evaluate("document.querySelectorAll('article code').forEach((code) => code.remove())")
            prose = page.evaluate(
                "[...document.querySelectorAll('article :is(p, td)')].map((p) => p.innerText).join('\\n')"
            )
            assert not re.search(
                r"\bnan\b|\bNone\b(?! of)|\*\*|\\[a-z]{3}|In short\.\s*$|\{(eval|term|cite)", prose, re.M
            ), name
            for link in map(urlparse, page.evaluate("[...document.links].map((link) => link.href)")):
                if link.scheme == "file":
                    target = Path(unquote(link.path))
                    assert target.is_file(), (name, target)
                    assert not link.fragment or f'id="{link.fragment}"' in target.read_text(encoding="utf-8")
    assert faults == []


def test_the_front_page_answers_on_one_laptop_screen_without_acronyms(papers, page):
    page.set_viewport_size({"width": 1366, "height": 700})
    page.goto((papers.out / "html" / "index.html").as_uri())
    expect(page.locator(".ynat-next")).to_be_in_viewport(ratio=1)
    assert not re.search(r"\b[A-Z]{3,}", papers.said("index").partition("Read the book")[0])


def test_a_lessons_tables_fit_a_phone_and_its_header_gives_no_solutions_away(papers, page):
    for name in (name for name in papers.pages if name.startswith("lesson-")):
        page.goto((papers.out / "html" / f"{name}.html").as_uri())
        widths = page.evaluate(
            "[...document.querySelectorAll('table.dataframe')].map((t) => t.scrollWidth - t.clientWidth)"
        )
        assert widths and max(widths) <= 1, name
        assert "SOLUTION" not in (papers.out / "html" / "_sources" / f"{name}.ipynb").read_text(encoding="utf-8")


def test_the_explorer_follows_its_sliders(papers, page):
    page.goto((papers.out / "html" / "models.html").as_uri())
    rewards = []
    for stop in ("0", "5"):
        page.get_by_role("slider", name="β", exact=True).fill(stop)
        rewards.append(int(re.search(r"earn (\d+)", page.inner_text("#ynat-explorer p"))[1]))
    assert rewards[0] == pytest.approx(50, abs=4)  # a blind pick, at β = 0
    assert rewards[1] > 70


def test_the_explorer_agrees_with_its_sliders_after_back(papers, page):
    page.goto((papers.out / "html" / "models.html").as_uri())
    page.get_by_role("slider", name="β", exact=True).fill("5")
    page.goto((papers.out / "html" / "task.html").as_uri())
    page.go_back()
    page.wait_for_timeout(300)
    stop = int(page.get_by_role("slider", name="β", exact=True).input_value())
    assert float(page.locator("#ynat-explorer output").nth(1).inner_text()) == STOPS["beta"][stop]


def test_the_contents_drawer_closes_after_a_tap(papers, page):
    page.goto((papers.out / "html" / "behaviour.html").as_uri())
    page.locator(".secondary-toggle:visible").first.click()
    link = page.get_by_role("navigation", name="Contents").get_by_role("link", name="Do people get better?")
    expect(link).to_be_in_viewport()
    link.click()
    expect(link).not_to_be_in_viewport()
    expect(page.get_by_role("heading", name="Do people get better?")).to_be_in_viewport()


def test_each_figure_and_table_of_the_paper_is_found_first_by_search_and_by_the_map(papers, page):
    items = [f"Figure {k}" for k in range(1, 12)] + ["Table 1", "Table 2"]
    for item in [*items, "Appendix Figure 1", "Appendix Table 1", "Appendix Table 2"]:
        (home,) = [name for name in papers.pages if f"<strong>The paper’s {item}.</strong>" in papers.html(name)]
        page.goto(f"{(papers.out / 'html' / 'search.html').as_uri()}?q={item}")
        assert page.locator("ul.search li a").first.get_attribute("href").startswith(f"{home}.html#"), item
        assert re.search(rf'<td><p>{item}</p></td>\s*<td>.*\s*<td><p><a [^>]*href="{home}.html#', papers.html("map")), (
            item
        )
