"""Tell datasets apart by what they hold. Their names do not: every `Dataset.from_bodies` is "custom"."""

import hashlib

from moml_lite.datasets.base import Dataset


def data_fingerprint(data: Dataset) -> str:
    """A hash of the poses that a model is trained and chosen on."""
    digest = hashlib.sha256()
    for split in ("train", "validation"):
        digest.update(split.encode())
        for take in data.takes(split):
            digest.update(take.motion.positions.round(1).tobytes())
    return digest.hexdigest()[:12]
