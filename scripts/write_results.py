"""Fill the tables of the README and the manual from data/results: python -m scripts.write_results

A block lies between `<!-- results:NAME -->` and `<!-- /results -->`. `BLOCKS`, at the end, names the function that
writes each.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from moml_lite.atomic import atomic_path
from moml_lite.benchmarking import Table
from moml_lite.benchmarking.published import published, published_means
from moml_lite.benchmarking.studies import SYSTEMS
from moml_lite.benchmarking.table import Gain, mean_cell, number_cell
from moml_lite.benchmarking.training_notes import training
from moml_lite.streaming import Scores

ROOT = Path(__file__).resolve().parents[1]
PAGES = (ROOT / "README.md", *(ROOT / "docs" / f"{name}.md" for name in ("results", "room", "stream-forms")))
MARKED = re.compile(r"(<!-- results:([\w-]+) -->).*?(<!-- /results -->)", re.DOTALL)


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def mm(scores: Scores, ms: float = 400) -> str:
    return number_cell(scores.mpjpe(ms))


def parameters(table: Table, label: str) -> str:
    return f"{table.models[label]['parameters']:,}"


# Each claim of the two papers, beside the one comparison that tests it. Its verdict follows from the stored result by
# fixed rules, unless the experiment has a `doubt`.

NEGLIGIBLE = 2.0  # per cent: short runs differ by as much
WEAK_RIVAL, NARROWER = "ab"  # the doubts, which docs/results.md explains under these letters


@cache
def as_the_papers_measure(study: str) -> Table:
    """A stored study, with its errors around the pelvis."""
    table = Table.shipped(study)
    return table.around_pelvis() if table.labs else table


class Comparison(NamedTuple):
    """A row of a stored study, against its own control or another."""

    study: str
    row: str
    against: str | None = None

    def table(self) -> Table:
        return as_the_papers_measure(self.study)

    def gain(self) -> Gain:
        """With its interval over people, which every claim's study must have enough of."""
        table = self.table()
        return table.gain_between(*table.pair(self.row, self.against))

    def cells(self) -> list[str]:
        """The control, the gain, and the study with its number of seeds."""
        table = self.table()
        control = self.against or table.control_of(self.row)
        seeds = min(len(table.seeds(label)) for label in (self.row, control))
        return [control, table.gain_cell(self.row, control), f"`{self.study}`, {seeds} seed{'s' * (seeds > 1)}"]


class Claim(NamedTuple):
    text: str
    source: str  # where the paper makes it
    found: Comparison
    quoted: tuple[str, ...] = ()  # the paper's method and control in that table, and its column unless all count
    doubt: str = ""  # why this experiment cannot decide it
    beyond: Comparison | None = None  # the claim is that the change adds nothing to this gain


def quoted_gain(source: str, method: str, control: str, *columns: str) -> float:
    """A paper's own gain at 400 ms, in per cent, on the mean of these columns or of all."""
    figures = published(source)
    ours, theirs = (sum(figures[name][column] for column in columns or figures[name]) for name in (method, control))
    return 100 * (1 - ours / theirs)


def verdict(gain: Gain, quoted: float | None) -> str:
    """For a claim that something lowers the error."""
    mean, low, high = gain
    if abs(mean) < NEGLIGIBLE or low <= 0 <= high:
        return "no clear gain"
    if mean < 0:
        return "reversed"
    return "held, but smaller" if quoted and mean < quoted / 2 else "held"


def verdict_on_no_gain(gain: Gain, premise: Gain) -> str:
    """For a claim that something brings nothing beyond what `premise` measures.

    Finding no difference shows that only if it is negligible at best, in an experiment where `premise` does gain.
    """
    if verdict(gain, None) == "held":
        return "did not hold"
    return "held" if gain[2] < NEGLIGIBLE and verdict(premise, None) == "held" else "inconclusive"


def claim_row(paper: str, claim: Claim) -> list[str]:
    quoted = quoted_gain(f"{paper} {claim.source}", *claim.quoted) if claim.quoted else None
    if claim.doubt:
        outcome = f"inconclusive ({claim.doubt})"
    elif claim.beyond:
        outcome = verdict_on_no_gain(claim.found.gain(), claim.beyond.gain())
    else:
        outcome = verdict(claim.found.gain(), quoted)
    theirs = claim.source if quoted is None else f"{quoted:+z.1f}%, {claim.source}"
    return [claim.text, theirs, *claim.found.cells(), outcome]


