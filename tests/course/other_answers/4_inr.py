"""Right answers written another way: with slices, einsum and a loop over the clips."""

import math

import torch


def fourier(time, count):
    features = torch.zeros(*time.shape, 2 * count)
    for k in range(count):
        features[..., k] = torch.sin((k + 1) * math.pi * time)
        features[..., count + k] = torch.cos((k + 1) * math.pi * time)
    return features


def modulate(code, shared, rank):
    inputs, width = shared.size()
    U = code[..., : inputs * rank].reshape(*code.shape[:-1], inputs, 1, rank)
    V = code[..., inputs * rank : -width].reshape(*code.shape[:-1], 1, width, rank)
    return [shared * (1 + torch.tanh((U * V).sum(-1) / 2)), code[..., -width:]]


def implicit(layers, head, time):
    _, joints, inputs, _ = layers[0][0].shape
    eta = fourier(time, inputs // 2).unsqueeze(2).repeat(1, 1, joints, 1)
    for W, b in layers:
        eta = torch.nn.functional.relu(torch.einsum("bkji,bjio->bkjo", eta, W) + b.unsqueeze(1))
    return eta @ head


def latency_loss(predict, rebuild, clips, latency, N, T, weight):
    losses = []
    for clip, L in zip(clips, latency, strict=True):
        times = torch.arange(L - N + 1, L + T + 1, dtype=torch.float32)[None]
        ahead = predict(clip[None, :N], times[:, N:])[0] - clip[N + L : N + L + T]
        behind = rebuild(clip[None, :N], times[:, :N])[0] - clip[L : N + L]
        losses.append(torch.linalg.norm(ahead, dim=2).mean() + weight * torch.linalg.norm(behind, dim=2).mean())
    return torch.stack(losses).mean()
