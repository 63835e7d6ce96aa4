# after: baseline = ml.evaluate(ml.load("zero-velocity"), motion)
assert errors["with memory"] < errors["frozen"] < errors["repeat the last pose"]

# after: lively = baseline.errors[:, -1].argsort()[-10]  # one of the moments with the most movemen
assert frozen.mpjpe(40) < frozen.mpjpe(400) / 5

# after: online = ml.OnlinePredictor(ml.load())
assert abs(future - adapted.room_predictions[9]).max() < 0.5  # mm; it is the tenth prediction in the viewer above

# after: models = {"frozen": ml.load("ltd"), "MoML": ml.load("ltd-fc"), "with memory": ml.load("ltd
jumping, climbing, walking = (1 - means["with memory"][title] / means["frozen"][title] for title in streams)
assert 0 < climbing < jumping < walking  # the memory's gain
assert all(abs(means["MoML"][title] / means["frozen"][title] - 1) < 0.02 for title in streams)

# after: worst = adapted.errors[:, -1].argmax()
assert adapted.errors[worst, -1] > 2 * adapted.mpjpe(400)

# after: print(f"{adapted.room_mpjpe(400):.0f} mm in the room, where holding still gives {adapted.h
assert adapted.room_mpjpe(400) < 0.6 * adapted.hold_room_mpjpe(400)
