"""Poses (frames, 17, 3) in mm with Y up, at 30 Hz, written as trackers and capture software write them."""

import struct

import numpy as np

from moml_lite.motion import BODY, KEYPOINT_SETS

TRC = ["Hip", *(side + part for side in "LR" for part in ("Hip", "Knee", "Ankle", "BigToe")), "Neck", "Head"]
TRC += [side + part for side in "LR" for part in ("Shoulder", "Elbow", "Wrist")]
BONES = ["Hip", *(side + part for side in "LR" for part in ("Thigh", "Shin", "Foot", "Toe")), "Neck", "Head"]
BONES += [side + part for side in "LR" for part in ("UArm", "FArm", "Hand")]
_STAND_INS = {"foot": "toe", "foot_index": "toe", "heel": "ankle"}
_STAND_INS |= dict.fromkeys(("hand", "hand_tip", "thumb", "pinky", "index"), "wrist")
_CENTRES = {"spine_base": 0, "hip_center": 0, "spine_mid": 0, "spine": 0, "spine_shoulder": 9, "shoulder_center": 9}


def as_keypoints(poses, name):
    """The poses on a keypoint set. A joint that the body lacks is put on its nearest."""

    def nearest(joint):
        side, _, part = joint.partition("_")
        own = f"{side}_{_STAND_INS.get(part, part)}".rstrip("_")
        return BODY.names.index(own) if own in BODY.names else _CENTRES.get(joint, 10)

    return poses[:, [nearest(joint) for joint in KEYPOINT_SETS[name].names]]


def write_rows(path, rows, delimiter=","):
    def text(cell):
        return cell if isinstance(cell, str) else "" if cell != cell else f"{cell:.14g}"

    path.write_text("".join(delimiter.join(map(text, row)) + "\n" for row in rows))
    return path


def table(path, poses, extra=None, heading="{joint}_{word}", word="confidence", names=BODY.names, **leading):
    """`extra` (frames, joints) is a fourth column for each joint; `leading` are whole columns, by their headings."""
    leading = leading or {"time": np.arange(len(poses)) / 30}
    header = [*leading]
    for name in names:
        header += [f"{name}_{axis}" for axis in "xyz"] + [heading.format(joint=name, word=word)] * (extra is not None)
    rows = [
        [column[row] for column in leading.values()]
        + [cell for joint, xyz in enumerate(pose) for cell in [*xyz, *([] if extra is None else [extra[row][joint]])]]
        for row, pose in enumerate(poses / 1000)
    ]
    return write_rows(path, [header, *rows])


def trc(path, poses, names=TRC, frames=None):
    frames = np.arange(len(poses)) if frames is None else frames
    header = [
        ["PathFileType", 4, "(X/Y/Z)", path.name],
        ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"],
        [30, 60, len(poses), len(names), "mm"],
        ["Frame#", "Time", *(cell for name in names for cell in (name, "", ""))],
        ["", "", *(f"{axis}{point + 1}" for point in range(len(names)) for axis in "XYZ")],
        [],
    ]
    rows = [[frame + 1, round(frame / 30, 3), *pose.ravel()] for frame, pose in zip(frames, poses, strict=True)]
    return write_rows(path, header + rows, "\t")


def motive(path, *people, separator=":", space="Global"):
    """Each person has collarbones, which Motive calls shoulders, and a marker. A rigid body is tracked too."""
    things = [("Rigid Body", "Head", people[0][:, 16] + 90)]
    for actor, poses in zip(("Ann Lee", "Ben"), people, strict=False):
        collars = {"LShoulder": poses[:, 9] + [30, 0, 0], "RShoulder": poses[:, 9] - [30, 0, 0]}
        bones = collars | dict(zip(BONES, poses.swapaxes(0, 1), strict=True))
        things += [("Bone", actor + separator + name, places) for name, places in bones.items()]
        things += [("Bone Marker", f"{actor}{separator}LKnee", poses[:, 2] + 50)]
    count = len(people[0])
    columns = [["", "", "", "", "Frame", *range(count)], ["Type", "Name", "ID", "", "Time", *np.arange(count) / 30]]
    for number, (kind, name, places) in enumerate(things):
        turns = "" if "Marker" in kind else "XYZW"
        columns += [[kind, name, number, "Rotation", axis, *[0.5] * count] for axis in turns]
        columns += [[kind, name, number, "Position", axis, *places[:, at] / 10] for at, axis in enumerate("XYZ")]
    title = ["Format Version", 1.23, "Take Notes", "", "Capture Frame Rate", 120, "Export Frame Rate", 30]
    title += ["Length Units", "Centimeters", "Coordinate Space", space]
    return write_rows(path, [title, [], *zip(*columns, strict=True)])


