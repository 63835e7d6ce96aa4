"""Read a tracker's poses from a UDP port, and print a prediction for each as one line of JSON.

    python examples/udp_predictor.py kinect --fps 30 --port 5005 --ahead 0.4

A datagram is {"t": 12.374, "pose": [[x, y, z], ...]}: the tracker's clock in seconds, and its joints in its own axes
and unit. A lost joint is [null, null, null]. An empty datagram ends the program.
"""

import argparse
import json
import socket
import sys

import numpy as np

import moml_lite as ml


def plain(values: np.ndarray) -> list:
    """As lists, with null for what JSON has no number for."""
    return np.where(np.isfinite(values), values, None).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("joints", help="a keypoint set such as kinect, or the joints' names with commas between")
    parser.add_argument("--fps", type=float, default=30, help="the tracker's usual rate")
    parser.add_argument("--ahead", type=float, default=0.4, help="seconds")
    parser.add_argument("--host", default="127.0.0.1", help="by default, only this computer can send poses")
    parser.add_argument("--port", type=int, default=5005, help="0 takes any free one")
    options = parser.parse_args()
    joints = options.joints.split(",") if "," in options.joints else options.joints
    online = ml.OnlinePredictor(ml.load(), joints, options.fps)
    if not 0 <= options.ahead <= online.reach:
        parser.error(f"--ahead takes 0 to {online.reach:g} seconds")

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as port:
        port.bind((options.host, options.port))
        print("Listening on {}:{}".format(*port.getsockname()), file=sys.stderr, flush=True)
        while datagram := port.recv(65535):
            try:
                frame = json.loads(datagram)
                t, pose = float(frame["t"]), np.array(frame["pose"], dtype=float)
                online.observe(pose, t=t)
            except (ValueError, KeyError, TypeError) as error:  # damaged, or overtaken by a later one
                print(f"Skipped a datagram: {error!r}", file=sys.stderr, flush=True)
                continue
            if online.ready:
                poses, radii = online.predict(at=options.ahead), online.margin(at=options.ahead, coverage=0.9)
                print(json.dumps({"t": t + options.ahead, "pose": plain(poses), "margin": plain(radii)}), flush=True)


if __name__ == "__main__":
    main()
