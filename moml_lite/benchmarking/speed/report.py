"""Speed results as versioned JSON, one file for each part of the benchmark, and as a Markdown table."""

import json
import platform
from dataclasses import asdict
from pathlib import Path

from moml_lite.atomic import atomic_path
from moml_lite.benchmarking.compare import hardware
from moml_lite.benchmarking.speed.timing import Row

FORMAT, VERSION = "speed", 2
START, END = "<!-- speed table: written by `make speed` -->", "<!-- end of speed table -->"


def write(path: Path, rows: list[Row], rounds: int) -> None:
    machine = f"{hardware()}, Python {platform.python_version()}, {platform.system()}"
    facts = {"format": FORMAT, "version": VERSION, "hardware": machine, "rounds": rounds, "rows": [*map(asdict, rows)]}
    with atomic_path(path, overwrite=True) as temporary:
        temporary.write_text(json.dumps(facts, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def read(path: Path) -> tuple[list[Row], str]:
    """The rows, and the hardware that they were measured on."""
    try:
        facts = json.loads(path.read_text(encoding="utf-8"))
        if facts["format"] == FORMAT and facts["version"] <= VERSION:
            rows = [{key: row[key] for key in row if key != "target"} for row in facts["rows"]]  # version 1 had one
            return [Row(**row) for row in rows], facts["hardware"]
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


def table(paths: list[Path]) -> str:
    results = [read(path) for path in paths if path.exists()]
    lines = ["| work | beside | ours | theirs | ratio (quartiles) |", "|" + " --- |" * 5]
    lines += [line(row) for rows, _ in results for row in rows]
    machines = "; ".join(dict.fromkeys(machine for _, machine in results))
    return "\n".join([*lines, "", f"Measured on: {machines}."])


def with_table(page: str, text: str) -> str:
    """`page` with `text` between its two markers."""
    if START not in page or END not in page:
        raise ValueError(f"The page has no place for the table. Add the lines {START} and {END}.")
    return f"{page.partition(START)[0]}{START}\n\n{text}\n\n{END}{page.partition(END)[2]}"