ON_BACKBONES = {"ltd": "moml-large", "mixer": "moml-large-mixer", "spgsn": "moml-large-spgsn"}


def adapters_improve(backbone: str, source: str, *column: str) -> list[Claim]:
    name, claims = SYSTEMS[backbone], []
    for adapter in ("FC", "GC"):
        found = Comparison(ON_BACKBONES[backbone], f"{backbone}-{adapter.lower()}")
        quoted = (f"{name}-{adapter}", name, *column)
        claims.append(Claim(f"Adapting {adapter} adapters improves {name}", source, found, quoted))
    return claims


def in_table_2(text: str, row: str, control: str) -> Claim:
    return Claim(text, "Table 2", Comparison("alien-large-design", row, control), (row, control), NARROWER)


ON_LTD, LATE, PROMPT = ON_BACKBONES["ltd"], "alien-large-late", "alien, trained with no latency"
MOML = Comparison(ON_LTD, "ltd-fc")
CLAIMS = {
    "MoML": [
        *adapters_improve("ltd", "Table 3", "CMU"),
        *adapters_improve("mixer", "Table 1"),
        *adapters_improve("spgsn", "Table 3", "CMU"),
        Claim("Fast-MoML improves LTD", "Fig. 5", Comparison(ON_LTD, "eq. 7 on coordinates")),
        Claim("FC's gain lasts along a take", "Fig. 6", Comparison("moml-large-along", "ltd-fc, from 10 s")),
        Claim("MAML improves LTD", "Table 4", Comparison(ON_LTD, "ltd + MAML"), ("baseline+MAML", "baseline", "LTD")),
        Claim("MAML is no better than MoML", "Table 4", Comparison(ON_LTD, "ltd-fc + MAML"), beyond=MOML),
    ],
    "ALIEN": [
        Claim("It beats LTD under latency", "Table 1", Comparison(LATE, "alien"), ("ALIEN", "LTD")),
        Claim("It beats SeS-GCN under latency", "Table 1", Comparison(LATE, "alien", "ses-gcn"), ("ALIEN", "SeS-GCN")),
        Claim("It beats NeRMo under latency", "Fig. 3", Comparison(LATE, "alien", "nermo"), doubt=WEAK_RIVAL),
        Claim("It beats LTD with no latency", "Table 3", Comparison("alien-large", PROMPT), ("ALIEN", "LTD")),
        Claim("It beats interpolation (at 380 ms)", "Fig. 2", Comparison("alien-large-between", "alien")),
        in_table_2("Fourier features are crucial", "full", "no Fourier features"),
        in_table_2("Five layers beat one", "full", "depth 1"),
        in_table_2("Five layers beat three", "full", "depth 3"),
        in_table_2("Seven layers add nothing", "depth 7", "full"),
        in_table_2("Twice the width adds nothing", "twice the width", "full"),
    ],
}
RELATED = {
    "A frozen LTD that reads 20 frames, as many as MoML does": [Comparison(ON_LTD, "ltd, 20 frames")],
    **{
        f"Eq. {number} as printed, with W on the left": [
            Comparison(ON_LTD, f"{name}-left", control) for control in (None, name)
        ]
        for number, name in ((1, "ltd-fc"), (2, "ltd-gc"))
    },
    "Eq. 7 as printed, where each joint is a node": [Comparison(ON_LTD, "ltd-fast, eq. 7 as printed")],
    "Our Fast-MoML, which shrinks towards the trained head": [Comparison(ON_LTD, "ltd-fast")],
    "ALIEN, against an LTD with about as much time to train": [
        Comparison(LATE, "alien", "ltd-sliced, three times the steps"),
        Comparison("alien-large", PROMPT, "ltd, three times the steps"),
    ],
    "ALIEN with no latency, when both train for longer": [
        Comparison(s, "alien") for s in ("systems", "systems-papers")
    ],
    "ALIEN with its output multiplied by time": [Comparison("alien-large-design", "multiplied by time")],
}


def claims() -> str:
    header = ["in the paper", "our control", "our gain", "study", "verdict"]
    return "\n\n".join(
        markdown([f"{paper}'s claim", *header], [claim_row(paper, claim) for claim in own])
        for paper, own in CLAIMS.items()
    )


def related() -> str:
    """One line for each model, and each study is named once, after its gains."""
    lines = []
    for title, comparisons in RELATED.items():
        studies: dict[str, list[str]] = {}
        for control, gain, study in map(Comparison.cells, comparisons):
            studies.setdefault(study, []).append(f'{gain} over "{control}"')
        parts = [f"{' and '.join(gains)} ({study})" for study, gains in studies.items()]
        lines.append(f"- {title}: {'; '.join(parts)}.")
    return "\n".join(lines)


