"""A take with lost joints is learned from through its other joints, and no frame is left out in silence."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import moml_lite as ml
from moml_lite.models.losses import mpjpe
from moml_lite.training import Clips, Recipe, clips
from tests.training.distinct import DISTINCT, loop_for

ANKLE, TOE = (ml.BODY.names.index(name) for name in ("left_ankle", "right_toe"))
CPU = torch.device("cpu")
WALK = ml.generate(14, seed=1, activities="walk")


def without(*places, body=WALK):
    poses = body.positions.copy()
    for place in places:
        poses[place] = np.nan
    return ml.Dataset.from_bodies([replace(body, positions=poses)])


@pytest.mark.parametrize("in_room", [False, True])
@pytest.mark.parametrize(
    ("place", "said"),
    [(np.s_[38:, ANKLE], "left_ankle in 89.1%"), (np.s_[:, TOE], "right_toe in 100.0%"), (np.s_[9:99, 0], "pelvis")],
)
def test_every_frame_is_used_and_the_lost_joint_is_named(place, said, in_room):
    with pytest.warns(UserWarning, match=said):
        made = Clips(without(place), Recipe(posture=30.0), 30, 30, CPU, in_room)
    drawn = made.sample(100, torch.Generator())
    assert len(made) == 350 - 29 and drawn.isfinite().all() and bool(drawn[:, :, 0].any()) == in_room


def test_the_stretches_between_missing_frames_are_used_and_the_rest_is_counted():
    with pytest.warns(UserWarning, match="leaves out 40 of the 350 frames.*40 of .*30 tracked frames"):
        made = Clips(without(np.s_[100:110], np.s_[130:140]), Recipe(), 30, 30, CPU)
    assert made.lengths.tolist() == [100, 210]


@pytest.mark.filterwarnings("error")
def test_a_few_short_takes_are_counted_above_the_progress_bar_and_many_in_a_warning(train, capsys):
    train("ltd", ml.Dataset.from_bodies([WALK, WALK[:25]]), progress=True)
    assert "leaves out 25 of the 375 frames" in capsys.readouterr().err
    with pytest.raises(UserWarning, match="leaves out 25 of the 75 frames"):
        train("ltd", ml.Dataset.from_bodies([WALK[:50], WALK[:25]]))


@pytest.mark.filterwarnings("error")
def test_a_short_gap_is_interpolated_and_clean_takes_keep_the_plain_distance():
    made = Clips(without(np.s_[50:55, ANKLE]), Recipe(), 30, 30, CPU)
    assert len(made) == 350 - 29 and made.batch(mpjpe, False, torch.Generator())[1] is mpjpe


@pytest.mark.parametrize("seed", range(5))
def test_a_joint_counts_as_known_only_if_no_guess_touches_its_clip(seed, monkeypatch):
    """Whatever the gaps and the augmentation: with other guesses, the known joints are the same."""
    random = np.random.default_rng(seed)
    gaps = [
        np.s_[first : first + random.integers(1, 60), random.integers(1, 17)] for first in random.integers(350, size=12)
    ]
    data, recipe, drawn = without(*gaps), Recipe(speed=0.6, reverse=0.5, slow=0.2, repeat=0.3, scale=0.1), []
    for guess in (0.0, 5000.0):
        monkeypatch.setattr(clips, "with_guesses", lambda poses, _, guess=guess: np.nan_to_num(poses, nan=guess))
        with pytest.warns(UserWarning, match="joints are lost"):
            drawn.append(Clips(data, recipe, 30, 30, CPU).draw(200, torch.Generator().manual_seed(seed)))
    (one, known), (other, _) = drawn
    untouched = (one == other).all(3).all(1)
    assert untouched[known].all() and known[untouched].float().mean() > 0.99 and not known.all()


@pytest.mark.parametrize("name", DISTINCT)
def test_no_method_is_taught_a_guess(name):
    """The gradient reaches what is predicted for every joint but the one that was never seen."""
    with pytest.warns(UserWarning, match="right_toe"):
        loop = loop_for(name, without(np.s_[:, TOE], body=WALK[:125]), "cpu", mirror=False)
    batch, distance = loop.sample(torch.Generator().manual_seed(0))
    scored = []

    class Watched(clips.KnownJoints):
        def __call__(self, prediction, target):
            if prediction.shape[-2] == len(ml.BODY):
                prediction.retain_grad()
                scored.append(prediction)
            return super().__call__(prediction, target)

    assert loop.step(batch, Watched(distance.distance, distance.known), 1e-3).isfinite().all() and scored
    for prediction in scored:
        assert not prediction.grad[..., TOE, :].any() and prediction.grad[..., ANKLE, :].any()


def test_a_joint_that_one_clip_lacks_is_still_learned_from_the_others():
    known = torch.tensor([[True, False, True], [True, True, True]])
    for shape, taught in {(2, 5, 3, 3): known, (2, 5, 2, 3): [[False] * 2, [True] * 2]}.items():  # joints, or groups
        prediction = torch.ones(shape, requires_grad=True)
        clips.KnownJoints(mpjpe, known)(prediction, torch.zeros(shape)).backward()
        assert torch.equal(prediction.grad.any(3).any(1), torch.as_tensor(taught))


@pytest.mark.parametrize("skeleton", ["body", "own"])
def test_a_take_with_a_toe_that_is_never_seen_teaches_the_other_joints(skeleton):
    own = ml.Skeleton([f"joint {number}" for number in range(17)], ml.BODY.parents)
    body = WALK if skeleton == "body" else ml.Body(WALK.positions, 25, own)
    data = without(np.s_[:, TOE], np.s_[38:, ANKLE], body=body)
    data = data.with_takes(validation=(data if skeleton == "body" else without(body=body)).takes("train"))
    with pytest.warns(UserWarning, match="100.0%"):
        model = ml.train("ltd", data, steps=40, warmup_steps=0, pretrain=0.0, width=16, validations=1, progress=False)
    first, last = (entry["validation_mm"] for entry in model.recipe["history"])
    assert last < 0.7 * first
