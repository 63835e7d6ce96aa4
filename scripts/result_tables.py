"""The manual's tables of results, as Markdown."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from moml_lite.benchmarking import Table
from moml_lite.benchmarking.published import published, published_means
from moml_lite.benchmarking.table import gain_text, mean_scores
from moml_lite.streaming import Scores

TABLE_4 = {
    "ltd + MAML": "baseline+MAML",
    "ltd-fc + MAML": "baseline-FC+MAML",
    "ltd-gc + MAML": "baseline-GC+MAML",
    "ltd-LL + MAML": "baseline-LL+MAML",
    "only LL, by gradient": "only-LL+grad",
}


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def mm(scores: Scores) -> str:
    return f"{scores.mpjpe(scores.horizons_ms[-1]):.1f}"


def size(table: Table, label: str) -> list[str]:
    """A row's parameters, and the steps that the scored weights had taken in each stage of their training."""
    facts, stages = table.models[label], table.steps(label)
    if facts["recipe"].get("scored_through") == "untrained_kernel":  # which discards the last stage's weights
        stages.pop()
    return [f"{facts['parameters']:,}", " + ".join(f"{steps:,}" for steps in stages)]


def quoted_gain(source: str, method: str, control: str, columns: Sequence[str] = ()) -> float:
    """A paper's own gain at 400 ms, in per cent, on the mean of these columns or of all."""
    figures = published(source)
    ours, theirs = (sum(figures[name][column] for column in columns or figures[name]) for name in (method, control))
    return 100 * (1 - ours / theirs)


def over_latencies(label: str) -> Scores:
    return mean_scores([Table.shipped(f"latency-{frames}")[label] for frames in range(6)])


def with_seeds(label: str) -> tuple[Table, int]:
    """The table that holds most seeds of a shipped model, and how many."""
    table = Table.shipped("seeds")
    table = table if label in table.scores else Table.shipped("test")
    return table, len(table.seeds(label))


def pooled_gain(label: str) -> tuple[float, float, float]:
    """Against its control, over the seeds that both have."""
    table, count = with_seeds(label)
    return table.pooled(label).gain(mean_scores(table.seeds(table.controls[label])[:count]), 400)


def chosen_on_papers() -> str:
    """The row with the lowest error on the validation takes."""
    return next(iter(Table.shipped("cmu-papers-choice").ranked()))


def by_horizon(name: str) -> str:
    table = Table.shipped(name)
    header, *rows = table.cells()
    return markdown([*header, "parameters", "steps"], [row + size(table, row[0]) for row in rows])


def by_subject() -> str:
    header, *rows = Table.shipped("test").cells(by_group=True)
    return markdown(header, rows)


def seeds() -> str:
    table, rows = Table.shipped("seeds"), []
    for label in (label for label in table if "(seed" not in label):
        gain = [gain_text(pooled_gain(label)), table.controls[label]] if label in table.controls else ["", ""]
        rows.append([label, ", ".join(map(mm, table.seeds(label))), mm(table.pooled(label)), *gain])
    return markdown(["model", "each seed", "mean", "gain", "against"], rows)


def along_stream() -> str:
    table = Table.shipped("along-stream")
    names, spans = (list(dict.fromkeys(part)) for part in zip(*(label.split(", ") for label in table), strict=True))
    rows = []
    for span in spans:
        frozen = table[f"ltd, {span}"]
        gains = [gain_text(table.gain(f"{name}, {span}")) for name in names[1:]]
        rows.append([span, f"{len(frozen.takes)} ({len(set(frozen.groups))})", mm(frozen), *gains])
    return markdown(["time into the take", "takes (subjects)", "ltd, mm", *names[1:]], rows)


def latency() -> str:
    tables = [Table.shipped(f"latency-{frames}") for frames in range(6)]
    columns = {f"{frames} ({40 * frames} ms)": table.scores for frames, table in enumerate(tables)}
    columns["mean"] = {label: over_latencies(label) for label in tables[0]}
    pairs = tables[0].controls.items()
    rows = [
        [name, *map(mm, each.values()), *(gain_text(each[ours].gain(each[theirs], 400)) for ours, theirs in pairs)]
        for name, each in columns.items()
    ]
    return markdown(["latency, frames", *tables[0], *(f"{ours} against {theirs}" for ours, theirs in pairs)], rows)


def off_the_line(label: str, ms: float) -> float:
    """Per cent more error half-way between two frames than the mean of the errors at those frames."""
    whole, half = Table.shipped("latency-0")[label], Table.shipped("between-frames")[label]
    return 100 * (2 * half.mpjpe(ms) / (whole.mpjpe(ms - 20) + whole.mpjpe(ms + 20)) - 1)


