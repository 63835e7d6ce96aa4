"""The lessons' exercises check themselves: `check("01.damped", damped)` says whether an answer is right."""

from moml_lite.exercises.checking import check, checked

__all__ = ["check", "checked"]