def kinect_log(path, poses, leading=None, states=2, keypoints="kinect", delimiter=","):
    """`leading` are whole columns; by default one of ticks of 100 ns."""
    leading = [8e10 + np.round(np.arange(len(poses)) / 30, 3) * 1e7] if leading is None else leading
    values = np.insert(as_keypoints(poses, keypoints) / 1000, 3, states, axis=2).reshape(len(poses), -1)
    return write_rows(path, [[], [], *([*row, ""] for row in np.column_stack([*leading, values]))], delimiter)


def landmark_log(path, poses, visibility=0.9):
    """A frame in which nobody is seen has only its number and time."""
    values = np.insert(as_keypoints(poses, "mediapipe") / 1000, 3, visibility, axis=2)
    values = np.insert(values, 0, np.arange(33), axis=2).reshape(len(poses), -1)
    rows = [[frame, frame / 30, *([] if np.isnan(row).any() else row)] for frame, row in enumerate(values)]
    return write_rows(path, [["frame", "time", "landmark", "x", "y", "z", "visibility"], *rows])


def ntu(path, *people, states=2):
    """A person whose pose is NaN is not in that frame."""
    bodies = [np.insert(as_keypoints(poses, "kinect") / 1000, 3, states, axis=2) for poses in people]
    rows = [[len(people[0])]]
    for frame in zip(*bodies, strict=True):
        present = {f"7205759403793110{who}": body for who, body in enumerate(frame) if np.isfinite(body).all()}
        rows += [[len(present)]]
        for name, body in present.items():
            rows += [[name, 0, 1, 1, 1, 1, 0, 0.02, 0.05, 2], [25]]
            rows += [[*joint[:3], 277.4, 191.8, 1036.2, 519.2, -0.2, 0.05, 0.97, -0.12, joint[3]] for joint in body]
    return write_rows(path, rows, " ")


def c3d(path, poses, names=TRC, first=1, **parameters):
    """Z is up. A lost point keeps a position, and has a residual of -1. Parameters are named like POINT_RATE."""
    points = np.zeros((*poses.shape[:2], 4), "<f4")
    points[..., :3] = np.nan_to_num(poses[..., [0, 2, 1]] * [1, -1, 1], nan=7)
    points[..., 3] = np.where(np.isnan(poses[..., 0]), -1, 0)
    frames, count, start = min(len(poses), 65_535), len(names), 5
    parameters = {
        "POINT_USED": np.uint16(count),
        "POINT_FRAMES": np.uint16(frames),
        "POINT_DATA_START": np.uint16(start),
        "POINT_SCALE": np.float32(-1),
        "POINT_RATE": np.float32(30),
        "POINT_UNITS": np.bytes_("mm"),
        "POINT_LABELS": np.array([name.ljust(20) for name in names], "S20"),
        "ANALOG_USED": np.uint16(0),
    } | parameters
    groups, section = {}, bytes([1, 80, start - 2, 84])
    for key, value in parameters.items():
        group, name = key.encode().split(b"_", 1)
        if group not in groups:
            groups[group] = len(groups) + 1
            section += struct.pack(f"<bb{len(group)}shx", len(group), -groups[group], group, 3)
        kind, shape = (-1, (value.itemsize, *value.shape)) if value.dtype.kind == "S" else (value.itemsize, value.shape)
        entry = struct.pack("<bB", kind, len(shape)) + bytes(shape) + value.tobytes() + b"\0"
        section += struct.pack(f"<bb{len(name)}sh", len(name), groups[group], name, len(entry) + 2) + entry
    header = struct.pack("<2B5Hf2Hf", 2, 80, count, 0, first, first + frames - 1, 0, -1, start, 0, 30)
    content = (header.ljust(512, b"\0") + section).ljust(512 * (start - 1), b"\0") + points.tobytes()
    path.write_bytes(content + bytes(-len(content) % 512))
    return path


WRITERS = {
    "plain.csv": table,
    "centres.trc": trc,
    "motive.csv": motive,
    "kinect.txt": kinect_log,
    "landmarks.csv": landmark_log,
    "ntu.skeleton": ntu,
    "centres.c3d": c3d,
}
