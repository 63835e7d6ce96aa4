"""The manual's tables on learning from the whole stream, and on the papers' fair trials, as Markdown."""

from collections.abc import Callable

from moml_lite.benchmarking import Table
from moml_lite.benchmarking.table import gain_text
from moml_lite.streaming import Scores
from scripts.result_tables import markdown, mm

ADAPTING = {
    "room-moml": "MoML along the stream",
    "room-fast": "Fast-MoML along the stream",
    "room-memory": "memory (ours)",
}
FROZEN = {"room": "frozen", "room-enlarged": "frozen, with their extra parameters and steps"}
SCORED = {"`cmu-stream`, around the pelvis": "room-seeds", "`ui-prmd` (Kinect), in the room": "room-ui-prmd"}


def at_400(scores: Scores) -> str:
    return f"{scores.mpjpe(400):.1f}"


def control(table: Table) -> Scores:
    """Whichever of the two frozen models is harder to beat."""
    return min(map(table.pooled, FROZEN), key=lambda scores: scores.mpjpe(400))


def headline() -> str:
    tables, rows = [Table.shipped(study) for study in SCORED.values()], []
    for label, method in (ADAPTING | FROZEN).items():
        row = [f"`{label}`", method]
        for table in tables:
            gain = gain_text(table.pooled(label).gain(control(table), 400)) if label in ADAPTING else ""
            row += [at_400(table.pooled(label)), gain]
        rows.append(row)
    return markdown(["model", "method", *(cell for title in SCORED for cell in (title, "gain"))], rows)


def gains() -> str:
    """Each seed's error; and the gain over the better frozen model, or over a nearer control."""
    pairs = [(label, "") for label in (*FROZEN, "room, mirror-averaged", *ADAPTING)]
    pairs += [(label, f"{label}, not meta-trained") for label in ("room-moml", "room-fast")]
    pairs.append(("room-memory", "room, mirror-averaged"))
    tables, rows = [Table.shipped(study) for study in SCORED.values()], []
    for label, nearer in pairs:
        row = [f"{label} over {nearer.removeprefix(f'{label}, ')}" if nearer else label]
        for table in tables:
            gain = table.pooled(label).gain(table.pooled(nearer) if nearer else control(table), 400)
            seeds = "" if nearer else ", ".join(map(at_400, table.seeds(label)))
            row += [seeds, "" if label in FROZEN else gain_text(gain)]
        rows.append(row)
    return markdown(["mm", *(cell for title in SCORED for cell in (title, "gain"))], rows)


def risks() -> str:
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
            spans = [gain_text(errors(study, label).gain(errors(study, "room"), 400)) for study in studies]
            rows.append([f"`{data}`", f"`{label}`", f"{worst:+z.1f}%", *spans])
    return markdown(["data", "model", "worst person", "first 5 s", "2 s after the person changes"], rows)


def trial() -> str:
    stream, papers = Table.shipped("trial"), Table.shipped("trial-papers")
    original, rows = "ltd, original recipe", []
    for label in dict.fromkeys([*stream, *papers]):
        row = [label]
        for table in (stream, papers):
            if label not in table.scores:
                row += ["", "", ""]
                continue
            over_original = "" if label == original else f"{table[label].gain(table[original], 400)[0]:+z.1f}%"
            row += [mm(table[label]), table.gain_cell(label) if label in table.controls else "", over_original]
        rows.append(row)
    columns = [cell for data in ("`cmu-stream`", "`cmu-papers`") for cell in (data, "over ltd", "over the original")]
    return markdown(["mm", *columns], rows)


def aliens() -> str:
    studies = {"validation": "alien-choice", "test": "alien-uneven", "test, in the room": "alien-tracked"}
    tables = [Table.shipped(study) for study in studies.values()]
    rows = [[label, *(at_400(table[label]) for table in tables)] for label in tables[0]]
    for label, against in tables[0].controls.items():
        rows.append([f"{label} over {against}", *(gain_text(table.gain(label, 400)) for table in tables)])
    return markdown(["mm", *studies], rows)


STREAM_TABLES: dict[str, Callable[[], str]] = {
    "stream-headline": headline,
    "stream-gains": gains,
    "stream-risks": risks,
    "trial": trial,
    "aliens": aliens,
}
