# after: def lost_mm(fps):
assert lost_mm(25) < 10 and lost_mm(5) > 70

# after: def scored(predictions, like):
assert coasting.mpjpe(80) < baseline.mpjpe(80) and coasting.mpjpe(400) > baseline.mpjpe(400) > frozen.mpjpe(400)

# after: def mean_errors(start, stop):
assert before["frozen"] < before["zero velocity"] / 5 and later["frozen"] > 5 * before["frozen"]
assert just_after["adapted"] > 5 * before["adapted"] and later["adapted"] < later["frozen"] / 3
