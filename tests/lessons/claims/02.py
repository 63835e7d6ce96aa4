# after: lost = {count: distance(keep_slowest(clips, count), clips).mean() for count in [1, 2, 5, 1
assert lost[1] > 50 and lost[5] < 12 and lost[10] < 4 and lost[20] < 0.01

# after: shares = train(SmallLTD())
assert shares["generated strangers"][600] < 50 and shares["the real jumper"][600] > 200

# after: strength = torch.stack(list(graphs.values())).abs().mean(0)
assert on_bones.mean() > 1.3 * elsewhere.mean() and on_bones.sum() < 0.5 * elsewhere.sum()

# after: climbing = ml.retarget(ml.sample("01_03"))
baseline, *at_400 = (error[-1] for error in errors.values())
assert max(at_400) - min(at_400) < 0.35 * (baseline - max(at_400)) and min(at_400) > 0.5 * baseline

# after: miss = {name: torch.tensor(result.errors[:, -1]).float() for name, result in results.items
assert min(correlations[:2]) > 0.8 and correlations[2] > 0.6 and abs(correlations[3]) < 0.35

# after: def likeness(body, lags):
walker, jumper = alike.values()  # index 9 is a lag of ten frames: one sub-task
assert walker[9:].max() > 0.9 and walker[9] < 0.3 and abs(jumper[9]) < 0.3 and 0.1 < jumper[9:].max() < 0.5
