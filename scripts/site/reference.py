"""The API reference: a page for each package, with every name in its `__all__`."""

import inspect
import re
from importlib import import_module
from pathlib import Path
from types import ModuleType

import moml_lite as ml

PACKAGES = ("motion", "datasets", "models", "streaming", "training", "benchmarking", "viz", "exercises")
FURTHER = {  # what the lessons use besides each package's `__all__`: a module, or the names to list of it
    "motion": {"kinematics": None},
    "models": {"dct": ["Whiten"]},
    "benchmarking": {"published": None},
}


def write_reference(source: Path) -> list[str]:
    """Write the pages, and return their names."""
    (source / "api").mkdir()
    for package in PACKAGES:
        (source / "api" / f"{package}.rst").write_text(_page(f"moml_lite.{package}"), encoding="utf-8")
    return [f"api/{package}" for package in PACKAGES]


def _page(name: str) -> str:
    package = import_module(name)
    names = sorted(package.__all__, key=lambda item: (item not in ml.__all__, item.lower()))
    parts = [f"{name}\n{'=' * len(name)}", f".. automodule:: {name}"]
    if short := [f":py:obj:`ml.{item} <{name}.{item}>`" for item in names if item in ml.__all__]:
        parts.append(f"After ``import moml_lite as ml``: {', '.join(short)}.")
    parts += _entries(package, names)
    for short_name, listed in FURTHER.get(name.removeprefix("moml_lite."), {}).items():
        module = getattr(package, short_name, None) or import_module(f"{name}.{short_name}")
        defined = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        parts += [f"{short_name}\n{'-' * len(short_name)}", f".. automodule:: {module.__name__}"]
        parts += _entries(module, listed or [key for key in defined if not key.startswith("_")])
    return "\n\n".join(parts) + "\n"


def _entries(module: ModuleType, names: list[str]) -> list[str]:
    parts = []
    for item in names:
        value = getattr(module, item)
        if inspect.isclass(value):
            parts.append(f".. autoclass:: {item}\n   :members:\n   :undoc-members:\n   :show-inheritance:")
        elif callable(value):
            parts.append(f".. autofunction:: {item}")
        elif not inspect.ismodule(value):
            about = f"Keys: {', '.join(f'``{key}``' for key in value)}." if isinstance(value, dict) else f"``{value}``"
            parts.append(f".. py:data:: {item}\n\n   {about}")
    return parts


def as_rst(lines: list[str]) -> list[str]:
    """Docstrings here are plain text with `code`. Examples, and aligned or indented text, are shown as typed."""
    converted = []
    for paragraph in re.split(r"\n\s*\n", "\n".join(lines).strip("\n")):
        prose, *example = re.split(r"(?m)^(?= *>>> )", paragraph, maxsplit=1)  # an example runs to the paragraph's end
        if not prose.startswith("- ") and re.search(r"^ |\S {2,}\S", prose, re.MULTILINE):
            converted += _code_block("text", prose)
        else:
            text = re.sub(r"`([^`]+)`|[*|\\]|_\b", lambda m: rf"\ ``{m[1]}``\ " if m[1] else f"\\{m[0]}", prose)
            converted += [*text.splitlines(), ""]
        for code in example:
            converted += _code_block("pycon", code)
    return converted


def _code_block(language: str, text: str) -> list[str]:
    return [f".. code-block:: {language}", "", *(f"   {line}" for line in text.splitlines()), ""]
