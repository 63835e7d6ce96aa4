import numpy as np

import moml_lite as ml


def test_the_default_model_is_the_best_on_validation(data_root):
    table = ml.benchmark(
        [name for name in ml.checkpoints() if "memory" in name], ml.dataset("cmu-stream"), "validation"
    )
    means = {name: np.mean([table[name].mpjpe(ms) for ms in table[name].horizons_ms]) for name in table}
    assert min(means, key=means.get) == min(table.in_room(), key=table.in_room().get) == ml.load().name
