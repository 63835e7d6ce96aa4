"""A site with the whole manual and one small lesson, served on loopback and read in a browser."""

import io
import os
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from PIL import Image
from playwright.sync_api import expect

import moml_lite as ml
from scripts.site import build
from scripts.site.manual import ROOT, Linker
from scripts.site.reference import PACKAGES

PATIENCE_MS = 120_000  # for a busy machine
expect.set_options(timeout=PATIENCE_MS)
OFF_THE_EDGE = """() => [
  ...(document.documentElement.scrollWidth > innerWidth ? ["the page"] : []),
  ...[...document.querySelectorAll("article, article > section > *, .content")]
    .filter((node) => node.getBoundingClientRect().right > innerWidth + 1).map((node) => node.outerHTML.slice(0, 60)),
  ...[...document.querySelectorAll(".content")]
    .filter((node) => node.scrollWidth > node.clientWidth + 1).map(() => "text"),
]"""
CELLS = [
    new_markdown_cell(
        "# A small lesson\n\nA quokka weighs $w_i$:\n$$W = (H^\\top H + \\lambda I)^{-1}$$\n\n"
        "$$\\underbrace{x_1 + x_2 + x_3 + x_4 + x_5 + x_6}_{\\text{seen}} \\qquad " + "y + " * 9 + "z$$\n\n"
        '<span class="in-notebook">Choose Run All.</span>\n\n## A heading\n\n'
        "<details><summary>Hint</summary>Try $x^2$.</details>"
    ),
    new_code_cell("import moml_lite as ml\nfrom moml_lite import viz\nbody = ml.generate(4)\nml.show(body)"),
    new_code_cell("viz.explore(lambda slope=2: viz.lines({'y': [0, slope]}, xlabel='x', ylabel='y'), slope=(1, 5))"),
    new_code_cell("viz.bars({'a': 1}, label='mm', alt='One bar.')"),
    new_code_cell("viz.plotly_errors(ml.evaluate(ml.load('zero-velocity'), body))"),
    new_code_cell("viz.source(ml.models.ridge)"),
]


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    if not os.environ.get("CI"):
        pytest.importorskip("myst_nb", reason="needs the extra `site`, which `make test` installs")
    folder = tmp_path_factory.mktemp("site")
    lesson = folder / "small.ipynb"
    nbformat.write(new_notebook(cells=CELLS), lesson)
    build.build_site({lesson: build.executed(lesson, folder / "runs")}, folder / "course")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder / "course", f"http://127.0.0.1:{server.server_port}/course/"  # under a path, as on GitHub Pages
        server.shutdown()


@pytest.fixture
def page(browser, site):
    """Fails the test on a script error, a missing file or a request to another server."""
    faults = []
    with browser.new_context(base_url=site[1], color_scheme="dark") as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("response", lambda response: response.status < 400 or faults.append(response.url))
        page.on("request", lambda request: request.url.startswith((site[1], "data:")) or faults.append(request.url))
        yield page
    assert faults == []


def test_a_lesson_works_with_no_kernel_and_no_network(page):
    page.goto("notebooks/small.html")
    frame = page.frame_locator("iframe >> nth=0")
    viewer = frame.locator(".moml-viewer")
    viewer.press("Home")
    expect(viewer).to_have_attribute("data-frame", "0")
    frame.locator(".moml-timeline").click()
    expect(viewer).not_to_have_attribute("data-frame", "0")
    expect(viewer).to_have_attribute("data-theme", "dark")
    page.locator(".theme-toggle:visible").click()
    expect(viewer).to_have_attribute("data-theme", "light")

    expect(page.locator("math")).to_have_count(4)
    expect(page.locator("math[display=block] msup").first).to_be_visible()
    expect(page.locator("details math")).to_be_hidden()
    expect(page.locator(".cell_output", has_text="needs a running notebook").locator("img")).to_be_visible()
    expect(page.locator(".cell_output .highlight .nf").first).to_have_text("ridge")
    expect(page.get_by_alt_text("One bar.")).to_be_visible()
    expect(page.frame_locator("iframe >> nth=1").locator(".scatterlayer path").first).to_be_attached()
    notebook = page.request.get(page.locator("a.download").evaluate("link => link.href")).text()
    assert nbformat.reads(notebook, 4).cells == CELLS


@pytest.mark.parametrize("name", ["index", "docs/results", "docs/speed", "api/streaming", "api/viz", "notebooks/small"])
def test_nothing_runs_off_the_edge_from_a_phone_to_a_desktop(page, name):
    page.goto(f"{name}.html")
    for width in (390, 600, 768, 820, 900, 1010, 1100, 1280, 1320, 1440):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function("document.getAnimations().length === 0")
        assert page.evaluate(OFF_THE_EDGE) == [], width


