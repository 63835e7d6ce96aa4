"""The manual's tables of results in the room, as Markdown."""

from collections.abc import Callable

from moml_lite.benchmarking import Table
from moml_lite.benchmarking.table import gain_text, number_cell
from moml_lite.streaming import Scores
from scripts.result_tables import markdown

FAMILY = ("room", "room-memory")
RIVALS = ("one-euro", "kalman")
MAIN = {  # a study, and a horizon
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
    return f"{table.pooled(label).mpjpe(ms):.1f} ({', '.join(f'{each.mpjpe(ms):.1f}' for each in table.seeds(label))})"


def errors() -> str:
    """With the mean of three seeds, and each."""
    rows = []
    for title, (study, ms) in MAIN.items():
        table = Table.shipped(study)
        others = [number_cell(each.mpjpe(ms)) for each in (hold(table), *map(table.pooled, (*RIVALS, "ltd")))]
        gain = gain_text(table.pooled("room-memory").gain(table.pooled("room"), ms))
        rows.append([title, *others, *(each_seed(table, label, ms) for label in FAMILY), gain])
    pose, before = Table.shipped("room-seeds"), Table.shipped("seeds")
    held, ltd = Table.shipped("test")["zero-velocity"], before.pooled("ltd")
    gain = gain_text(pose.pooled("room-memory").gain(pose.pooled("room"), 400))
    around = [
        f"{held.mpjpe(400):.1f}",
        "",
        "",
        f"{ltd.mpjpe(400):.1f}",
        *(each_seed(pose, name, 400) for name in FAMILY),
    ]
    rows.append(["`cmu-stream`, around the pelvis", *around, gain])
    return markdown(["mm", "hold", "One Euro", "Kalman", "`ltd`", "`room`", "`room-memory`", "memory's gain"], rows)


def faults() -> str:
    """The last column is the closest that any person comes to being better served by holding or a filter."""
    rows = []
    for title, study in FAULTS.items():
        table = Table.shipped(study)
        rivals = [hold(table), *(table[label] for label in RIVALS if label in table.scores)]
        best = {person: min(each.by_group(400)[person] for each in rivals) for person in hold(table).by_group(400)}
        worst = max(mm / best[person] for person, mm in table["room-memory"].by_group(400).items())
        cells = [f"{table[label].mpjpe(400):.1f}" if label in table.scores else "" for label in (*RIVALS, *FAMILY)]
        rows.append([title, f"{hold(table).mpjpe(400):.1f}", *cells, f"{worst:.2f}"])
    return markdown(["faults", "hold", "One Euro", "Kalman", "`room`", "`room-memory`", "worst person"], rows)


def quality() -> str:
    rows = []
    for title, study in (("`cmu-stream`", "room"), ("`ui-prmd`", "room-ui-prmd")):
        for label in FAMILY:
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


ROOM_TABLES: dict[str, Callable[[], str]] = {
    "room": errors,
    "room-faults": faults,
    "room-quality": quality,
}
