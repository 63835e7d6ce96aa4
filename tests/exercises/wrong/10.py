WRONG = {
    "10.gain": (
        """
def noise_gain(weights):
    return np.linalg.norm(weights)
""",
        "newest frame has noise too",
    ),
    "10.peek": (
        """
def largest_recent(errors, count, delay):
    return np.array([errors[:now][-count:].max() if now else np.inf for now in range(len(errors))])
""",
        "looks into the future",
    ),
    "10.stop": (
        """
def must_stop(online, arm, distance, times, coverage):
    if not online.ready:
        return True
    gaps = np.linalg.norm(online.predict(at=times) - arm, axis=-1) - online.margin(at=times, coverage=coverage)
    return (gaps < distance).any()
""",
        "never seen",
    ),
}
