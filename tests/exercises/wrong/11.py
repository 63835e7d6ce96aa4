WRONG = {
    "11.ridge": (
        """
def recursive_ridge(features, mistakes, penalty, forgetting):
    A, B, forecasts = 0, 0, []
    for H, R in zip(features, mistakes):
        A, B = forgetting * A + H.T @ H, forgetting * B + H.T @ R
        forecasts.append(H @ torch.linalg.solve(A + penalty * torch.eye(len(A)), B))
    return torch.stack(forecasts)
""",
        "has not arrived",
    ),
    "11.stream": (
        """
def stream_moml(network, start, inputs, targets, rate, steps):
    theta, forecasts = start, []
    for s in range(len(inputs)):
        forecasts.append(network(theta, inputs[s]))
        for _ in range(steps):
            loss = lambda theta: (network(theta, inputs[: s + 1]) - targets[: s + 1]).square().mean()
            theta = theta - rate * torch.func.grad(loss)(theta)
    return torch.stack(forecasts)
""",
        "Apply the trust",
    ),
    "11.pairs": (
        """
def fair_pairs(runs, suspect):
    return [(i, j) for j in range(len(runs)) for i in range(j) if runs[i][suspect] != runs[j][suspect]]
""",
        "cannot test",
    ),
}
