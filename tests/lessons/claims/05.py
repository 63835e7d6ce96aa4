# after: def descend(penalty, steps=3000):
assert races["λ = 1"][-1] < 1e-4 and races["λ = 1"][30] > 0.01 > races["λ = 100"][30]

# after: relearned = torch.stack([equation_7(rows, rows @ W0, penalty=0.01) for rows in Hs[:-1]])
assert after > 1.1 * before

# after: def compare(take="jumping"):
for take in ["jumping", "climbing"]:
    centred, printed = curves[take].values()
    assert min(printed) > 1.1 * centred[-1] and centred[0] > 1.05 * centred[-1] and min(centred) > 0.96 * centred[-1]
centred, printed = curves["punching (generated)"].values()
assert max(printed) < min(centred[:4]) < 0.9 * centred[-1] and printed[-1] < 1.01 * min(printed)

# after: ablation = Table.shipped("maml-ablation")
assert printed > 1.1 * frozen and centred < 1.01 * frozen

# after: trial = Table.shipped("moml-large").around_pelvis()
ours, *as_printed = (
    trial.gain_between(*trial.pair(row)) for row in ["ltd-fast", "ltd-fast, eq. 7 as printed", "eq. 7 on coordinates"]
)
assert round(ours[0]) == 1 and len(trial.seeds("eq. 7 on coordinates")) == 3
assert all(100 * (1 - printed / frozen) < gain < 0 and high - low > 10 for gain, low, high in as_printed)

# after: def train_penalty(loss, steps=50):
assert paths["punching (generated)"][-1] < 30 < min(paths["jumping"][-1], paths["climbing"][-1], fast.penalty)
assert fast.config()["initial_penalty"] == 1000

# after: test = Table.shipped("test")
for control in ["ltd", "mixer", "spgsn"]:
    for name in [f"{control}-fast", f"{control}-fc", f"{control}-gc"]:
        gain, low, high = test[name].gain(test[control], 400)
        assert -2 < gain < 3

# after: network = ml.load("ltd-fast")
assert whole_stream < 0.92 * one_window

# after: board = viz.scoreboard(rows)
for take in ("jumping", "climbing"):
    by_support = {
        kind: [gains[take] for row, gains in board.gains.items() if kind in row] for kind in ("last window", "earlier")
    }
    assert max(by_support["last window"]) < min(by_support["earlier"])
