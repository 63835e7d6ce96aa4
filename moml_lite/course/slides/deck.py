"""A lesson's slides as one HTML file that needs no kernel and no network."""

from html import escape
from pathlib import Path
from string import Template

from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from moml_lite.atomic import atomic_path, check_writable
from moml_lite.course.run_files import is_untouched, signed
from moml_lite.course.running import execute
from moml_lite.course.slides.blocks import blocks
from moml_lite.course.webpage import math_font
from moml_lite.viz.palette import THEMES

STATIC = Path(__file__).parent / "static"
_CODE_COLOURS = {"light": "default", "dark": "github-dark"}


def write_deck(lesson: Path, page: Path, timeout_s: int, *, overwrite: bool = False) -> str:
    """Run the lesson, write its deck as `page`, and say what became of it. A deck that was edited is kept."""

    def in_the_way() -> bool:
        return check_writable(page, overwrite=True).exists() and not overwrite and not is_untouched(lesson, page)

    if not in_the_way():
        deck = to_deck(execute(lesson, export=True, timeout_s=timeout_s), lesson.stem)
        if not in_the_way():  # again, as the lesson may have run for minutes
            with atomic_path(page, overwrite=True) as temporary:
                temporary.write_bytes(signed(lesson, deck.encode()))
            return "written"
    return "kept: edited, or made from another notebook (rename it to get a fresh one)"


def to_deck(notebook: NotebookNode, name: str) -> str:
    """The deck of a notebook whose widgets are frozen. `name` is its title, if it has no heading."""
    page, style, script = ((STATIC / f"deck.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js"))
    return Template(page).substitute(
        name=escape(name),
        style="\n".join([style, *map(_colours, _CODE_COLOURS), math_font()]),
        blocks="\n".join(blocks(notebook)).replace("<iframe srcdoc=", "<iframe data-srcdoc="),  # until it has its slide
        script=script,
    )


def _colours(theme: str) -> str:
    root = f'[data-theme="{theme}"]'
    variables = "".join(
        f"--{name}: {getattr(THEMES[theme], name)};" for name in ("paper", "ink", "muted", "rule", "accent")
    )
    code = HtmlFormatter(style=_CODE_COLOURS[theme]).get_token_style_defs(f"{root} pre")
    return "\n".join([f"{root} {{ {variables} color-scheme: {theme} }}", *code])
