"""Sub-tasks, the stream step, and the errors that come of it."""

from moml_lite.streaming.evaluation import evaluate, jitter
from moml_lite.streaming.online import Crowd, OnlinePredictor
from moml_lite.streaming.result import Result, mpjpe
from moml_lite.streaming.scores import Faults, Scores, score, score_tracked

__all__ = [
    "Crowd",
    "Faults",
    "OnlinePredictor",
    "Result",
    "Scores",
    "evaluate",
    "jitter",
    "mpjpe",
    "score",
    "score_tracked",
]
