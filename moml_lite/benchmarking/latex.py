"""A table of results for a paper. It needs only the package booktabs, and fits the text of a plain `article`.

Names come from users, so every sign in them is written as text that pdfLaTeX can set.
"""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from moml_lite.terminal import printable

# Lengths are in em of the table's own font, \footnotesize, so they hold for an article of 10, 11 or 12 pt.
TEXT_WIDTH = 38.8
GAP = 0.7  # between two columns
NARROWEST_LABELS = 9  # columns that would leave less than this for the labels go into a further table
PAGE_LINES = 40  # rows that would not fit on the page, with the caption, go into a further table too
ERROR = re.compile(r"(\d+\.\d+)(?: ± (\d+\.\d+))?")  # a cell with a mean, and perhaps a standard deviation
INNER_WORD = r"(?<=[a-z]{3})(?=[A-Z])"  # where a name such as StreamFastMoML may be broken

_NAMED = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_MATHS = {
    "±": r"\pm", "×": r"\times", "·": r"\cdot", "≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "−": "-",
    "→": r"\to", "∞": r"\infty", "µ": r"\mu", "ϵ": r"\epsilon", "ℓ": r"\ell", "²": "^2", "³": "^3", "°": r"^\circ",
    "λ": r"\lambda", "Λ": r"\Lambda",  # Unicode spells these two "lamda"
}  # fmt: skip
_GREEK = {
    letter: "\\" + (str.lower if letter.islower() else str.title)(unicodedata.name(letter).split()[-1])
    for letter in "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΥΦΨΩ"
}
_SIGNS = (
    {sign: rf"\text{name}{{}}" for sign, name in _NAMED.items()}
    | {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[*`"}  # the \\ before a row would read [ and *, and ` joins with ! and ?
    | {sign: f"${command}$" for sign, command in (_GREEK | _MATHS).items()}
    | {sign: sign for sign in "ßæÆœŒøØłŁı–—‘’“”…"}  # LaTeX's default font has these
)
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def latex_table(cells: Sequence[Sequence[str]], caption: str, controls: Mapping[str, str], label: str) -> str:
    """A header and its rows, with the labels first. `controls` has the row that the last column's gain is against.

    A column of controls would not fit, so the caption names them, with a numbered mark for each if there are several.
    """
    if not re.fullmatch(r"[A-Za-z0-9:._-]+", label):
        raise ValueError(f"A label for LaTeX has letters, digits and the signs : . _ - alone, unlike {label!r}.")
    header, *rows = cells
    lowest = [
        min((float(mm[1]) for row in rows if (mm := ERROR.fullmatch(row[i]))), default=0) for i in range(len(header))
    ]
    against = list(dict.fromkeys(controls.values()))
    marks = {name: f"$^{{{number}}}$" * (len(against) > 1) for number, name in enumerate(against, start=1)}
    caption_lines = math.ceil(1.3 * width(" ".join([caption, *against])) / TEXT_WIDTH)  # its font is larger
    caption = escaped(caption)
    if against:
        caption += f" Gains are against {'; '.join(marks[name] + breakable(name) for name in against)}."

    titles = [in_lines(title, [row[i] for row in rows]) for i, title in enumerate(header)]
    heads = [escaped(*lines) if len(lines) == 1 else stacked(lines) for lines in titles]
    widths = {i: max([*map(width, titles[i]), *(cell_width(row[i]) for row in rows)]) + GAP for i in range(len(header))}
    widths[len(header) - 1] += 0.5 * len(str(len(against))) * (len(against) > 1)  # room for the mark
    labels_width = widths.pop(0) - GAP

    def line(row: Sequence[str], columns: Sequence[int], wraps: bool) -> str:
        texts = [rf"\raggedright\hangindent1em {breakable(row[0])}" if wraps else escaped(row[0])]
        texts += map(number, row[1:], lowest[1:])
        texts[-1] += marks[controls[row[0]]] if row[0] in controls and row[-1] else ""
        return " & ".join(texts[i] for i in (0, *columns)) + r" \\"

    # Labels are wrapped as tightly as their words allow, if one table then holds every column.
    tightest = max(6, 1 + max(width(word) for row in cells for word in re.split(f"(?<=-)| |{INNER_WORD}", row[0])))
    narrowest = tightest if tightest + sum(widths.values()) <= TEXT_WIDTH else NARROWEST_LABELS
    tables: list[str] = []
    if against:  # the gain stays in the first table, beside the errors that it compares
        widths = {len(header) - 1: widths[len(header) - 1]} | widths
    for columns in map(sorted, in_groups(widths, TEXT_WIDTH - min(labels_width, narrowest))):
        spare = TEXT_WIDTH - sum(widths[i] for i in columns)
        wraps = labels_width > spare
        layout = (f"p{{{spare:.1f}em}}" if wraps else "l") + "r" * len(columns)
        heights = {i: math.ceil((width(row[0]) or 1) / spare) for i, row in enumerate(rows)}
        for page in in_groups(heights, max(PAGE_LINES - caption_lines, 10)):
            lines = [r"\begin{table}", r"\centering", rf"\caption{{{'Continued.' if tables else caption}}}"]
            lines += [rf"\label{{{label}}}"] * (not tables)
            lines += [
                rf"\smallskip\footnotesize\setlength{{\tabcolsep}}{{{GAP / 2}em}}",
                "\\begin{tabular}{@{}" + layout + "@{}}",
            ]
            lines += [r"\toprule", " & ".join(heads[i] for i in (0, *columns)) + r" \\", r"\midrule"]
            lines += [line(rows[i], columns, wraps) for i in page]
            tables.append("\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]))
    return "\n".join(tables)


def number(cell: str, lowest: float) -> str:
    """An error is bold if it is the `lowest` as printed, and its standard deviation is small. Other cells are text."""
    if not (error := ERROR.fullmatch(cell)):
        return escaped(cell)
    mean = rf"\textbf{{{error[1]}}}" if float(error[1]) == lowest else error[1]
    return mean + (rf"{{\tiny$\pm${error[2]}}}" if error[2] else "")


def cell_width(cell: str) -> float:
    """The width of what `number` writes, if it is bold."""
    error = ERROR.fullmatch(cell)
    return 1.16 * width(error[1]) + (0.9 * width(f"+{error[2]}") if error[2] else 0) if error else width(cell)


def in_groups(sizes: Mapping[int, float], room: float) -> Iterator[list[int]]:
    """Columns or rows, in order, in groups whose sizes each fit into `room`."""
    group: list[int] = []
    for index in sizes:
        if group and sum(sizes[i] for i in (*group, index)) > room:
            yield group
            group = []
        group.append(index)
    yield group


def width(text: str) -> float:
    """The text's width in em in Computer Modern, estimated from above."""
    classes = {
        ".,:;il": 0.28,
        " ()-": 0.39,
        "0123456789aceforstz": 0.5,
        "bdghjknpquvxy": 0.56,
        "+=w": 0.78,
        "m%_": 0.84,
    }
    known = {sign: em for signs, em in classes.items() for sign in signs}
    return sum(known.get(sign, 1.05) for sign in settable(text))


def in_lines(title: str, cells: Sequence[str]) -> list[str]:
    """A column's title in lines about as long as its cells. A word of up to ten letters stays whole."""
    longest_word = max(map(len, title.split(" ")))
    letters = max(1, *map(len, cells), min(longest_word, 10), min(len(title) // 3, 10))
    return textwrap.wrap(title, letters, break_on_hyphens=False)


def stacked(lines: Sequence[str]) -> str:
    """A column's title on several lines."""
    return r"\begin{tabular}[b]{@{}r@{}}" + r"\\".join(map(escaped, lines)) + r"\end{tabular}"


def breakable(text: str) -> str:
    """`escaped`, with a place to break the line in each long word, such as a path."""
    parts = re.split(INNER_WORD, settable(text))
    pieces = [piece for part in parts for piece in re.split(r"(?<=[_/])(?=\S)|(?<=[^\s_/-]{7})(?=[^\s_/-]{4})", part)]
    return r"\nolinebreak[1]{}".join(map(escaped, pieces))  # allowed, but a space is better


def escaped(text: str) -> str:
    """LaTeX that prints this text."""
    text = "".join(_command(sign) or sign for sign in settable(text))
    text = re.sub(r'(?<!\S)"', "``", text)  # a straight quote would be set as a closing one
    return re.sub(r"-(?=-)", "-{}", text)  # two hyphens would become a dash


def settable(text: str) -> str:
    """The text with each sign that pdfLaTeX cannot set, such as a Chinese one, spelled as its code: <U+4E2D>."""
    signs = unicodedata.normalize("NFC", printable(text))
    return "".join(sign if sign.isascii() or _command(sign) else f"<U+{ord(sign):04X}>" for sign in signs)


def _command(sign: str) -> str | None:
    """How a special sign or an accented letter is written, if LaTeX has a way."""
    letter, *accents = list(unicodedata.normalize("NFD", sign))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    return _SIGNS.get(sign)
