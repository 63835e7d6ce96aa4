"""Speed results as versioned JSON, one file for each part of the benchmark, and as Markdown tables."""

import json
import platform
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from moml_lite.atomic import atomic_path
from moml_lite.benchmarking.compare import hardware
from scripts.speed.timing import FPS, FRAME_MS, Row, Stream

FORMAT, VERSION = "speed", 3
START, END = "<!-- speed table: written by `make speed` -->", "<!-- end of speed table -->"
STREAM_COLUMNS = (
    "model", "mean", "99th percentile", f"of a {FPS} Hz frame", "minutes", "time, old / new", "state, new and old",
    "the process grew by",
)  # fmt: skip
ROW_COLUMNS = ("work", "beside", "ours", "theirs", "ratio (quartiles)")


def this_machine() -> str:
    return f"{hardware()}, Python {platform.python_version()}, {platform.system()}"


def write(path: Path, rows: Sequence[Row | Stream], rounds: int) -> None:
    facts = {"format": FORMAT, "version": VERSION, "hardware": this_machine(), "rounds": rounds}
    with atomic_path(path, overwrite=True) as temporary:
        text = json.dumps(facts | {"rows": [*map(asdict, rows)]}, indent=1, allow_nan=False)
        temporary.write_text(f"{text}\n", encoding="utf-8")


def add_stream(path: Path, stream: Stream) -> None:
    """Replace one model's row. The other models' rows stay, if they were measured on this machine."""
    rows, machine = read(path) if path.exists() else ([], "")
    streams = {row.model: row for row in rows if isinstance(row, Stream) and machine == this_machine()}
    write(path, [row for _, row in sorted((streams | {stream.model: stream}).items())], rounds=1)


def read(path: Path) -> tuple[list[Row | Stream], str]:
    """The rows, and the hardware that they were measured on."""
    try:
        facts = json.loads(path.read_text(encoding="utf-8"))
        if facts["format"] == FORMAT and facts["version"] <= VERSION:
            rows = [{key: row[key] for key in row if key != "target"} for row in facts["rows"]]  # version 1 had one
            return [Stream(**row) if "model" in row else Row(**row) for row in rows], facts["hardware"]
    except (ValueError, KeyError, TypeError):
        pass
    raise ValueError(f"{path} is not a speed result of format {VERSION} or earlier. Measure it again, or upgrade.")


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.{1 if value >= 10 else 2}f}"


def line(row: Row) -> str:
    if row.ours is None or row.theirs is None or row.ratio is None:
        return f"| {row.work} | {row.peer} | | | not timed: {row.note.replace('|', '/')} |"
    ratio = f"{figure(row.ratio)}× {'as fast' if row.faster else 'as much'}"
    spread = f" ({figure(row.quartiles[0])} to {figure(row.quartiles[1])})" if row.quartiles else ""
    times = " | ".join(f"{figure(value)} {row.unit}" for value in (row.ours, row.theirs))
    return f"| {row.work} | {row.peer} | {times} | {ratio}{spread} |"


def stream_line(row: Stream) -> str:
    (new_ms, old_ms), (new_mb, old_mb) = row.mean_ms, row.state_mb
    frame = f"{figure(old_ms)} ms | {figure(row.p99_ms)} ms | {row.p99_ms / FRAME_MS:.0%}"
    growth = f"{old_ms / new_ms:.2f} | {new_mb:.2f} and {old_mb:.2f} MB | {row.process_growth_mb:z.1f} MB"
    return f"| `{row.model}` | {frame} | {row.minutes} | {growth} |"


def tables(paths: Sequence[Path]) -> str:
    """The live frames, the comparisons, and the hardware, from those files that exist."""
    results = [read(path) for path in paths if path.exists()]
    rows, blocks = [row for rows, _ in results for row in rows], []
    for columns, lines in (
        (STREAM_COLUMNS, [stream_line(row) for row in rows if isinstance(row, Stream)]),
        (ROW_COLUMNS, [line(row) for row in rows if isinstance(row, Row)]),
    ):
        if lines:
            blocks.append("\n".join([f"| {' | '.join(columns)} |", "|" + " --- |" * len(columns), *lines]))
    machines = "; ".join(dict.fromkeys(machine for _, machine in results))
    return "\n\n".join([*blocks, f"Measured on: {machines}."])


def with_tables(page: str, text: str) -> str:
    """`page` with `text` between its two markers."""
    if START not in page or END not in page:
        raise ValueError(f"The page has no place for the table. Add the lines {START} and {END}.")
    return f"{page.partition(START)[0]}{START}\n\n{text}\n\n{END}{page.partition(END)[2]}"