def between_frames() -> str:
    table = Table.shipped("between-frames")
    horizons = table["alien"].horizons_ms[1:]
    rows = [
        [row, *(f"{table[row].mpjpe(ms):.1f} ({off_the_line(row, ms):+z.1f}%)" for ms in horizons)] for row in table
    ]
    return markdown(["model", *(f"{ms:.0f} ms" for ms in horizons)], rows)


def ablation(name: str, quoted: dict[str, float]) -> str:
    table = Table.shipped(name)
    rows = [
        [
            label,
            mm(table[label]),
            gain_text(table.gain(label)) if label in table.controls else "",
            f"{quoted[label]:+z.1f}%" if label in quoted else "",
            *size(table, label),
        ]
        for label in table
    ]
    return markdown(
        ["variant", "400 ms", "gain over the first row", "the paper's, quoted", "parameters", "steps"], rows
    )


def maml_ablation() -> str:
    quoted = {ours: quoted_gain("MoML Table 4", theirs, "baseline", ["LTD"]) for ours, theirs in TABLE_4.items()}
    return ablation("maml-ablation", quoted)


def alien_ablation() -> str:
    names = {name: name for name in ("no Fourier features", "depth 1", "depth 3", "depth 7")}
    names["width 32"] = "twice the width"
    return ablation(
        "alien-ablation", {ours: quoted_gain("ALIEN Table 2", name, "full") for ours, name in names.items()}
    )


def cmu_papers() -> str:
    table, quoted = Table.shipped("cmu-papers"), published("ALIEN Table 3")
    actions = list(table["ltd"].by_group(400))
    rows = [
        [f"{method}, quoted", *(f"{quoted[method][action]:.1f}" for action in actions), f"{mean:.1f}", "", ""]
        for method, mean in published_means(table).items()
    ]
    rows += [
        [f"**{label}**", *(f"{each:.1f}" for each in scores.by_group(400).values()), mm(scores), *size(table, label)]
        for label, scores in table.scores.items()
    ]
    chosen = f"\n\nThe row that did best on the validation takes is **{chosen_on_papers()}**."
    return markdown(["model", *actions, "mean", "parameters", "steps"], rows) + chosen


def cmu_papers_true() -> str:
    table = Table.shipped("cmu-papers")
    header = [f'{ms * table.true_ms:.0f} ms ("{ms:.0f}")' for ms in table.horizons_ms]
    nominal = {label: [table[label].mpjpe(ms) for ms in table.horizons_ms] for label in table}
    rows = [[label, *(f'{each * table.true_mm:.1f} ("{each:.1f}")' for each in nominal[label])] for label in table]
    return markdown(["model", *header], rows)


def headline() -> str:
    methods = {
        "zero-velocity": "repeat the last pose",
        "ltd": "frozen graph network",
        "ltd-fc": "MoML",
        "ltd-fast": "Fast-MoML",
        "alien": "ALIEN",
        "ltd-memory": "memory (ours)",
    }
    rows = []
    for label, method in methods.items():
        table, count = with_seeds(label)
        gain = f"{gain_text(pooled_gain(label))} over `{table.controls[label]}`" if label in table.controls else ""
        rows.append([f"`{label}`", method, mm(table.pooled(label)), gain, str(count) if rows else ""])
    papers = Table.shipped("cmu-papers")
    quoted = published_means(papers)
    return (
        markdown(["model", "method", "error at 400 ms, mm", "gain (95% interval)", "seeds"], rows)
        + "\n\nThese are the test subjects of `cmu-stream`. By the papers' own CMU protocol, on five actions, our LTD"
        f" scores {mm(papers['ltd'])} (published: {quoted['LTD']:.1f}), and the variant that did best on validation"
        f" ({chosen_on_papers()}) {mm(papers[chosen_on_papers()])} (ALIEN, published: {quoted['ALIEN']:.1f})."
    )


TABLES: dict[str, Callable[[], str]] = {
    "headline": headline,
    "hardware": lambda: f"Hardware: {Table.shipped('test').hardware}.",
    "by-subject": by_subject,
    "seeds": seeds,
    "along-stream": along_stream,
    "latency": latency,
    "between-frames": between_frames,
    "maml-ablation": maml_ablation,
    "alien-ablation": alien_ablation,
    "cmu-papers": cmu_papers,
    "cmu-papers-true": cmu_papers_true,
    **{name: partial(by_horizon, name) for name in ("test", "memory-controls", "baselines")},
}
