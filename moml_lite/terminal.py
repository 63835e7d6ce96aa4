"""Names come from users' files, so they are printed as text, and never as commands to a terminal."""

import re

# Control codes, line separators, marks that reorder a line, and the bytes of a file name that are not Unicode.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object, *, lines: bool = False) -> str:
    r"""The text with each control code spelled out, as in \x1b. With `lines`, for a whole message, \n is kept."""
    return _UNSAFE.sub(lambda found: "\n" if lines and found[0] == "\n" else ascii(found[0])[1:-1], str(text))
