"""Tables for a paper. Those tests that compile them skip without pdflatex."""

import random
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from moml_lite.benchmarking import Table
from moml_lite.benchmarking.latex import escaped
from moml_lite.benchmarking.studies import STORED
from moml_lite.streaming import Scores
from tests.benchmarking.test_table import scores


@pytest.fixture
def faults_of(tmp_path):
    """Compiles tables in an article that loads only booktabs, and returns what does not fit or cannot be set."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")

    def compiled(tables, size="10pt"):
        body = "\\clearpage\n".join(tables)
        text = rf"\documentclass[{size}]{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
        (tmp_path / "paper.tex").write_text(text, encoding="utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
        subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
        log = (tmp_path / "paper.log").read_text(encoding="latin-1")
        assert "Output written" in log, log[-2000:]
        return re.findall(r"^(?:! |Overfull|Missing character|.*Float too large).*", log, re.MULTILINE)

    return compiled


@pytest.mark.parametrize("size", ["10pt", "11pt", "12pt"])
def test_every_stored_table_fits_an_article(size, faults_of):
    tables = [Table.shipped(name) for name in STORED]
    assert faults_of([table.latex(by_group) for table in tables for by_group in (False, True)], size) == []


def test_a_stored_rows_errors_and_gain_stay_side_by_side():
    for table in map(Table.shipped, STORED):
        latex = table.latex()
        headers = [part.splitlines()[1] for part in latex.split("toprule")[1:]]
        apart = [header for header in headers if header != headers[0]]
        assert all(header.count(" & ") == 1 and "room" in header for header in apart), table.study
        assert ("gain" in headers[0]) == bool(table.controls)
        assert latex.count(" \\\\\n") == (len(table.cells()) - 1) * len(set(headers)) + len(headers), table.study


def test_a_table_that_is_too_wide_or_has_an_unknown_sign_would_be_noticed(faults_of):
    too_wide, unknown = faults_of([rf"\begin{{tabular}}{{l}}{'x' * 80}\end{{tabular}}", "λ"])
    assert too_wide.startswith("Overfull") and "Unicode character" in unknown


def test_any_labels_and_many_rows_and_groups_compile_and_fit(faults_of):
    draw = random.Random(0)
    signs = [chr(code) for code in (*range(0x17F), *range(0x391, 0x3CA))] + [*"±×≤→−–…中Ж🙂\u0301"]
    labels = ["λ=0.1", "Müller, θ≥2°", "runs/my_data/a_very_long_name_of_a_run/seed0/model.safetensors", "W" * 50]
    labels += ["".join(signs[first : first + 8]) for first in range(0, len(signs), 8)]
    groups = ["takingphoto", "span_light_CRASH", "步行", *map(str, range(12))]
    row = Scores(groups, groups, np.array([400.0]), np.full((15, 1), 1234.5), np.ones((15, 1)))
    rows = {label: replace(row, sums=row.sums * draw.random()) for label in labels}
    table = Table("données_λ", "test", "0", [400], rows, controls={label: draw.choice(labels[:4]) for label in labels})
    assert faults_of([table.latex(), table.latex(by_group=True)]) == []
    printed = re.findall(r"& (?:\\textbf{)?(\d+\.\d)\b", table.latex(by_group=True))
    assert sorted(printed) == sorted(cell for row in table.cells(by_group=True)[1:] for cell in row[1:])


def test_signs_are_written_as_latex_writes_them():
    assert escaped('λ=0.1 Δé "a" 中') == r"$\lambda$=0.1 $\Delta$\'{e} ``a" + r'" \textless{}U+4E2D\textgreater{}'


def test_the_caption_names_the_controls():
    rows = {label: scores(mm, mm, mm) for label, mm in {"a": 10, "b": 8, "c": 4}.items()}
    one = Table("d", "test", "0", [400], rows, controls={"b": "a", "c": "a"})
    assert "Gains are against a." in one.latex() and "$^" not in one.latex()
    two = replace(one, controls={"b": "a", "c": "b"}).latex()
    assert "against $^{1}$a; $^{2}$b." in two and r"c & \textbf{4.0} & +50.0\% (2 of 2)$^{2}$ \\" in two


def test_seeds_are_one_row_with_the_best_in_bold_and_a_label():
    seeds = {"mine": 10, "rival": 11.5, "mine (seed 1)": 11, "mine (seed 2)": 12}
    table = Table("d", "validation", "0", [400], {label: scores(mm, mm, mm) for label, mm in seeds.items()})
    assert table.cells()[1:] == [["mine", "11.0 ± 1.0"], ["rival", "11.5"]] and "of 3 seeds" in repr(table)
    lines = table.latex().splitlines()
    assert {r"mine & \textbf{11.0}{\tiny$\pm$1.0} \\", r"rival & 11.5 \\", r"\label{tab:d-validation}"} <= set(lines)
    assert r"\label{tab:main}" in table.latex(label="tab:main")
    with pytest.raises(ValueError, match="label for LaTeX"):
        table.latex(label="a}b")


def test_a_caption_speaks_only_of_the_split_that_was_scored():
    assert "61 (test)" in Table.shipped("test").latex()
    caption = replace(Table.shipped("test"), split="validation").caption()
    assert "61" not in caption and "by subject" in caption


def test_no_name_is_markup_in_latex(tmp_path):
    rows = {r"[a]_b & \input{c} 5% --~": scores(10, 20, 30), "*#$^<|>": scores(9, 18, 27)}
    Table("my_data", "test", "0", [400], rows).save(tmp_path / "t.tex")
    lines = (tmp_path / "t.tex").read_text(encoding="utf-8").splitlines()
    assert r"{[}a]\_b \& \textbackslash{}input\{c\} 5\% -{}-\textasciitilde{} & 23.8 \\" in lines
    assert r"{*}\#\$\textasciicircum{}\textless{}\textbar{}\textgreater{} & \textbf{21.4} \\" in lines
    assert r"on my\_data, test split" in lines[2]
