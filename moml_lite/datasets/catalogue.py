"""`dataset`: open a named dataset, or a folder of takes."""

import inspect
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from moml_lite.datasets.base import Dataset
from moml_lite.datasets.chico import chico
from moml_lite.datasets.cmu_papers import cmu_papers
from moml_lite.datasets.cmu_stream import cmu_stream
from moml_lite.datasets.folder import folder_dataset
from moml_lite.datasets.h36m import h36m
from moml_lite.datasets.pw3d import pw3d
from moml_lite.datasets.synthetic import synthetic
from moml_lite.datasets.ui_prmd import ui_prmd
from moml_lite.terminal import printable

DATASETS: dict[str, Callable[..., Dataset]] = {
    "cmu-stream": cmu_stream,
    "cmu-papers": cmu_papers,
    "ui-prmd": ui_prmd,
    "synthetic": synthetic,
    "h36m": h36m,
    "3dpw": pw3d,
    "chico": chico,
}
_BY_LETTERS = {name.replace("-", ""): opener for name, opener in DATASETS.items()} | {"human36m": h36m}


def dataset(
    name: str | os.PathLike[str], *, past_frames: int | None = None, future_frames: int | None = None, **options: Any
) -> Dataset:
    """Open one of `DATASETS` by name, or a folder of your own takes. Write "./chico" for a folder with such a name.

    `root=` says where a named dataset's files are, in place of MOML_LITE_DATA. For the other options see that
    dataset's function, or `folder_dataset`. An option that is None counts as not given.
    """
    letters = re.sub(r"(?<=\w)[-_. ](?=\w)", "", name.lower()) if isinstance(name, str) else ""
    if letters in _BY_LETTERS:
        opener = _BY_LETTERS[letters]
    elif str(name) and (folder := Path(name).expanduser()).is_dir():
        opener = partial(folder_dataset, folder)
    else:
        raise ValueError(f"{str(name)!r} is neither a folder of takes nor one of the datasets {', '.join(DATASETS)}.")
    options = {option: value for option, value in options.items() if value is not None}
    known = inspect.signature(opener).parameters
    if unknown := [option for option in options if option not in known]:
        raise ValueError(f"{name} has no option {unknown[0]}=. It takes {', '.join(f'{one}=' for one in known)}.")
    try:
        return opener(**options).with_windows(past_frames, future_frames)
    except ValueError as error:  # it may name the user's files
        raise ValueError(printable(str(error), lines=True)) from None
