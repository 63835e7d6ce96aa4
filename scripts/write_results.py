"""Fill the tables of the README and the manual from data/results: python -m scripts.write_results

A block lies between `<!-- results:NAME -->` and `<!-- /results -->`.
"""

import re
from pathlib import Path

from moml_lite.atomic import atomic_path
from scripts.result_claims import claims
from scripts.result_tables import TABLES
from scripts.room_tables import ROOM_TABLES
from scripts.stream_tables import STREAM_TABLES

ROOT = Path(__file__).resolve().parents[1]
PAGES = (ROOT / "README.md", *(ROOT / "docs" / f"{name}.md" for name in ("results", "room", "stream-forms")))
BLOCKS = TABLES | ROOM_TABLES | STREAM_TABLES | {"claims": claims}
MARKED = re.compile(r"(<!-- results:([\w-]+) -->).*?(<!-- /results -->)", re.DOTALL)


def filled(page: str) -> str:
    return MARKED.sub(lambda match: f"{match[1]}\n\n{BLOCKS[match[2]]()}\n\n{match[3]}", page)


if __name__ == "__main__":
    for path in PAGES:
        text = filled(path.read_text(encoding="utf-8"))
        with atomic_path(path, overwrite=True) as temporary:
            temporary.write_text(text, encoding="utf-8")
