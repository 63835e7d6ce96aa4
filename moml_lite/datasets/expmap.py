"""Exponential-map text files, posed and scored as the published code for CMU and Human3.6M does."""

from collections import Counter
from pathlib import Path

import numpy as np

from moml_lite.datasets.files import read_table
from moml_lite.motion import Skeleton
from moml_lite.motion.io.files import open_lines, reading
from moml_lite.motion.kinematics import Transform, forward_kinematics
from moml_lite.motion.limits import check_size, check_values

SEPARATORS = str.maketrans(",;", "  ")


def rodrigues(vectors: np.ndarray) -> np.ndarray:
    """(..., 3) axis times angle -> (..., 3, 3): R = I + sin(a) / a K + (1 - cos(a)) / a² K², where K v = vector × v."""
    angle = np.linalg.norm(vectors, axis=-1)[..., None, None]
    cross = np.cross(np.eye(3), vectors[..., None, :])
    return np.eye(3) + np.sinc(angle / np.pi) * cross + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * cross @ cross


class ExpmapRig:
    """A skeleton table of data/datasets.

    Its `scored_as` column holds the node itself if it is predicted; another node if it lies on that one and copies
    its prediction; nothing if it is copied from the truth. The published error is the mean over all nodes, so each
    predicted joint weighs (1 + its copies) / nodes.
    """

    def __init__(self, table: str, scale: float = 1.0) -> None:
        rows = read_table(table)
        self.parents = [int(row["parent"]) for row in rows]
        self.offsets = scale * np.array([[float(row[axis]) for axis in "xyz"] for row in rows])
        scored_as = {node: int(row["scored_as"]) for node, row in enumerate(rows) if row["scored_as"]}
        counts = Counter(scored_as.values())
        self.predicted = sorted(counts)
        self.joint_weights = np.array([counts[node] for node in self.predicted]) / len(rows)
        above = [scored_as.get(self.parents[node]) for node in self.predicted]
        self.skeleton = Skeleton(
            [rows[node]["name"] for node in self.predicted],
            [-1 if node is None else self.predicted.index(node) for node in above],
        )

    def read(self, path: Path, skip: int = 0) -> np.ndarray:
        """Every second row after the first `skip` -> the predicted joints, (frames, joints, 3)."""
        columns = 3 + 3 * len(self.parents)
        with reading(path) as path, open_lines(path) as lines:
            rows = []
            for number, line in lines:
                words = line.translate(SEPARATORS).split()
                if not words:
                    continue
                if len(words) != columns:
                    raise ValueError(f"line {number} has {len(words)} values, not {columns}. Copy the file again.")
                try:
                    rows.append(np.array(words, dtype=float))
                except ValueError:
                    raise ValueError(f"line {number} has a value that is no number. Copy the file again.") from None
                check_size(len(rows), len(self.parents))
            if len(rows) <= skip:
                raise ValueError("it holds no frames. Copy the file again.")
            check_values(values := np.array(rows))
        return self.pose(values[skip::2])[:, self.predicted]

    def pose(self, rows: np.ndarray) -> np.ndarray:
        """(frames, 3 + 3 nodes) -> (frames, nodes, 3). The root's position and rotation are left out.

        With row vectors, G[i] = R[i] @ G[parent] and p[i] = offset[i] @ G[parent] + p[parent].
        """
        parents = [parent if parent > 0 else -1 for parent in self.parents]

        def transform(node: int, vectors: np.ndarray) -> Transform:
            return rodrigues(vectors[:, node]).swapaxes(1, 2), self.offsets[node]  # transposed, for column vectors

        return forward_kinematics(parents, rows[:, 3:].reshape(len(rows), -1, 3), transform)
