"""Time several ways of doing one job in turns, so that a machine whose speed drifts treats them alike."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import metadata

import numpy as np
from numpy.typing import ArrayLike

Job = Callable[[], object]
FPS = 30  # of the tracker
FRAME_MS = 1000 / FPS


@dataclass(frozen=True)
class Row:
    """One comparison. `ratio` is theirs / ours if `faster`, and otherwise ours / theirs: what ours costs."""

    work: str
    peer: str
    ours: float | None = None
    theirs: float | None = None
    ratio: float | None = None
    quartiles: tuple[float, float] | None = None  # of the rounds' ratios
    faster: bool = True
    unit: str = "ms"
    note: str = ""  # how closely the two sides agreed, or why the peer did not run


@dataclass(frozen=True)
class Stream:
    """What a live frame costs one model. Each pair is for a new stream, and for one that is `minutes` old."""

    model: str
    minutes: int
    mean_ms: tuple[float, float]
    p99_ms: float  # over both streams' frames
    state_mb: tuple[float, float]
    process_growth_mb: float


def in_turns(jobs: Mapping[str, Job], rounds: int, calls: int = 1) -> dict[str, np.ndarray]:
    """Each job's processor time in each round, in ms a call. With several `calls`, one more goes first, untimed."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            if calls > 1:
                job()
            start = time.thread_time()
            for _ in range(calls):
                job()
            times[name].append(1000 * (time.thread_time() - start) / calls)
    return {name: np.array(each) for name, each in times.items()}


def compared(work: str, peer: str, ours: ArrayLike, theirs: ArrayLike, *, faster: bool, note: str = "") -> Row:
    """The median of the ratios, round by round."""
    low, ratio, high = np.percentile(np.divide(theirs, ours) if faster else np.divide(ours, theirs), [25, 50, 75])
    medians = (float(np.median(np.asarray(times))) for times in (ours, theirs))
    return Row(work, peer, next(medians), next(medians), ratio, (low, high), faster, note=note)


def agreement(ours: ArrayLike, theirs: ArrayLike, tolerance: float = 1e-4) -> str:
    """Refuse to time two sides that differ by more than this share of the largest value."""
    ours, theirs = np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float)
    gap = np.abs(ours - theirs).max() / np.abs(ours).max() if ours.shape == theirs.shape else np.inf
    if not gap <= tolerance:
        raise ValueError(f"the two sides do not give the same numbers: they differ by {gap:.1e} of the largest")
    return f"equal to {gap:.0e} of the largest value"


def beside_peers(
    work: str, ours: Callable[[], ArrayLike], peers: Mapping[str, Callable[[], ArrayLike]], rounds: int
) -> list[Row]:
    """Check each peer, named as on PyPI, against ours, and time those that agree. One that fails gets a row too."""
    expected, notes, failed = ours(), {}, []
    for name, peer in peers.items():
        try:
            notes[name] = agreement(expected, peer())
        except Exception as error:  # whatever another library raises is a result
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            failed.append(Row(work, versioned(name), note="not installed" if missing(name, error) else cause))
    times = in_turns({"ours": ours} | {name: peers[name] for name in notes}, rounds)
    timed = [
        compared(work, versioned(name), times["ours"], times[name], faster=True, note=note)
        for name, note in notes.items()
    ]
    return sorted(timed, key=lambda row: row.ratio or 0) + failed


def missing(name: str, error: Exception) -> bool:
    return isinstance(error, ModuleNotFoundError) and versioned(name) == name


def versioned(name: str) -> str:
    try:
        return f"{name} {metadata.version(name)}"
    except metadata.PackageNotFoundError:
        return name