# The other blocks of docs/results.md.


def adapters() -> str:
    """Where MoML's gain over a plain backbone comes from."""
    rows = []
    for (backbone, study), adapter in product(ON_BACKBONES.items(), ("fc", "gc")):
        table, name = as_the_papers_measure(study), f"{backbone}-{adapter}"
        error = mean_cell([each.share(400) for each in table.seeds(name)], 3)
        pairs = (name, backbone), (table.control_of(name), backbone), (name, f"{name}, switched off")
        rows.append([f"`{name}`", error, *(table.gain_cell(*pair) for pair in pairs)])
    gains = ["MoML, over the backbone", "the adapters alone, over the backbone", "MoML, over itself switched off"]
    return markdown(["model", "error", *gains], rows)


def suspects() -> str:
    table = Table.shipped("moml-suspects")
    gains = {label: [table.gain_cell(label), control] for label, control in table.controls.items()}
    rows = [[label, mm(table[label]), *gains.get(label, ["", ""])] for label in table]
    return markdown(["model", "mm at 400 ms", "gain", "against"], rows)


def paper_size() -> str:
    table = Table.shipped("paper-size")
    return (
        f"LTD scores {mm(table['ltd'])} mm, and its published figure is {published_means(table)['LTD']:.1f}. With GC"
        f" adapters it scores {mm(table['ltd-gc'])}, and its control {mm(table[table.controls['ltd-gc']])}: a gain of"
        f" {table.gain_cell('ltd-gc')}. Hardware: {table.hardware}."
    )


def every_system() -> str:
    stream, papers, rows = Table.shipped("systems"), Table.shipped("systems-papers"), []
    quoted, simple = published_means(papers), Table.shipped("baselines")
    for recipe, name in SYSTEMS.items():
        errors = [mm(table[label]) for table in (stream, papers) for label in (recipe, f"{recipe}-memory")]
        theirs = f"{quoted[name]:.1f}" if name in quoted else ""
        rows.append([f"`{recipe}`", parameters(stream, recipe), *errors, theirs])
    header = ["mm at 400 ms", "parameters", "`cmu-stream`", "with memory", "`cmu-papers`", "with memory", "published"]
    return (
        f"{markdown(header, rows)}\n\nOn `cmu-stream`, holding still scores {mm(stream['zero-velocity'])}. `linear`,"
        f" one matrix, scores {mm(simple['linear'])} after {sum(simple.steps('linear')):,} steps (`baselines`)."
    )


def nermo() -> str:
    table = Table.shipped("nermo")
    return (
        f"On `cmu-papers`, after {sum(table.steps('nermo')):,} steps each, `nermo` scores {mm(table['nermo'])} mm and"
        f" `linear` {mm(table['linear'])}. NeRMo's published figure is {published_means(table)['NeRMo']:.1f}."
    )


# The tables of docs/room.md.

ROOM_FAMILY = ("room", "room-memory")
LARGE_FAMILY = FROZEN_LARGE, DEFAULT = "room-large", "room-large-memory"
FILTERS = ("one-euro", "kalman")
ROOM_ROWS = {  # a study, and a horizon
    "`cmu-stream`": ("room", 400),
    "with 10 mm of noise": ("room-noise-10", 400),
    "`ui-prmd` (Kinect)": ("room-ui-prmd", 400),
    "`cmu-stream`, at 1 s": ("room", 1000),
}
FAULTS = {
    "none": "room",
    "10 mm of noise": "room-noise-10",
    "20 mm": "room-noise-20",
    "30 mm": "room-noise-30",
    "5% of joints lost": "room-lost",
    "frames 17 to 67 ms apart": "room-uneven",
    "a still person, 2 mm": "room-still-2",
    "a still person, 10 mm": "room-still-10",
    "`ui-prmd`, none": "room-ui-prmd",
    "`ui-prmd`, 30 mm": "room-ui-prmd-noise-30",
}


def hold(table: Table) -> Scores:
    return table["room"].beside["hold"]


def each_seed(table: Table, label: str, ms: float) -> str:
    return f"{mm(table.pooled(label), ms)} ({', '.join(mm(each, ms) for each in table.seeds(label))})"


