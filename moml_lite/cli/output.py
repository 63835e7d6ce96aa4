"""All that a command prints passes through here, so that no name in a file can command the terminal."""

import re
import sys
from collections.abc import Container

from moml_lite.terminal import printable


def say(text: object) -> None:
    print(printable(text, lines=True), flush=True)


def complain(message: str, options: Container[str]) -> None:
    """Print a library message, with its remedies as the command's `options`: "give fps=" becomes "give --fps"."""

    def as_option(match: re.Match[str]) -> str:
        if match[1] not in options:
            return match[0]
        return "--" + match[1].replace("_", "-") + ("=" if match[2] is None else "")

    message = re.sub(r"""joints=\{'(\w+)': ('.*?'|".*?")\}""", r"--joints \1=\2", message)
    message = re.sub(r"(?<=[ (])(\w+)=(True\b|(?=[\s.,;)]|$))?", as_option, message)
    print(printable(f"moml-lite: {message}", lines=True), file=sys.stderr)
