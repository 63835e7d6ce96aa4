"""Find the shipped lessons, and copy them to a student's folder."""

import json
from collections.abc import Sequence
from pathlib import Path

from moml_lite.atomic import atomic_path, check_folder
from moml_lite.resources import NOTEBOOKS


def find_lessons(names: Sequence[str] = ()) -> list[Path]:
    """The notebooks that `names` stand for ("00", "00_tour", "tour" or a notebook's path); all lessons by default."""
    shipped = sorted(NOTEBOOKS.glob("*.ipynb"))
    return list(dict.fromkeys(_find(name, shipped) for name in names)) or shipped


def _find(name: str, shipped: list[Path]) -> Path:
    if name.endswith(".ipynb") and Path(name).is_file():
        return Path(name).resolve()
    for path in shipped:
        number, _, title = path.stem.partition("_")
        if name.lower().zfill(2) in (path.name, path.stem, number, title):
            return path
    choices = ", ".join(path.stem for path in shipped)
    raise ValueError(f"{name}: no such lesson or notebook. Give a notebook's path, or one of {choices}.")


def check_names(lessons: Sequence[Path]) -> None:
    """Refuse two notebooks whose results would have the same file name."""
    named: dict[str, Path] = {}
    for lesson in lessons:
        if (other := named.setdefault(lesson.stem.casefold(), lesson)) != lesson:
            raise ValueError(f"{other} and {lesson} would be saved under one name. Give each a folder of its own.")


def copy_lessons(folder: Path, *, student: bool = False) -> dict[str, str]:
    """Copy the lessons into `folder`, for a `student` without the solutions, and say what became of each.

    A file that is there is kept, unless it is an untouched copy of the other kind.
    """
    folder = check_folder(folder)
    if folder.resolve() == NOTEBOOKS:
        raise ValueError(f"{folder}: these are the originals. Name another folder for the copies.")
    outcomes = {}
    for lesson in find_lessons():
        whole, target = lesson.read_bytes(), folder / lesson.name
        wanted, other = (without_solutions(whole), whole) if student else (whole, without_solutions(whole))
        found = target.read_bytes() if target.exists() else None
        if found == wanted:
            outcomes[lesson.name] = "up to date"
        elif found is None or (found == other and not target.is_symlink()):
            with atomic_path(target, overwrite=True) as temporary:
                temporary.write_bytes(wanted)  # not its permissions: an install may be read-only
            outcomes[lesson.name] = "copied" if found is None else f"solutions {'removed' if student else 'added'}"
        else:
            outcomes[lesson.name] = "kept: yours differs (rename it to get a fresh copy)"
    return outcomes


def without_solutions(lesson: bytes) -> bytes:
    """A notebook less its cells tagged `solution`. Those are Markdown, so what runs is the same."""
    notebook = json.loads(lesson)
    notebook["cells"] = [cell for cell in notebook["cells"] if "solution" not in cell["metadata"].get("tags", [])]
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()
