"""Right answers written another way: by the SVD, in loops, and with weighted sums."""

import torch


def ridge(H, Y, penalty):
    rows, width = H.shape[-2:]
    Ht = H.transpose(-1, -2)
    if rows == width and not H.requires_grad:
        U, S, Vt = torch.linalg.svd(H, full_matrices=False)
        return Vt.mT @ ((S / (S**2 + penalty))[..., None] * (U.mT @ Y))
    if rows > width:
        return torch.inverse(Ht @ H + penalty * torch.eye(width)) @ Ht @ Y
    return Ht @ torch.cholesky_solve(Y, torch.linalg.cholesky(H @ Ht + penalty * torch.eye(rows)))


def padded(features):
    return torch.cat((features, torch.ones(*features.shape[:-1], 1)), -1)


def adapt(features, targets, head, penalty):
    return ridge(padded(features), targets - features @ head[:-1] - head[-1], penalty) + head


def query_loss(log_penalty, features, targets, head):
    losses = []
    for s in range(1, len(features)):
        W = adapt(features[s - 1], targets[s - 1], head, torch.exp(log_penalty))
        losses.append(torch.nn.functional.mse_loss(padded(features[s]) @ W, targets[s]))
    return sum(losses) / len(losses)


def remember(features, targets, head, penalty, keep):
    predictions, H = torch.zeros_like(targets), padded(features)
    for s in range(len(H)):
        left = penalty * torch.eye(len(head)) + sum(keep ** (s - 1 - i) * H[i].T @ H[i] for i in range(s))
        right = penalty * head + sum(keep ** (s - 1 - i) * H[i].T @ targets[i] for i in range(s))
        predictions[s] = H[s] @ torch.linalg.solve(left, right)
    return predictions
