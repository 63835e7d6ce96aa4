"""Figures quoted from the two papers, in data/results/published.csv. None of them was measured here."""

import csv
from statistics import fmean

from moml_lite.benchmarking.table import RESULTS, Table

QUOTED_FOR = {"cmu-papers": "ALIEN Table 3", "chico": "ALIEN Table 1"}


def published(source: str) -> dict[str, dict[str, float]]:
    """{method: {column: mm at 400 ms}} from one table, such as "MoML Table 4". ALIEN's are in its supplement.

    >>> published("ALIEN Table 3")["LTD"]["walking"]
    20.35
    """
    with (RESULTS / "published.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    figures: dict[str, dict[str, float]] = {}
    for row in rows:
        if row["source"] == source:
            figures.setdefault(row["method"], {})[row["column"]] = float(row["mm"])
    if not figures:
        sources = ", ".join(dict.fromkeys(row["source"] for row in rows))
        raise ValueError(f"Nothing is quoted from {source!r}. Choose from: {sources}.")
    return figures


def published_means(table: Table) -> dict[str, float]:
    """Each published method's mean over the actions that `table` scores; empty unless the protocol is the paper's.

    >>> round(published_means(Table.shipped("cmu-papers"))["LTD"], 1)
    47.6
    """
    if table.data not in QUOTED_FOR or table.split != "test" or table.horizons_ms[-1] != 400:
        return {}
    actions = {group for label in table for group in table[label].groups}
    figures = published(QUOTED_FOR[table.data])
    return {method: fmean(mm[action] for action in actions) for method, mm in figures.items() if actions <= mm.keys()}


def beside_published(table: Table) -> str:
    """A line to print under a table, or nothing."""
    means = ", ".join(f"{method} {mm:.1f}" for method, mm in published_means(table).items())
    return means and f"Quoted from {QUOTED_FOR[table.data]} (supplement), for the same actions: {means}."
