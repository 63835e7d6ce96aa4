"""Right answers written another way: with loops, lists and NumPy's NaN functions, which warn."""

from itertools import islice

import numpy as np


def subtasks(poses, N, T):
    count = max(0, (len(poses) - N) // T)
    pasts, futures = np.empty((count, N, *poses.shape[1:])), np.empty((count, T, *poses.shape[1:]))
    for s in range(count):
        pasts[s], futures[s] = poses[s * T : s * T + N], poses[s * T + N : (s + 1) * T + N]
    return pasts, futures


def mpjpe(predicted, true):
    predicted, true = predicted[..., 1:, :], true[..., 1:, :]
    errors = np.nanmean(np.sqrt(((predicted - true) ** 2).sum(-1)), axis=-1)
    return np.where((np.isnan(predicted) & ~np.isnan(true)).any(axis=(-1, -2)), np.nan, errors)


def run_stream(model, frames, N, T):
    past = list(islice(frames, N))
    predictions = [model.predict(np.array(past))]
    while len(future := list(islice(frames, T))) == T:
        model.learn(future=np.array(future), past=np.array(past))
        past = (past + future)[T:]
        predictions.append(model.predict(np.array(past)))
    return np.array(predictions)


def score(errors, fps, ms):
    column = np.argmin([abs(1000 * (frame + 1) / fps - ms) for frame in range(errors.shape[1])])
    known = np.ma.masked_invalid(errors)
    return [float(known[:, column].mean()), float(known[:, : column + 1].mean())]


def gain(control, method, draws):
    gains = [100 * (1 - sum(method[people]) / sum(control[people])) for people in [slice(None), *draws]]
    return np.array([gains[0], np.percentile(gains[1:], 2.5), np.percentile(gains[1:], 97.5)])
