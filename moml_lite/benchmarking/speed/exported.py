"""`room` as an ONNX file in onnxruntime, beside the same prediction in PyTorch."""

import tempfile
from pathlib import Path

import moml_lite as ml
from moml_lite.benchmarking.speed.timing import Row, agreement, compared, in_turns, versioned
from moml_lite.onnx_files import Window, export_onnx


def measure(rounds: int) -> list[Row]:
    model, work = ml.load("room"), f"One prediction of `room`, exported, in {versioned('onnxruntime')}"
    with tempfile.TemporaryDirectory() as folder:
        try:
            export_onnx(model, path := Path(folder) / "room.onnx")
        except ValueError as error:
            return [Row(work, "PyTorch", note=str(error))]
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, options)
    window = Window(model)
    past = window.examples()[0]
    jobs = {"ours": lambda: session.run(None, {"past": past.numpy()})[0], "theirs": lambda: window(past).numpy()}
    note, times = agreement(jobs["ours"](), jobs["theirs"]()), in_turns(jobs, rounds, calls=20)
    return [compared(work, "PyTorch", times["ours"], times["theirs"], faster=True, note=note)]
