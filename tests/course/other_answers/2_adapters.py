"""Right answers written another way: with modules, torch.func and no optimiser."""

import torch
from torch import nn


def norm(H):
    return nn.LayerNorm(H.shape[-1])(H)


def fc_adapter(theta, H):
    return H + nn.GELU()(norm(H).matmul(theta["w1"])).matmul(theta["w2"])


def new_fc_adapter(width, hidden):
    return {"w2": nn.Parameter(torch.zeros(hidden, width)), "w1": nn.Parameter(0.01 * torch.randn(width, hidden))}


def gc_adapter(theta, H):
    return H + torch.einsum("mn,...nh->...mh", theta["adjacency"], norm(H) @ theta["wgc"]).tanh() @ theta["w3"]


def squared_error(predicted, true):
    return 3 * nn.functional.mse_loss(predicted, true)


def inner_loop(model, shared, theta, past, future, rate, steps):
    if steps == 0:
        return {name: weight.clone() for name, weight in theta.items()}
    slopes = torch.func.grad(lambda theta: squared_error(model(shared, theta, past), future))(theta)
    stepped = {name: theta[name] - rate * slopes[name] for name in reversed(theta)}
    return inner_loop(model, shared, stepped, past, future, rate, steps - 1)


def outer_loss(model, shared, theta, tasks, rate, steps):
    total = 0
    for task in tasks:
        adapted = inner_loop(model, shared, theta, task[0], task[1], rate, steps)
        total += squared_error(model(shared, adapted, task[2]), task[3])
    return total / len(tasks)


def meta_train(model, shared, theta, batches, rate, steps, outer_rate):
    for tasks in batches:
        weights = [*shared.values(), *theta.values()]
        slopes = iter(torch.autograd.grad(outer_loss(model, shared, theta, tasks, rate, steps), weights))
        shared, theta = (
            {name: (weight - outer_rate * next(slopes)).detach().requires_grad_() for name, weight in part.items()}
            for part in (shared, theta)
        )
    return [shared, theta]
