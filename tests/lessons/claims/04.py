# after: torch.manual_seed(1)
plain, maml, reptile = by_start.values()
assert max(plain[0], maml[0], reptile[0]) < 1.25 * min(plain[0], maml[0], reptile[0])
assert maml[3] < reptile[3] < plain[3] / 2 and plain[3] > plain[0] / 2

# after: def toy_meta_train(
assert before[0] < before[1] < before[2] and after[0] > after[1] > after[2]

# after: control, moml = new_model(inner_steps=0), new_model()  # both anew, in case this cell was
assert abs(skipping[0] / curves["control"][0] - 1) < 0.05  # both began anew
assert adapting[-1] < 0.9 * curves["control"][-1] and skipping[-1] > 1.1 * curves["control"][-1]
gap = skipping - adapting
assert abs(gap[0]) < 0.05 * skipping[0] and gap[np.array(list(moml_history)) <= 50].max() > gap[-1]

# after: table = ml.benchmark({"control": control, "MoML": moml}, data, split="test")
assert gain >= 15

# after: by_steps = [error(adapted(moml, held_out, steps), held_out) for steps in range(11)]
assert by_steps[3] < by_steps[1] < by_steps[0] and min(by_steps) > 0.93 * by_steps[3]

# after: def by_phase(model, people):
coming, recent, steady = (1 - phases["MoML"][name] / mm for name, mm in phases["control"].items())
assert steady > 0.2 and max(coming, recent) < 0.1

# after: final = {"control": curves["control"][-1], "MoML": adapting[-1]}
assert final["first order"] > 1.1 * final["MoML"] and abs(final["MAML"] / final["MoML"] - 1) < 0.15
assert final["a longer past"] < 1.05 * final["MoML"]

# after: real, paper = Table.shipped("maml-ablation"), published("MoML Table 4")
assert all(real.gain(row)[0] < 3 for row in real.controls)

# after: trial = Table.shipped("moml-large").around_pelvis()
for row in ["ltd-fc", "ltd-gc"]:
    assert 3 < trial.gain_between(*trial.pair(row, "ltd"))[0] < 7 and 0 < trial.gain_between(*trial.pair(row))[0] < 1
    assert len(trial.seeds(row)) == 3 and len(set(trial[row].groups)) == 26

# after: board = viz.scoreboard(rows)
assert all(abs(gain) < 1 for gain in board.gains["04 · the last window, meta-trained"].values())
