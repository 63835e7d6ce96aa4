"""What every reader does with a file: check that it is there, name it in errors, and read its lines and numbers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np

from moml_lite.atomic import PathLike
from moml_lite.motion.file_coordinates import parse_unit
from moml_lite.motion.limits import MAX_FILE_BYTES, MAX_LINE_CHARACTERS, MAX_VALUE
from moml_lite.terminal import printable

Lines = Iterator[tuple[int, str]]


class MotionFileError(ValueError):
    """A motion file cannot be used. The message gives the file, the cause and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


class NoTakeError(MotionFileError):
    """The file is not meant as a take, as surface markers are not. A folder of takes leaves it out, and says so."""


@contextmanager
def reading(path: PathLike) -> Iterator[Path]:
    """Check that `path` is a file of a usable size, and put its name in front of any ValueError from the block."""
    path = Path(path).expanduser()
    try:
        if path.is_dir():
            raise ValueError("this is a folder. Name one file in it, or open the folder with dataset().")
        if not path.is_file():
            raise ValueError("there is no such file. Check the path.")
        size = path.stat().st_size
        if size == 0:
            raise ValueError("the file is empty. Export or copy it again.")
        if size > MAX_FILE_BYTES:
            raise ValueError(f"{size:,} bytes are past the limit of {MAX_FILE_BYTES:,}. Split the take.")
        yield path
    except MotionFileError:
        raise
    except ValueError as error:
        cause = str(error).removeprefix(f"{path.stem}: ")  # a motion names itself after its file
        raise MotionFileError(f"{path}: {cause}") from None
    except OSError as error:
        raise MotionFileError(f"{path}: it cannot be read ({error.strerror or error}).") from None


@contextmanager
def open_lines(path: Path) -> Iterator[Lines]:
    """Yield (line number, line) for each line that is not blank. Bytes that are not UTF-8 become escapes."""
    with path.open(encoding="utf-8-sig", errors="backslashreplace") as file:
        yield _lines(file)


def _lines(file: TextIO) -> Lines:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), ""), start=1):
        if "\0" in line:
            raise ValueError(f"line {number} is binary data or UTF-16, not plain text. Save the file as UTF-8 text.")
        if len(line) > MAX_LINE_CHARACTERS:
            raise ValueError(
                f"line {number} is past the limit of {MAX_LINE_CHARACTERS:,} characters. Export the take again."
            )
        if not line.isspace():
            yield number, line


def quoted(text: str) -> str:
    """A piece of a file, short enough for a message."""
    text = text.strip()
    return repr(text if len(text) <= 40 else text[:40] + "...")


def parse_number(word: str, line: int) -> float:
    """A finite number of a format that separates by spaces, where a comma can only be a decimal comma."""
    try:
        value = float(word.replace(",", "."))
    except ValueError:
        value = np.nan
    if not abs(value) <= MAX_VALUE:
        raise ValueError(f"line {line} has {quoted(word)} where a number should be. Correct it, or export again.")
    return value


def parse_vector(words: Sequence[str], line: int) -> np.ndarray:
    """Three numbers -> (3,)."""
    if len(words) != 3:
        raise ValueError(f"line {line} should give 3 numbers, not {len(words)}. Correct it, or export again.")
    return np.array([parse_number(word, line) for word in words])


def stated_unit(word: str | None) -> float | None:
    """Millimetres in the unit that a header names. None if it names none."""
    if not (word := (word or "").strip(" \0")):
        return None
    try:
        return parse_unit(word)
    except ValueError:
        raise ValueError(f"its header gives the unit {quoted(word)}. Correct that to mm, cm or m.") from None


def stated_rate(word: str | None) -> float | None:
    """The frames a second that a header gives. None if it gives no positive number."""
    try:
        rate = float((word or "").replace(",", "."))
    except ValueError:
        return None
    return rate if 1 / MAX_VALUE < rate < MAX_VALUE else None