def room_errors() -> str:
    """The room models with the mean of three seeds, and each. The gain is the default's."""
    rows = []
    for title, (study, ms) in ROOM_ROWS.items():
        table = Table.shipped(study)
        others = [mm(each, ms) for each in (hold(table), *map(table.pooled, (*FILTERS, "ltd")))]
        family = [each_seed(table, label, ms) for label in (*ROOM_FAMILY, *LARGE_FAMILY)]
        rows.append([title, *others, *family, table.gain_cell(DEFAULT, ms=ms)])
    pose, before = Table.shipped("room-seeds"), Table.shipped("seeds")
    held, ltd = Table.shipped("test")["zero-velocity"], before.pooled("ltd")
    lab = Table.shipped("five-labs").around_pelvis().of_lab("cmu-stream")
    large = [*(each_seed(lab, label, 400) for label in LARGE_FAMILY), lab.gain_cell(DEFAULT, ms=400)]
    around = [mm(held), "", "", mm(ltd), *(each_seed(pose, name, 400) for name in ROOM_FAMILY)]
    rows.append(["`cmu-stream`, around the pelvis", *around, *large])
    models = [f"`{label}`" for label in ("ltd", *ROOM_FAMILY, *LARGE_FAMILY)]
    return markdown(["mm", "hold", "One Euro", "Kalman", *models, "its memory's gain"], rows)


def room_faults() -> str:
    """The last column is the closest that any person comes to being better served by holding or a filter."""
    rows = []
    for title, study in FAULTS.items():
        table = Table.shipped(study)
        rivals = [hold(table), *(table[label] for label in FILTERS if label in table.scores)]
        best = {person: min(each.by_group(400)[person] for each in rivals) for person in hold(table).by_group(400)}
        worst = max(error / best[person] for person, error in table[DEFAULT].by_group(400).items())
        cells = [mm(table[label]) if label in table.scores else "" for label in (*FILTERS, *ROOM_FAMILY, *LARGE_FAMILY)]
        rows.append([title, mm(hold(table)), *cells, f"{worst:.2f}"])
    models = [f"`{label}`" for label in (*ROOM_FAMILY, *LARGE_FAMILY)]
    return markdown(["faults", "hold", "One Euro", "Kalman", *models, "worst person"], rows)


def room_quality() -> str:
    rows = []
    for title, study in (("`cmu-stream`", "room"), ("`ui-prmd`", "room-ui-prmd")):
        for label in (*ROOM_FAMILY, *LARGE_FAMILY):
            at = {name: each.mpjpe(400) for name, each in Table.shipped(study).pooled(label).beside.items()}
            radius = f"{at['radius']:.0f} ({at['fixed radius']:.0f})"
            beside_truth = [
                f"{at[name]:.{digits}f} ({at[f'true {name}']:.{digits}f})"
                for name, digits in (("sliding", 0), ("bones", 1))
            ]
            rows.append([title, f"`{label}`", f"{at['coverage']:.1f}%", radius, *beside_truth])
    return markdown(
        ["data", "model", "covered", "radius (fixed), mm", "sliding (truth), mm/s", "bones (truth), mm"], rows
    )


# The tables of docs/stream-forms.md.

ADAPTING = ("room-moml", "room-fast", "room-memory")
FROZEN = ("room", "room-enlarged")
SCORED = {"`cmu-stream`, around the pelvis": "room-seeds", "`ui-prmd` (Kinect), in the room": "room-ui-prmd"}


def better_frozen(table: Table) -> str:
    """Whichever of the two frozen models is harder to beat."""
    return min(FROZEN, key=lambda label: table.pooled(label).mpjpe(400))


def stream_gains() -> str:
    """Each seed's error; and the gain over the better frozen model, or over a nearer control."""
    pairs = [(label, "") for label in (*FROZEN, "room, mirror-averaged", *ADAPTING)]
    pairs += [(label, f"{label}, not meta-trained") for label in ("room-moml", "room-fast")]
    pairs.append(("room-memory", "room, mirror-averaged"))
    tables, rows = [Table.shipped(study) for study in SCORED.values()], []
    for label, nearer in pairs:
        row = [f"{label} over {nearer.removeprefix(f'{label}, ')}" if nearer else label]
        for table in tables:
            gain = table.gain_cell(label, nearer or better_frozen(table), 400)
            seeds = "" if nearer else ", ".join(map(mm, table.seeds(label)))
            row += [seeds, "" if label in FROZEN else gain]
        rows.append(row)
    return markdown(["mm", *(cell for title in SCORED for cell in (title, "gain"))], rows)


