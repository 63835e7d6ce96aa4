import json
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np

import moml_lite as ml

EXAMPLE = Path(__file__).parents[1] / "examples" / "udp_predictor.py"


def test_the_udp_example_predicts_along_a_replayed_take_and_survives_bad_datagrams():
    tracker = ml.simulate_tracker(ml.generate(3, activities="walk"), noise_mm=5, dropout=0.05, interval_ms=(17, 67))
    online, command = ml.OnlinePredictor(ml.load(), ml.BODY, 30), [sys.executable, EXAMPLE, ",".join(ml.BODY.names)]
    with (
        subprocess.Popen(
            [*command, "--port", "0"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as server,
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as port,
    ):
        try:
            port.connect(("127.0.0.1", int(server.stderr.readline().rpartition(":")[2])))
            answers = 0
            for frame, (t, pose) in enumerate(tracker):
                port.send(json.dumps({"t": t, "pose": np.where(np.isnan(pose), None, pose).tolist()}).encode())
                online.observe(pose, t=t)
                if online.ready:
                    answer, answers = json.loads(server.stdout.readline()), answers + 1
                    assert answer["t"] == t + 0.4
                    np.testing.assert_allclose(answer["pose"], online.predict(at=0.4), atol=0.05)
                    np.testing.assert_allclose(answer["margin"], online.margin(at=0.4), rtol=1e-3)
                if frame == 30:
                    late = json.dumps({"t": 0, "pose": np.nan_to_num(pose).tolist()}).encode()
                    for bad in (b"\xff", b"[]", b'{"t": 9, "pose": [[1, 2, 3]]}', late):
                        port.send(bad)
            port.send(b"")
            assert server.wait(30) == 0 and answers > 50
            assert server.stderr.read().count("Skipped a datagram") == 4
        finally:
            server.kill()
