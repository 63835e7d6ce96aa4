import re
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from moml_lite.cli import main
from moml_lite.course import running
from moml_lite.course.running import run_lesson
from moml_lite.mime import WIDGET_VIEW

WIDGETS = """
import ipywidgets, matplotlib.pyplot as plt

@ipywidgets.interact(power=(1, 3), style=["<b>bold</b>", "plain"])
def draw(power, style):
    print("nine is", 3**power)
    plt.plot([1, 2**power])
    plt.show()
"""


def write(path, *sources):
    nbformat.write(new_notebook(cells=[new_code_cell(s) if isinstance(s, str) else s for s in sources]), path)
    return path


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run") / "{odd} name"
    folder.mkdir()
    (folder / "beside.txt").write_text("found beside")
    lesson = write(
        folder / "mine.ipynb",
        new_markdown_cell("Inline $x_t < 1$, then\n\n$$e = \\frac{1}{J}$$\n\nand [on](01_next.ipynb)."),
        "import os; print('export', os.environ['MOML_LITE_EXPORT'], open('beside.txt').read())",
        WIDGETS,
        "from tqdm.auto import tqdm\nfor _ in tqdm(range(3)): pass",
        "import plotly.graph_objects as go; go.Figure(go.Scatter(y=[1, 3, 2]))",
        "go.Figure(go.Bar(y=[1, 3, 2]))",
        "ipywidgets.FileUpload()",
    )
    return run_lesson(lesson, folder / "build", timeout_s=120)


def test_widgets_become_stills(page):
    notebook = nbformat.read(page.with_suffix(".ipynb"), as_version=4)
    nbformat.validate(notebook)
    assert "widgets" not in notebook.metadata
    assert WIDGET_VIEW not in nbformat.writes(notebook)
    assert notebook.cells[1].outputs[0].text == "export 1 found beside\n"
    settings, text, picture = notebook.cells[2].outputs
    assert settings.data["text/plain"].endswith("power = 2; style = <b>bold</b>.")
    assert "&lt;b&gt;bold" in settings.data["text/html"]
    assert text.text == "nine is 9\n"
    assert "image/png" in picture.data
    assert notebook.cells[3].outputs == []
    assert notebook.cells[6].outputs[0].data["text/plain"] == "Run the lesson in JupyterLab to use the controls."


def test_the_page_draws_figures_and_equations_by_itself(page, browser):
    with browser.new_page() as tab:
        requests, errors = [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("pageerror", lambda error: errors.append(error))
        tab.goto(page.as_uri())
        tab.locator(".js-plotly-plot .bars").wait_for()
        assert tab.locator(".js-plotly-plot").count() == 2
        assert tab.locator("math").count() == 2
        assert tab.locator("math mfrac").is_visible()
        assert tab.get_by_role("link", name="on", exact=True).get_attribute("href") == "01_next.html"
    assert errors == []
    assert [url for url in requests if not re.match("file:|data:|blob:", url)] == []


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero\nin the cell:\n1 / 0"),
        (
            "import ipywidgets; ipywidgets.interact(lambda x: 1 / x, x=0)",
            "ZeroDivisionError.*\nin a widget of the cell",
        ),
        ("import time; time.sleep(600)", "a cell ran for over 15 s"),
        ("import os; os._exit(1)", "Python died"),
    ],
)
def test_a_failing_notebook_is_one_message_and_no_files(tmp_path, capsys, source, message):
    lesson = write(tmp_path / "broken.ipynb", source)
    assert main(["run", str(lesson), "--out", str(tmp_path / "build"), "--timeout", "15"]) == 1
    assert re.search(f"moml-lite: .*broken.ipynb: {message}", capsys.readouterr().err)
    assert not (tmp_path / "build").exists()


@pytest.mark.parametrize("content", [b"", b"[1]", b"{}", b'{"nbformat": 4', b"\xff\xfe"])
def test_what_is_no_notebook_is_refused(tmp_path, content):
    (tmp_path / "odd.ipynb").write_bytes(content)
    with pytest.raises(ValueError, match="odd.ipynb: this is not a Jupyter notebook"):
        run_lesson(tmp_path / "odd.ipynb", tmp_path / "build", 10)


def test_only_an_earlier_run_is_overwritten(tmp_path):
    lesson = write(tmp_path / "mine.ipynb", "print('first')")
    before = lesson.read_bytes()
    with pytest.raises(ValueError, match="mine.ipynb: this would be overwritten"):
        run_lesson(lesson, tmp_path, 60)
    assert lesson.read_bytes() == before

    run_lesson(lesson, tmp_path / "build", 60)
    write(lesson, "print('sec' + 'ond')")
    assert "second" in run_lesson(lesson, tmp_path / "build", 60).read_text(encoding="utf-8")


@pytest.fixture
def quick(monkeypatch, tmp_path):
    """Lessons are read in place of being run. The list holds those that were."""
    ran = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(running, "execute", lambda lesson, **_: ran.append(lesson) or nbformat.read(lesson, 4))
    monkeypatch.setattr(running, "to_html", lambda notebook, _: f"<p>{notebook.cells[0].source}</p>")
    for name in ("a/x", "b/x", "b/X2", "a/x2"):
        Path(name).parent.mkdir(exist_ok=True)
        write(Path(f"{name}.ipynb"), f"# {name}")
    return ran


@pytest.mark.parametrize("name", ["x.ipynb", "x.html"])
def test_an_edited_result_is_kept_and_nothing_runs(quick, name, capsys):
    command = ["run", "a/x2.ipynb", "a/x.ipynb", "--out", "pages"]
    assert main(command) == main(command) == 0
    path = Path("pages", name)
    path.write_bytes(edited := path.read_bytes().replace(b"# a/x", b"# my answer"))
    assert main(command) == 1 and f"{name} is kept" in capsys.readouterr().err
    assert path.read_bytes() == edited and len(quick) == 4
    assert main([*command, "--overwrite"]) == 0 and b"my answer" not in path.read_bytes()
    path.unlink()
    assert main(command) == 0


def test_two_notebooks_of_one_name_never_replace_each_other(quick, capsys):
    for pair in (["a/x.ipynb", "b/x.ipynb"], ["a/x2.ipynb", "b/X2.ipynb"]):
        assert main(["run", *pair, "--overwrite"]) == 1 and "under one name" in capsys.readouterr().err
    assert quick == [] and not Path("build").exists()
    assert (main(["run", "a/x.ipynb"]), main(["run", "b/x.ipynb"])) == (0, 1)
    assert "# a/x" in Path("build/x.html").read_text()
    assert main(["run", "a/x.ipynb", "--out", "a", "--overwrite"]) == 1
