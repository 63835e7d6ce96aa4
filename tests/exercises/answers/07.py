WRONG = {
    "07.append": [
        (
            """
def append(lower, similar, own):
    grown = torch.nn.functional.pad(lower, (0, 1, 0, 1))
    row = torch.linalg.solve_triangular(lower, similar[:, None], upper=False)[:, 0]
    grown[-1, :-1], grown[-1, -1] = row, own - row @ row
    return grown
""",
            "square root",
        ),
        (
            """
def append(lower, similar, own):
    return torch.linalg.cholesky(lower)
""",
            "factorises again",
        ),
    ],
    "07.reveal": [
        (
            """
def eager(keys, residuals, horizon):
    lower = torch.linalg.cholesky(laplace(keys, keys) + 0.1 * torch.eye(len(keys), dtype=keys.dtype))
    return lower.tril(1 - horizon) @ torch.linalg.solve_triangular(lower, residuals, upper=False)
""",
            "looks into the future",
        ),
        (("@ torch.linalg.solve_triangular(lower, residuals, upper=False)", "@ residuals"), "Keep the solve"),
        (("return lower.tril", "return -lower.tril"), "sign is flipped"),
        (("tril(-horizon)", "tril(-horizon - 1)"), "waits too long"),
    ],
    "07.keys": [
        (
            """
def my_keys(pasts):
    return torch.cat([pasts[:, -1], pasts.roll(-10, 0)[:, -1]], dim=1).flatten(1)
""",
            "looks into the future",
        ),
        (
            """
def my_keys(pasts):
    return pasts[:, -1]
""",
            "one row a window",
        ),
    ],
    "07.live": [
        (("(residual - self.L[i, :i] @ self.B)", "residual"), "Row i of B"),
        ((" + self.penalty", ""), "came out wrong"),
        (
            (
                "torch.linalg.solve_triangular(self.L, similar[:-1, None], upper=False)",
                "torch.linalg.solve(self.L, similar[:-1, None])",
            ),
            "solves everything again",
        ),
    ],
}
RIGHT = {
    "07.append": [
        (
            "torch.linalg.solve_triangular(lower, similar[:, None], upper=False)[:, 0]",
            "torch.linalg.solve(lower, similar)",
        )
    ],
    "07.reveal": [("torch.linalg.solve_triangular(lower, residuals, upper=False)", "lower.inverse() @ residuals")],
    "07.keys": [("8 * (pasts[:, -1] - pasts[:, -2])", "10 * pasts.diff(dim=1)[:, -1]")],
    "07.live": [("self.L[-1, : len(self.B)] @ self.B", "(row[: len(self.B), None] * self.B).sum(0)")],
}
