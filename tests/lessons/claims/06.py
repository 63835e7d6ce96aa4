# after: def behind(frames):
assert behind(5)[2].max() > 400

# after: viz.error_by_horizon(results)
saved = {ms: results["ignore the delay"].mpjpe(ms) - results["slice"].mpjpe(ms) for ms in (40, 400)}
assert saved[40] > 10 and saved[40] > 1.5 * saved[400]

# after: def errors(F):
assert errors(16)[1] < errors(0)[1] / 3 and errors(128)[1] > 5 * max(errors(128)[0], errors(16)[1])
assert all(mm(f(torch.arange(301, 361) / 300), fine[401:461]) > 30 for f in fits.values())

# after: walkers = torch.tensor(np.stack([ml.generate(4, seed=s, activities="walk").positions for s
assert mm(curves["generated"][::10], future) < mm(curves["fitted to the past"][::10], future) / 1.5

# after: def train(name, max_latency, steps=400):
late, never, still = missed.values()
assert late[9] < 0.5 * still[9] and never[9] < 1.2 * late[9] and never[14] > 1.5 * late[14]

# after: def gain(better, worse, frames, ms):
assert gain("slice", "ignore the delay", 5, 80)[0] > 15
assert all(abs(gain("ALIEN", "slice", frames, ms)[0]) < 5 for frames in range(6) for ms in (80, 400))
assert all(low < 0 < high for _, low, high in (gain("ALIEN", "slice", frames, 400) for frames in range(6)))

# after: larger = Table.shipped("alien-large-late")
(ahead, low, _), (behind, _, _) = (
    larger.gain_between(*larger.pair("alien", control))
    for control in ["ltd-sliced", "ltd-sliced, three times the steps"]
)
assert low > 0 and ahead < 11 / 2 and behind < 0
assert len(larger.seeds("alien")) == 3 and len(set(larger["alien"].groups)) == 26

# after: between = Table.shipped("between-frames")["alien"].mpjpe(380)
assert abs(between / np.mean([before, after]) - 1) < 0.03

# after: ablation, paper = Table.shipped("alien-large-design"), published("ALIEN Table 2")
assert max(map(abs, extra.values())) < 2 and len(ablation.seeds("full")) == 1
