"""The larger trials run from start to end, and their controls differ in what they say."""

import re

import numpy as np
import pytest

import moml_lite as ml
from moml_lite.benchmarking import STUDIES, Labs, Sweep
from moml_lite.benchmarking.trials import LARGER_TRIALS, switched_off
from moml_lite.datasets import Take
from moml_lite.training import recipe_for
from tests.models.tiny import same_weights


def person(seed):
    recording = ml.generate(1.6, seed=seed, fps=50)
    return Take(f"take {seed}", f"p{seed}", ml.retarget(recording), lambda: recording)


PARTS = [ml.Dataset.from_bodies(test=map(person, range(first, first + 3)), name=f"lab {first}") for first in (1, 4)]
SCORED = {"five-labs": Labs("five-labs", PARTS), "mhad": PARTS[0]}
TRAINED_ON = ml.Dataset.from_bodies([ml.generate(4, seed=7)], [person(8)], [person(9)])


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    monkeypatch.setattr(Sweep, "named", lambda _, name: SCORED.get(name, TRAINED_ON))
    return Sweep(tmp_path, seeds=[0], settings={"steps": 2, "batch_size": 2, "validations": 1}, progress=False)


@pytest.mark.parametrize("name", [*(study.name for study in LARGER_TRIALS), "nermo", "forms-large"])
def test_a_study_runs_at_two_steps(name, sweep):
    study, table = STUDIES[name], sweep.run(name)
    span = ", 0-10 s" * bool(study.edges)  # no take here is longer
    assert table.controls == {row.label + span: row.control + span for row in study.rows if row.control}
    gains = np.array([table.gain(label) for label in table.controls])
    assert np.isfinite(gains if study.scored_on == "five-labs" else gains[:, 0]).all()  # six people give an interval
    trained = [row for row in study.rows if row.job and not row.wrap and "the steps" not in row.label]
    jobs = [row.label + span for row in trained]
    assert len({table.models[label]["weights"] for label in jobs}) == len(jobs)  # so every setting has an effect
    if name == "forms-large":
        frozen, *forms = (sweep.model(row.job, TRAINED_ON, 0) for row in study.rows if not row.wrap)
        assert all(same_weights(form.base.backbone, frozen.base.backbone) and form.whole for form in forms)


def differences(study, label):
    """The settings in which a row's job differs from its control's."""
    rows = {row.label: row for row in STUDIES[study].rows}
    ours, theirs = (Sweep().settings_of(rows[each].job) for each in (label, rows[label].control))
    assert rows[label].job.recipe == rows[rows[label].control].job.recipe
    return {name for name in ours | theirs if ours.get(name) != theirs.get(name)}


@pytest.mark.parametrize("study", ["moml-large", "moml-large-mixer", "moml-large-spgsn", "moml-large-along"])
def test_adapters_differ_from_their_control_only_in_the_inner_step(study):
    adapting = [row.label for row in STUDIES[study].rows if re.fullmatch(r"\w+-[fg]c(-left)?", row.label)]
    assert len(adapting) >= 2 and all(differences(study, label) == {"inner_steps"} for label in adapting)


@pytest.mark.parametrize(("study", "control"), [("alien-large", "ltd"), ("alien-large-late", "ltd-sliced")])
def test_a_longer_control_differs_only_in_its_steps(study, control):
    assert differences(study, f"{control}, three times the steps") == {"steps"}


@pytest.mark.parametrize(("study", "first"), [("moml-suspects", 2), ("alien-large-design", 1)])
def test_each_ablation_changes_one_setting(study, first):
    assert all(len(differences(study, row.label)) == 1 for row in STUDIES[study].rows[first:] if not row.wrap)


def test_the_paper_preset_gives_table_2_and_the_suspects_their_published_width():
    for name in ("alien-large-design", "moml-suspects"):
        job = STUDIES[name].rows[0].job
        model = recipe_for(job.recipe, "paper").with_settings(**Sweep(preset="paper").settings_of(job)).model
        assert model.get("backbone", model)["width"] == 256


@pytest.mark.parametrize("name", ["ltd-gc", "ltd-fast"])
def test_a_model_that_is_switched_off_predicts_every_sub_task_as_it_does_its_first(name):
    model, body = ml.load(name), ml.generate(2)
    on, off = (ml.evaluate(each, body).predictions for each in (model, switched_off(model)))
    alone = [ml.evaluate(model, body[start : start + 20]).predictions[0] for start in range(0, 40, 10)]
    np.testing.assert_allclose(off, alone, atol=1e-2)
    assert np.abs(on - off).max() > 0.1
