"""Run an exercise's check on a student's answer, and say in words what is wrong with it."""

import functools
import inspect
import re
import sysconfig
import textwrap
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

Check = TypeVar("Check", bound=Callable[..., str])

FILL_IN = "Fill in your code"
_CHECKS: dict[str, Callable[..., str]] = {}
_LIBRARIES = (str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))


class NotYet(Exception):
    """What is wrong with an answer, said so that the student can mend it."""


def exercise(name: str) -> Callable[[Check], Check]:
    """Register the check of "NN.topic", in the module lessonNN. It takes the answers and returns the praise."""

    def register(function: Check) -> Check:
        _CHECKS[name] = function
        return function

    return register


def check(name: str, /, *answers: Any) -> None:
    """Print "Right: ..." or "Not yet: ...". A wrong answer never raises, so the rest of the lesson still runs.

    >>> check("03.stale", lambda queries: queries + 1)
    Not yet: that looks into the future: a support must come before its query.
    """
    _say(_verdict(name, answers))


@contextmanager
def checked(name: str, /, *answers: Any) -> Iterator[None]:
    """Run an experiment with an answer, and then `check` it. If a wrong answer stops the experiment, that is a line.

    >>> def ten_before(queries):
    ...     return queries - 10
    >>> with checked("03.stale", ten_before):
    ...     supports = ten_before(torch.arange(10, 20))
    Right: each support is four seconds old, and none comes from the future.
    """
    try:
        yield
    except Exception as error:
        if (verdict := _verdict(name, answers)).startswith("Right"):
            raise
        if FILL_IN not in verdict:  # that a blank answer stops it needs no saying
            _say(f"The experiment stopped with {type(error).__name__}: {error}".partition("\n")[0])
        _say(verdict)
    else:
        check(name, *answers)


def _verdict(name: str, answers: Sequence[Any]) -> str:
    blanks: list[str] = []
    try:
        function = _find(name)
        expect(not any(map(_blank, answers)), "the answer is still blank. Fill it in, and run the cell again.")
        praise = function(*(_watched(answer, blanks) for answer in answers))
    except NotYet as fault:
        return f"Not yet: {fault}"
    except Exception as error:
        return f"Not yet: {blanks[0] if blanks else _explained(error)}"
    return f"Right: {praise}"


def expect(condition: Any, message: str) -> None:
    """Stop the check with `message` unless `condition` holds."""
    if not condition:
        raise NotYet(message)


def expect_shape(got: Any, shape: Sequence[int], what: str) -> None:
    """`got` is an array, tensor or number of this shape. `what` names it, as in "the weights"."""
    found = _numbers(got, what).shape
    expect(found == tuple(shape), f"{what} should have shape {tuple(shape)}, but the shape is {found}.")


def expect_close(got: Any, want: Any, what: str, hint: str = "", *, rtol: float = 1e-3, atol: float = 1e-5) -> None:
    """`got` has the shape of `want`, and differs nowhere by over `atol` plus `rtol` times the largest of `want`."""
    ours, theirs = _numbers(want, what), _numbers(got, what)
    expect_shape(theirs, ours.shape, what)
    expect(np.isfinite(theirs).all(), f"there is a NaN or an infinity in {what}. {hint}".strip())
    gap = np.abs(theirs - ours).max(initial=0)
    shown = float(f"{gap:.2g}")
    found = f"should be {ours:.3g}, not {theirs:.3g}" if ours.ndim == 0 else f"came out wrong, by up to {shown:g}"
    expect(gap <= atol + rtol * np.abs(ours).max(initial=0), f"{what} {found}. {hint}".strip())


def expect_no_slip(got: Any, want: Any, slips: Mapping[str, Any], what: str, hint: str = "") -> None:
    """`expect_close`, but if the result is what a common mistake gives, the message names it.

    `slips` maps each such message to the result of that mistake.
    """
    expect_shape(got, _numbers(want, what).shape, what)
    try:
        expect_close(got, want, what, hint)
    except NotYet:
        for message, slip in slips.items():
            expect(not np.allclose(_numbers(got, what), _numbers(slip, what), rtol=1e-3, atol=1e-4), message)
        raise