def stream_risks() -> str:
    """Gains over `room`, in per cent. cmu-stream's are around the pelvis, and ui-prmd's in the room."""

    def errors(study: str, label: str) -> Scores:
        table = Table.shipped(study)
        scores = table.pooled(next(row for row in table if row.partition(", from")[0] == label))
        return scores.beside["room"] if "ui-prmd" in study and "room" in scores.beside else scores

    rows = []
    for data, whole, ending in (("cmu-stream", "room-seeds", ""), ("ui-prmd", "room-ui-prmd", "-ui-prmd")):
        for label in ADAPTING:
            ours, frozen = (errors(whole, name).by_group(400) for name in (label, "room"))
            worst = min(100 * (1 - ours[person] / frozen[person]) for person in ours)
            studies = (f"room-start{ending}", f"room-change{ending}")
            spans = [Table.shipped(each).gain_text(errors(each, label), errors(each, "room"), 400) for each in studies]
            rows.append([f"`{data}`", f"`{label}`", f"{worst:+z.1f}%", *spans])
    return markdown(["data", "model", "worst person", "first 5 s", "2 s after the person changes"], rows)


META_TRAINED = {
    "MoML's stream form": Comparison("forms-large", "room-large-moml"),
    "Fast-MoML's stream form": Comparison("forms-large", "room-large-fast"),
    "memory": Comparison("five-labs", DEFAULT),
}


def meta_training() -> str:
    """Each way of learning from the stream around `room-large`, against its own inner loop before meta-training."""
    rows = []
    for title, found in META_TRAINED.items():
        room, before = Table.shipped(found.study), f"{found.row}, not meta-trained"
        shares = [number_cell(room.pooled(label).share(400), 3) for label in (before, found.row)]
        _, around_pelvis, study = found._replace(against=before).cells()
        rows.append([title, *shares, room.gain_cell(found.row, before), around_pelvis, study])
    header = ["`room-large` with", "not meta-trained", "meta-trained", "gain", "gain around the pelvis", "study"]
    return markdown(header, rows)


def fine_tuned() -> str:
    tables = {"in the room": Table.shipped("room-tuned"), "around the pelvis": Table.shipped("room-tuned-pelvis")}
    rows, controls = [], tables["in the room"].controls
    for label in tables["in the room"]:
        gains = [table.gain_cell(label, ms=400) if label in controls else "" for table in tables.values()]
        cells = [cell for table, gain in zip(tables.values(), gains, strict=True) for cell in (mm(table[label]), gain)]
        rows.append([label, *cells, controls.get(label, "")])
    return markdown(["mm", *(cell for title in tables for cell in (title, "gain")), "against"], rows)


# The study `five-labs`: the README's table, and those of docs/results.md.

IN_FIVE_LABS = {
    "zero-velocity": "holding still",
    "kalman": "Kalman filter",
    "room": "`room`: frozen, small",
    "room-memory": "`room-memory`: the same, with memory",
    "room-ltd": "LTD: frozen, trained as `room-large` is",
    "room-pgbig": "PGBIG: frozen, trained as `room-large` is",
    "room-large": "`room-large`: frozen",
    "room-large with StreamMoML, not meta-trained": "with MoML's stream form, not meta-trained",
    "room-large with StreamFastMoML, not meta-trained": "with Fast-MoML's stream form, not meta-trained",
    "room-large-memory, not meta-trained": "with memory, not meta-trained",
    "room-large-memory": "**`room-large-memory`**, the default",
}


def labs_headline(table: Table) -> str:
    pelvis, rows = table.around_pelvis(), []
    for label in table.first_seeds():
        gain = "" if label == FROZEN_LARGE else table.gain_cell(label, FROZEN_LARGE)
        shares = [number_cell(table.pooled(label).share(ms), 2) for ms in table.horizons_ms]
        rows.append([IN_FIVE_LABS[label], *shares, number_cell(pelvis.pooled(label).share(400), 2), gain])
    horizons = [f"{ms:,.0f} ms" for ms in table.horizons_ms]
    gain = f"gain over `{FROZEN_LARGE}` at 400 ms (95% interval)"
    return markdown(["error, as a share of holding still", *horizons, "400 ms, around the pelvis", gain], rows)


