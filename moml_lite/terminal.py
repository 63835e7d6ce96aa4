"""Names come from users' files, so they are written as text: never as commands to a terminal or a spreadsheet."""

import re

# Control codes, line separators, marks that reorder a line, and the bytes of a file name that are not Unicode.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object, *, lines: bool = False) -> str:
    r"""The text with each control code spelled out, as in \x1b. With `lines`, for a whole message, \n is kept."""
    return _UNSAFE.sub(lambda found: "\n" if lines and found[0] == "\n" else ascii(found[0])[1:-1], str(text))


def spreadsheet_text(name: str) -> str:
    """The name for a CSV cell, with an apostrophe before anything that a spreadsheet would run as a formula.

    A formula can start the cell, or follow a semicolon, at which some spreadsheets split cells.
    """
    return re.sub(r'(^|;)(?=[\s"]*[=+@-])', r"\1'", printable(name))