def test_on_a_phone_charts_and_equations_keep_their_size_and_a_brace_spans_its_term(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("notebooks/small.html")
    page.evaluate("document.fonts.ready")
    assert page.get_by_alt_text("One bar.").bounding_box()["width"] >= 560
    assert page.locator(".equation").last.evaluate("node => node.scrollWidth > node.clientWidth")
    page.locator("munder munder").scroll_into_view_if_needed()
    brace, term = page.locator("munder > mo").bounding_box(), page.locator("munder munder").bounding_box()
    strip = Image.open(io.BytesIO(page.screenshot(clip=term | {"y": brace["y"], "height": brace["height"]})))
    assert (np.asarray(strip.convert("L")) > 60).any(axis=0).mean() > 0.9  # ink, in the dark theme
    assert "Run All" not in page.inner_text("article")


def test_the_keyboard_stops_only_at_what_shows_and_opens_the_menu(page):
    page.set_viewport_size({"width": 900, "height": 800})
    page.goto("docs/teaching.html")
    for _ in range(25):
        page.keyboard.press("Tab")
        page.wait_for_function("document.getAnimations().length === 0")
        box = page.evaluate("document.activeElement.getBoundingClientRect().toJSON()")
        assert 0 <= box["left"] < 900 and box["width"] > 0
    page.get_by_label("Toggle site navigation").press("Space")
    assert page.locator(".nav-overlay-icon").evaluate("node => getComputedStyle(node).outlineStyle") == "solid"
    expect(page.locator(".sidebar-tree a").first).to_be_in_viewport()


def test_search_finds_a_lessons_words_and_not_its_outputs(page, site):
    page.goto("search.html?q=quokka")
    expect(page.locator("#search-results a")).to_have_text(["A small lesson"])
    assert "requestanimationfram" not in (site[0] / "searchindex.js").read_text()
    assert (site[0] / "notebooks/small.html").stat().st_size < 1_000_000  # Plotly itself is shared


def test_the_manual_and_the_reference_are_whole(page, site):
    page.goto("index.html")
    menu = page.locator(".sidebar-tree a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert {f"docs/{path.stem}.html" for path in (ROOT / "docs").glob("*.md")} < set(menu)
    reference = "".join((site[0] / f"api/{package}.html").read_text() for package in PACKAGES)
    assert set(ml.__all__) - set(re.findall(r'id="moml_lite\.\w+\.(\w+)"', reference)) <= set(PACKAGES)
    for name in ("Whiten", "Memory", "forward_kinematics", "published", "published_means"):
        assert re.search(rf'id="moml_lite\.[\w.]+\.{name}"', reference), name
    assert "ArrayLike" in reference and "_SupportsArray" not in reference and "_NestedSequence" not in reference
    for path in site[0].rglob("*.html"):
        assert not re.search(r"""<(script|link|img|iframe)[^>]* (src|href)=["'](https?:)?//""", path.read_text()), path


def test_the_reference_shows_each_models_arguments(page):
    page.goto("api/models.html")
    signatures = dict(page.locator("dl.class > dt").evaluate_all("all => all.map(dt => [dt.id, dt.textContent])"))
    assert [name for name, text in signatures.items() if "*args" in text] == []
    for name, argument in {"LTD": "width", "MoML": "inner_steps", "Memory": "capacity"}.items():
        assert argument in signatures[f"moml_lite.models.{name}"]


def test_the_reference_shows_examples_as_highlighted_code(page):
    for package in PACKAGES:
        page.goto(f"api/{package}.html")
        expect(page.locator("article p, article .highlight-text").filter(has_text=">>>")).to_have_count(0)
    page.goto("api/viz.html")
    example = page.locator("dl.function", has=page.locator("[id='moml_lite.viz.bars']")).locator(".highlight-pycon")
    expect(example.locator(".gp")).to_have_text(">>> ")
    expect(example.locator(".go")).to_have_text("<Bar chart of error (mm) for frozen, adapted.>")


def test_a_lesson_is_run_again_only_when_it_is_out_of_date(tmp_path, monkeypatch):
    runs = []
    monkeypatch.setattr(build, "ROOT", tmp_path)
    monkeypatch.setattr(build, "run_lesson", lambda lesson, out, _: (runs.append(lesson), (out / lesson.name).touch()))
    inputs = [tmp_path / name for name in ("notebooks/a.ipynb", "moml_lite/a.py", "data/a.json", "constraints.txt")]
    for path in inputs:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    for count, changed in enumerate(inputs, start=1):
        changed.touch()
        for _ in range(2):
            executed = build.executed(inputs[0], tmp_path)
        assert len(runs) == count
        for path in (*inputs, executed):
            os.utime(path, (1000, 1000))


def test_links_to_other_files_get_a_page_or_become_text(tmp_path):
    page = ROOT / "docs/a.md"
    linker = Linker({page: "docs/a.md", ROOT / "README.md": "index.md"}, tmp_path, tmp_path)
    text = "[a](../README.md#b) [c](../moml_lite/atomic.py) [d](../notebooks/) [e](../notebooks/00_tour.ipynb) f[0](x)"
    assert linker.relinked(text, page) == "[a](../index.md#b) [c](../files/moml_lite/atomic_py.md) d e f[0](x)"
    assert "def atomic_path(" in (tmp_path / "files/moml_lite/atomic_py.md").read_text()