def labs_method(table: Table) -> str:
    """Who was scored, and how far the seeds agree."""
    several = {label: seeds for label in table.first_seeds() if len(seeds := table.seeds(label)) > 1}
    listed = [f"`{label}` {', '.join(f'{each.share(400):.3f}' for each in seeds)}" for label, seeds in several.items()]
    seeds_note = (
        f"Cells with ± are the mean and standard deviation over seeds. In the room at 400 ms, each seed scores: "
        f"{'; '.join(listed)}. A row that is built around one seed of its control is compared with that seed."
    )
    return (
        f"The study `five-labs` scores {len(set(table[DEFAULT].groups))} test people from {len(table.labs)} labs. "
        f"{seeds_note if several else 'Every row has one seed.'}"
    )


def labs_shares(table: Table) -> str:
    """In the room, and then around the pelvis."""
    parts = []
    for title, each in {"in the room": table, "around the pelvis": table.around_pelvis()}.items():
        header, *rows = each.cells()
        parts.append(markdown([title, *header[1:]], rows))
    return "\n\n".join(parts)


def lab_by_lab(table: Table) -> str:
    """Each cell has the three horizons."""
    parts = []
    for title, each in {"in the room": table, "around the pelvis": table.around_pelvis()}.items():
        people = [f"`{lab}` ({len(set(scores.groups))})" for lab, scores in each[DEFAULT].each_lab().items()]
        rows = [
            [
                label,
                *(" / ".join(mm(lab, ms) for ms in each.horizons_ms) for lab in each.pooled(label).each_lab().values()),
            ]
            for label in each.first_seeds()
        ]
        parts.append(markdown([f"mm, {title}", *people], rows))
    return "\n\n".join(parts)


def labs_default(table: Table) -> str:
    """The default at 400 ms, in the room, over all its seeds."""
    default, rows = table.pooled(DEFAULT), []
    earlier, frozen = table.pooled("room-memory"), table.pooled(FROZEN_LARGE)
    parts = {f"`{lab}`": [each.of_lab(lab) for each in (default, earlier, frozen)] for lab in table.labs}
    for title, (ours, before, own_frozen) in (parts | {"all": [default, earlier, frozen]}).items():
        worst = min(ours.gain_by_group(own_frozen, 400).values())
        covered = np.mean([lab.beside["coverage"].mpjpe(400) for lab in ours.each_lab().values()])
        rows.append([title, f"{ours.share(400) / before.share(400):.3f}", f"{worst:+z.1f}%", f"{covered:.1f}%"])
    header = ["lab", "error over `room-memory`'s", f"worst person's gain over `{FROZEN_LARGE}`", "90% margins cover"]
    seeds = zip(table.seeds(DEFAULT), table.seeds(FROZEN_LARGE), strict=True)
    worst = min(min(ours.gain_by_group(own_frozen, 400).values()) for ours, own_frozen in seeds)
    return (
        f"{markdown(header, rows)}\n\nOver `room-memory`, its gain is {table.gain_text(default, earlier)}. "
        f"The table has the mean of the seeds. The worst person's gain with any single seed is {worst:+z.1f}%."
    )


def labs_training(table: Table) -> str:
    rows = [
        [label, parameters(table, label), training(table.models[label]), str(len(table.seeds(label)))]
        for label in table.first_seeds()
        if table.models[label]["parameters"]
    ]
    return markdown(["model", "parameters", "steps × clips", "seeds"], rows)


BLOCKS: dict[str, Callable[[], str]] = {
    "headline": lambda: labs_headline(Table.shipped("five-labs")),
    "labs-method": lambda: labs_method(Table.shipped("five-labs")),
    "labs-shares": lambda: labs_shares(Table.shipped("five-labs")),
    "lab-by-lab": lambda: lab_by_lab(Table.shipped("five-labs")),
    "labs-default": lambda: labs_default(Table.shipped("five-labs")),
    "labs-training": lambda: labs_training(Table.shipped("five-labs")),
    "hardware": lambda: f"Hardware: {Table.shipped('test').hardware}.",
    "claims": claims,
    "related": related,
    "adapters": adapters,
    "paper-size": paper_size,
    "suspects": suspects,
    "every-system": every_system,
    "nermo": nermo,
    "room": room_errors,
    "room-faults": room_faults,
    "room-quality": room_quality,
    "stream-gains": stream_gains,
    "stream-risks": stream_risks,
    "meta-training": meta_training,
    "fine-tuned": fine_tuned,
}


def filled(page: str) -> str:
    return MARKED.sub(lambda match: f"{match[1]}\n\n{BLOCKS[match[2]]()}\n\n{match[3]}", page)


if __name__ == "__main__":
    for path in PAGES:
        text = filled(path.read_text(encoding="utf-8"))
        with atomic_path(path, overwrite=True) as temporary:
            temporary.write_text(text, encoding="utf-8")
