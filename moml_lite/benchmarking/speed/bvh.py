"""From a BVH file to every joint's position in every frame, beside two BVH libraries."""

from importlib import import_module

import numpy as np

from moml_lite.benchmarking.speed.timing import Row, beside_peers
from moml_lite.motion import read_motion, sample_path


def measure(rounds: int) -> list[Row]:
    """The peers leave End Sites out, so the joints with channels are compared, in the file's own unit."""
    path = str(sample_path("01_01"))
    with open(path, encoding="utf-8") as file:
        names = [words[1] for words in map(str.split, file) if words[:1] in (["ROOT"], ["JOINT"])]

    def ours() -> np.ndarray:
        motion = read_motion(path)
        return motion.source.to_file(motion.positions[:, [motion.skeleton.names.index(name) for name in names]])

    def with_pymotion() -> np.ndarray:
        bvh = import_module("pymotion.io.bvh").BVH()
        bvh.load(path)
        rotations, positions, parents, offsets, *_ = bvh.get_data()
        return import_module("pymotion.ops.skeleton").fk(rotations, positions[:, 0], offsets, parents)[0]

    def with_bvhio() -> np.ndarray:
        root = import_module("bvhio").readAsHierarchy(path)
        joints, poses = [joint for joint, *_ in root.layout()], []
        for frame in range(len(root.Keyframes)):
            root.loadPose(frame)
            poses.append([tuple(joint.PositionWorld) for joint in joints])
        return np.array(poses)

    peers = {"upc-pymotion": with_pymotion, "bvhio": with_bvhio}
    return beside_peers(f"BVH to positions, {len(ours()):,} frames", ours, peers, rounds)
