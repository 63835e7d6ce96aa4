# after: real = Table.shipped("one-change")
start, timid, late, large, on_real = gains.values()
assert start > 15 and max(timid, late, large, on_real) < start / 2 and on_real < 0

# after: trial, shipped = Table.shipped("trial"), Table.shipped("test")
assert real.gain("real data")[0] < -3 and all(abs(table.gain(row)[0]) < 1 for table, row in [*path.values()][1:])
assert min(trial["ltd-fc"].gain_by_group(trial["ltd"], 400).values()) > 0 and trial.gain("ltd-fc")[0] < 3
assert papers["ltd-fc"].gain(papers["ltd, original recipe"], 400)[0] > max(5.4, 2 * papers.gain("ltd-fc")[0])
assert abs(trial.gain("ltd, original recipe")[0]) < 1

# after: climbing_frozen = ml.evaluate(ltd, climbing).mpjpe(400)
assert ladder["one window"] < 0 < 5 < ladder["online descent"] < ladder["ten windows"] - 5 and ladder["replay"] > 15
assert max(on_climbing[name] for name in list(rungs)[:3]) < 4 and on_climbing["replay"] > 6

# after: climb("ridge, one window", StreamFastMoML(ltd.backbone, support="window", each_joint=False
assert abs(ladder["ridge, one window"]) < 3 and 7 < ladder["ridge, the stream"] < ladder["ridge for each joint"]

# after: first_jumps = jumping[:250]
assert by_rate["unguarded"][-1] > 1.3 * baseline and max(by_rate["guarded"]) < 1.06 * baseline

# after: tables = {"CMU, around the pelvis": Table.shipped("room-seeds"), "Kinect, in the room": Ta
found = [[each.gain_between(*each.pair(*pair), 400)[0] for each in tables.values()] for pair in pairs]
on_cmu, on_kinect = torch.tensor(found).T
assert (on_kinect[:2] - Table.shipped("room-tuned").gain("room, fine-tuned", 400)[0]).abs().max() < 3
assert on_cmu[:3].min() > 3 and on_kinect[:3].min() > 20 and on_cmu.argmax() == on_kinect.argmax() == 2
assert max(on_cmu[3:].max(), on_kinect[3:].max()) < 5

# after: forms, labs = Table.shipped("forms-large"), Table.shipped("five-labs")
for name in ["room-large-moml", "room-large-fast"]:
    assert forms.gain(name)[0] < 1 and forms.gain(f"{name}, not meta-trained")[0] > 10
assert labs.gain_between(*labs.pair("room-large-memory", "room-large-memory, not meta-trained"))[1] > 3
