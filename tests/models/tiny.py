"""Small models and data for the tests of models, streaming and training."""

import torch
from torch import nn

import moml_lite as ml
from moml_lite.models import LTD, SPGSN, Backbone, Forecaster, MotionMixer, Spec

SKELETON = ml.Skeleton(["pelvis", "left_hip", "right_hip", "neck"], [-1, 0, 0, 0])
SPEC = Spec(SKELETON, past_frames=4, future_frames=3)


class OwnBackbone(Backbone):
    """As a student would write one: three attributes, and the default layout."""

    def __init__(self, spec=None, width=6):
        super().__init__(spec)
        self.stem = nn.Linear(self.spec.past_frames, width)
        self.blocks = nn.ModuleList(nn.Sequential(nn.Linear(width, width), nn.Tanh()) for _ in range(2))
        self.head = nn.Linear(width, self.spec.reach)


class OwnForecaster(Forecaster):
    """Carries on a share of the last velocity, and adds half of its last mistake."""

    def __init__(self, spec=None, share=0.1):
        super().__init__(spec)
        self.damping = nn.Parameter(torch.tensor(share))

    def predict(self, state, past, times):
        velocity = past[:, -1:] - past[:, -2:-1]
        return past[:, -1:] + self.damping * velocity * times[..., None, None] + state.get("mistake", 0) / 2

    def learn(self, state, past, future):
        return {"mistake": future[:, :1] - self.predict({}, past, past.new_ones(len(past), 1))}


BACKBONES = {
    "ltd": lambda spec=SPEC: LTD(spec, width=6, depth=2),
    "mixer": lambda spec=SPEC: MotionMixer(spec, width=6, depth=2),
    "spgsn": lambda spec=SPEC: SPGSN(spec, width=6, depth=1),
    "own": lambda spec=SPEC: OwnBackbone(spec),
}


def perturbed(model):
    """In float64, with every weight and running statistic moved: layers that start at zero would hide faults."""
    random = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for name, tensor in model.state_dict().items():
            if tensor.is_floating_point() and ".whiten." not in f".{name}":
                tensor += 0.4 * (torch.rand(tensor.shape, generator=random) - 0.5)
    return model.double().eval()


def random_clips(model, count=3, seed=0):
    """Random walks in mm: (count, clip_frames, joints, 3)."""
    shape = (count, model.clip_frames, model.spec.joints, 3)
    steps = torch.randn(shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
    return (30 * steps.cumsum(1)).to(model.tensor(0))


def copy_of_weights(model):
    return {name: tensor.clone() for name, tensor in model.state_dict().items()}


def same_weights(first, second):
    first, second = (each if isinstance(each, dict) else each.state_dict() for each in (first, second))
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)