def expect_gradient(got: Any, source: Any, what: str) -> None:
    """A gradient that is not all zero flows from the tensor `got` back to the tensor `source`, which `what` names."""
    import torch  # the first lessons' checks do without it

    _numbers(got, "the result")
    gradient = None
    if isinstance(got, torch.Tensor) and got.requires_grad:
        # Unequal weights: the plain sum of a softmax, say, has no gradient although the softmax has.
        weights = torch.linspace(1, 2, got.numel(), dtype=got.dtype, device=got.device).reshape(got.shape)
        (gradient,) = torch.autograd.grad(got, source, weights, retain_graph=True, allow_unused=True)
    hint = "Is it detached, by .detach(), .item(), float(), torch.no_grad() or a trip through NumPy?"
    expect(gradient is not None and bool(gradient.any()), f"no gradient reaches {what}. {hint}")


def descend(
    loss: Callable[..., "Tensor"], weights: Sequence["Tensor"], rate: Any, steps: int = 1, second_order: bool = True
) -> Sequence["Tensor"]:
    """The inner loop that answers are compared with: gradient descent on `loss(*weights)`."""
    import torch

    for _ in range(steps):
        gradients = torch.autograd.grad(loss(*weights), weights, create_graph=second_order)
        weights = [weight - rate * gradient for weight, gradient in zip(weights, gradients, strict=True)]
    return weights


def _say(verdict: str) -> None:
    """A notebook would break a long line in the middle of a word."""
    for line in verdict.splitlines():
        print(textwrap.fill(line, 120, subsequent_indent="  ", break_on_hyphens=False))


def _find(name: str) -> Callable[..., str]:
    lesson = str(name).partition(".")[0]
    module = f"{__package__}.lesson{lesson}"
    if re.fullmatch(r"\d\d", lesson) and find_spec(module):
        import_module(module)
    known = ", ".join(key for key in _CHECKS if key.startswith(f"{lesson}."))
    expect(name in _CHECKS, f"there is no exercise {name!r}." + (f" That lesson has {known}." if known else ""))
    return _CHECKS[name]


def _blank(value: Any) -> bool:
    """Whether it is None or `...`, or is a tuple, list or dict with `...` in it."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list) else [value]
    return value is None or any(item is ... for item in items)


def _watched(answer: Any, blanks: list[str]) -> Any:
    """A function that notes when it returns nothing, which explains the error that follows better than its text."""
    if not inspect.isfunction(answer):
        return answer

    @functools.wraps(answer)
    def watched(*arguments: Any, **named: Any) -> Any:
        returned = answer(*arguments, **named)
        if _blank(returned):
            blanks.append(f"{answer.__name__} returns nothing so far. {FILL_IN}, and `return` the result.")
        return returned

    return watched


def _numbers(value: Any, what: str) -> np.ndarray:
    expect(not _blank(value), f"there is nothing yet for {what}. {FILL_IN}, and `return` the result.")
    if hasattr(value, "detach"):
        value = value.detach().cpu().double()
    elif isinstance(value, list | tuple):
        value = [_numbers(item, what) for item in value]
    try:
        return np.asarray(value.numpy() if hasattr(value, "numpy") else value, dtype=np.float64)
    except (TypeError, ValueError):
        raise NotYet(f"{what} should be numbers in one array, but this is a {type(value).__name__}.") from None


def _explained(error: Exception) -> str:
    """The exception, with the student's own line that led to it."""
    if isinstance(error, NotImplementedError) or "ellipsis" in str(error).lower():
        return f"part of the answer is still blank. {FILL_IN}, and run the cell again."
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.line and not frame.filename.startswith(_LIBRARIES)]
    text = f"{type(error).__name__}: {error}"
    if own:
        return f"your code raised {text}\n  in {own[-1].name}, at: {own[-1].line}"
    return f"your answer could not be used ({text}). Does it take and return what the exercise says?"
