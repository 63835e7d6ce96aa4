"""Small made-up datasets, written in the layouts of those that may not be redistributed."""

import pickle

import numpy as np

import moml_lite as ml
from moml_lite.datasets import SPLITS
from moml_lite.datasets.pickles import CHICO_SKELETON, CHICO_SUBJECTS

FIFTEEN = [joint for joint, name in enumerate(ml.BODY.names) if "toe" not in name]


def dump(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(content, protocol=2))


def write_h36m(folder, frames_by_take):
    rng = np.random.default_rng(0)
    for subject in ("S1", "S5", "S6", "S7", "S8", "S9", "S11"):
        (folder / subject).mkdir(parents=True)
        for name, frames in frames_by_take.items():
            rows = rng.normal(0, 0.02, (frames, 99)).cumsum(axis=0)
            np.savetxt(folder / subject / f"{name}.txt", rows, fmt="%.7f", delimiter=",")


def write_3dpw(folder, frames_by_actor):
    """Every split gets the same actors, (frames, 72) in metres, which are returned."""
    rng = np.random.default_rng(0)
    actors = [rng.normal(0, 0.01, (frames, 72)).cumsum(axis=0) for frames in frames_by_actor]
    for split in SPLITS:
        dump(folder / f"sequenceFiles/{split}/{split}_00.pkl", {"jointPositions": actors, "genders": ["m", "f"]})
    return actors


def chico_person(seconds):
    body = ml.generate(seconds, activities="walk")
    joints = [body.skeleton.names.index(name.replace("nose", "head")) for name in CHICO_SKELETON.names]
    return body.world[:, joints][..., [2, 0, 1]]  # Z up


def write_chico(folder, person):
    for subject in CHICO_SUBJECTS:
        dump(folder / f"poses/{subject}/polish.pkl", [[pose.tolist(), [[0.0] * 3] * 9] for pose in person])
        dump(folder / f"poses/{subject}/polish_CRASH.pkl", "never read")


def write_takes(folder, names, joints=range(17), seconds=2, first_seed=0):
    """A different walker in each file, on these joints of BODY."""
    kept = list(joints)
    parents = [kept.index(up) if (up := ml.BODY.parents[joint]) in kept else -1 for joint in kept]
    skeleton = ml.Skeleton([ml.BODY.names[joint] for joint in kept], parents)
    for seed, name in enumerate(names, first_seed):
        world = ml.generate(seconds, seed=seed, fps=50, activities="walk").world
        ml.Motion(world[:, kept], 50, skeleton).save(folder / name)
