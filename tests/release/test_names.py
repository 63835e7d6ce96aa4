"""A program that follows the README, the manual or the lessons of 0.1.0 finds every name where they show it."""

from operator import attrgetter
from pathlib import Path

import pytest

import moml_lite as ml

NAMES = Path(__file__).with_name("names.txt").read_text().splitlines()[1:]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_that_was_shown_exists(name):
    module, imported, attribute = name.partition(":")
    if imported:
        exec(f"from {module} import {attribute}", {})
    else:
        attrgetter(name.removeprefix("moml_lite."))(ml)
