WRONG = {
    "08.log": [
        (
            """
def write_log(path, times, poses, names):
    header = ["time", *(f"{name}_{axis}" for axis in "xyz" for name in names)]
    np.savetxt(path, np.c_[times, poses.reshape(len(poses), -1)], delimiter=",", header=",".join(header))
""",
            "in the order of the numbers",
        ),
        (("np.c_[times,", "np.c_[np.arange(len(times)) / 30,"), "dropped two frames"),
    ],
    "08.joints": [
        ('corrections = {"left_elbow": "AvantBrasG", "left_wrist": "MainG"}', "taken from LeftShoulder"),
        ('corrections = {"left_shoulder": "Bras"}', "retarget refuses"),
    ],
    "08.rate": [
        (
            """
def claim(motion, fps):
    return motion.resample(fps)
""",
            "were resampled",
        ),
        (
            """
def claim(motion, fps):
    return ml.Motion(2 * motion.positions, fps, motion.skeleton)
""",
            "nothing but the stated rate",
        ),
    ],
    "08.forgetting": [
        ("lengths = [2, 3, 4]", "too close"),
        ("lengths = []", "at least three"),
    ],
    "08.clock": [
        (("(poses == 0).all", "(poses == 0).any"), "Only 0, 0, 0 is lost"),
        (("latest[:-1]", "times[:-1]"), "Drop a row"),
        (("even[gaps > max_gap] = np.nan", "pass"), "inside a gap"),
        (("* fps) + 1", "* fps)"), "should have shape"),
    ],
}
RIGHT = {
    "08.log": [
        """
def write_log(path, times, poses, names):
    rows = [["time", *(f"{name}_{axis}" for name in names for axis in "xyz")]]
    rows += [[time, *pose.ravel()] for time, pose in zip(times, poses)]
    path.write_text("".join(",".join(map(str, row)) + chr(10) for row in rows))
"""
    ],
    "08.joints": ['corrections = {"left_shoulder": "BrasG", "left_elbow": "AvantBrasG", "left_wrist": "MainG"}'],
    "08.rate": [
        """
def claim(motion, fps):
    return replace(motion, fps=fps)
"""
    ],
    "08.forgetting": ["lengths = (16, 2, 4)"],
    "08.clock": [("np.searchsorted(times, ticks)", 'np.searchsorted(times, ticks, side="right")')],
}
