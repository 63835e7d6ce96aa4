# after: labs = Table.shipped("five-labs")
assert list(shares.values()) == sorted(shares.values()) and labs.control_of("room-large-memory") == "room-large"
assert len(labs.labs) == 5 and len(set(labs["room-large"].groups)) == 26

# after: by_lab = {}
left = sorted(labs.labs, key=lambda lab: by_lab["with memory"][lab] / by_lab["frozen"][lab])
assert set(left[:2]) == {"ui-prmd", "mhad"}

# after: motion = ml.sample("01_01")
assert abs(now / stored - 1) < 0.1

# after: by_horizon = {name: np.array([test[name].mpjpe(ms) for ms in row.horizons_ms]) for name in
assert still < learned

# after: short = Table.shipped("baselines")
gains = [test["ltd-fc"].gain(control, 400)[0] for control in controls.values()]
assert gains[0] > gains[1] > gains[2] + 1 and abs(gains[2]) < 1.5

# after: simpler = Table.shipped("memory-controls")
assert test.steps("ltd-memory")[:-1] == test.steps("ltd") and trained / 2 < untrained < trained

# after: def redraw(method="ltd-memory", paired=True):
assert bootstrap(test["ltd-fc"], test["ltd"], paired=False).std() > 3 * bootstrap(test["ltd-fc"], test["ltd"]).std()

# after: repeats = Table.shipped("seeds")
assert max(each.mpjpe(400) for each in repeats.seeds("ltd-memory")) < min(
    each.mpjpe(400) for each in repeats.seeds("ltd")
)
alien = [each.mpjpe(400) for each in repeats.seeds("alien")]
plain, sliced = (repeats.pooled(name).mpjpe(400) for name in ["ltd", "ltd-sliced"])
assert 0 < sliced - np.mean(alien) < np.ptp(alien) and 0 < np.mean(alien) - plain < np.ptp(alien)
assert 1.8 < test["ltd"].mpjpe(400) / 37.5 < 2.2

# after: bodies = {fps: ml.retarget(motion, fps=fps).positions[:, 1:] for fps in (25, 60)}
assert reported(time=True) < reported(joints=True) < reported() < reported(length=True)

# after: papers = Table.shipped("cmu-papers")
assert min(ours | quoted, key=(ours | quoted).get) == "ltd-memory (ours)"
assert round(papers.models["ltd-memory"]["parameters"] / papers.models["ltd"]["parameters"]) == 2
assert len(papers.steps("ltd-memory")) > len(papers.steps("ltd")) and papers.steps("ltd-fc") == papers.steps("ltd")
assert nominal < quoted["LTD (quoted)"] and abs(papers.gain("ltd-fc")[0]) < 1
large = Table.shipped("paper-size")
assert large.gain("ltd-gc")[0] < 0 and len(large.seeds("ltd-gc")) == 1
narrow = Table.shipped("moml-suspects")
assert narrow["ltd-gc"].mpjpe(400) < narrow["ltd"].mpjpe(400)
