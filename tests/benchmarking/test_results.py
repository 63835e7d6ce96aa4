"""The stored results follow from the shipped weights, and the docs follow from them."""

import re
from dataclasses import replace

import numpy as np
import pytest

import moml_lite as ml
from moml_lite.benchmarking import STUDIES, Sweep, Table
from moml_lite.benchmarking.compare import describe, is_centred
from moml_lite.benchmarking.memory_controls import untrained_kernel
from moml_lite.benchmarking.studies import STORED, SYSTEMS, is_shipped, untrained_adapters, untrained_ridge
from moml_lite.benchmarking.table import RESULTS
from moml_lite.benchmarking.trials import BEST_INNER_RATE
from scripts import write_results
from scripts.write_results import CLAIMS, Claim, Comparison, claim_row, verdict, verdict_on_no_gain

RANDOM = (untrained_kernel, untrained_adapters, untrained_ridge)  # their random starts may round otherwise elsewhere
REMEDY = "run `make results`"


@pytest.fixture(scope="module")
def sweep(data_root, tmp_path_factory):
    return Sweep(tmp_path_factory.mktemp("runs"), finished_only=True)


@pytest.mark.parametrize("name", ["test", "latency-5", "between-frames", "room-still-10"])
def test_the_shipped_checkpoints_give_the_stored_results(name, sweep):
    now, stored = sweep.run(name), Table.shipped(name)
    assert list(now) == list(stored)
    for label in stored:
        assert now[label].takes == stored[label].takes and np.array_equal(now[label].counts, stored[label].counts)
        gap_mm = np.abs(now[label].sums - stored[label].sums) / stored[label].counts
        # Hundreds of carried gradient steps magnify another processor's rounding.
        assert gap_mm.max() < (0.5 if label == "room-moml" else 0.05), f"{label}: {REMEDY}"


def test_the_stored_results_are_the_studies():
    assert {path.stem for path in RESULTS.glob("*.json")} == set(STORED)


@pytest.mark.parametrize("name", STORED)
def test_a_stored_table_has_its_studys_rows_weights_and_settings(name):
    study, table, sweep = STUDIES[name], Table.shipped(name), Sweep(finished_only=True)
    assert (table.data, table.split) == (study.scored_on or study.data, study.split) and table.hardware
    spans = [label.rpartition(", ")[2] for label in table]
    for row in study.rows:
        span = f", {spans[0]}" if study.edges else ""
        label = row.label + span
        facts = table.models[label]
        assert table.controls.get(label, "").removesuffix(span) == (row.control or "")
        if row.job is None:
            continue
        assert len(table.seeds(label)) == (1 if row.one_seed else len(study.seeds)) and facts["recipe"]["seed"] == 0
        asked = sweep.settings_of(row.job)
        assert all(facts["recipe"][key] == asked[key] for key in asked.keys() & facts["recipe"].keys()), REMEDY
        if is_shipped(row.job, row.job.data or study.data) and row.wrap not in RANDOM:
            assert facts["weights"] == describe(sweep.row_model(row, ml.dataset(study.data), 0))["weights"], REMEDY


@pytest.mark.parametrize("page", write_results.PAGES, ids=lambda path: path.name)
def test_the_docs_show_the_stored_results(page):
    text = page.read_text(encoding="utf-8")
    assert "<!-- results:" in text and write_results.filled(text) == text, "run `python -m scripts.write_results`"


def test_every_generated_table_is_shown_once():
    text = "".join(page.read_text(encoding="utf-8") for page in write_results.PAGES)
    assert sorted(match[2] for match in write_results.MARKED.finditer(text)) == sorted(write_results.BLOCKS)


@pytest.mark.parametrize(
    ("gain", "expected"),
    [
        ((6, 4, 8), "held"),
        ((2.2, 1, 3), "held, but smaller"),
        ((0.1, 0.05, 0.15), "no clear gain"),
        ((3, -1, 7), "no clear gain"),
        ((-3, -4, -2), "reversed"),
    ],
)
def test_verdicts(gain, expected):
    assert verdict(gain, quoted=5) == expected


@pytest.mark.parametrize(
    ("gain", "premise", "expected"),
    [
        ((0, -1, 1), (5, 4, 6), "held"),
        ((-4, -5, -3), (5, 4, 6), "held"),
        ((0, -1, 1), (0.1, 0, 0.2), "inconclusive"),
        ((0, -1, 1), (-5, -6, -4), "inconclusive"),
        ((1, -3, 5), (5, 4, 6), "inconclusive"),
        ((4, 3, 5), (0, -1, 1), "did not hold"),
    ],
)
def test_no_difference_is_a_finding_only_where_there_was_a_gain_to_match(gain, premise, expected):
    assert verdict_on_no_gain(gain, premise) == expected


def test_a_doubt_overrules_even_a_clear_gain():
    claim = Claim("Adapters help", "Table 1", Comparison("moml-large", "ltd-fc", "ltd"))
    control, gain, *rest = claim_row("MoML", claim)[2:]
    assert (control, gain[:6], rest) == ("ltd", "+4.9% ", ["`moml-large`, 3 seeds", "held"])
    assert claim_row("MoML", claim._replace(doubt="a"))[-1] == "inconclusive (a)"


def test_maml_cannot_be_told_from_moml_while_neither_gains():
    (claim,) = (claim for claim in CLAIMS["MoML"] if claim.beyond)
    assert claim_row("MoML", claim)[-1] == "inconclusive"


def test_a_claim_is_judged_around_the_pelvis():
    labs = Table.shipped("moml-large").around_pelvis()
    assert Comparison("moml-large", "ltd-gc").gain() == pytest.approx(labs.gain_between(*labs.pair("ltd-gc")))


def test_the_results_pages_answers_follow_from_its_tables():
    labs, systems = Table.shipped("five-labs"), Table.shipped("systems")
    for table in (labs, labs.around_pelvis()):
        assert min(table.first_seeds(), key=lambda label: table.pooled(label).share(400)) == "room-large-memory"
    frozen, adapted = ([systems[name + ending].mpjpe(400) for name in SYSTEMS] for ending in ("", "-memory"))
    assert [name for name, error in zip(SYSTEMS, adapted, strict=True) if error >= min(frozen)] == ["res-sup"]
    assert np.less(adapted, frozen).all() and max(frozen) < Table.shipped("baselines")["linear"].mpjpe(400)
    assert 0 <= Table.shipped("nermo").gain("nermo")[0] < write_results.NEGLIGIBLE


def test_every_claim_has_an_interval_over_people():
    for claim in (claim for claims in CLAIMS.values() for claim in claims):
        assert claim.found.table().redrawn == "people" and np.isfinite(claim.found.gain()).all(), claim.text


def test_what_the_results_page_says_of_moml_follows_from_its_tables():
    def gain(row, control=None):
        return Comparison("moml-large", row, control).gain()[0]

    assert not any("held" in claim_row("MoML", claim)[-1] for claim in CLAIMS["MoML"])
    for name in ("ltd-fc", "ltd-gc"):
        assert gain(f"{name}, no inner step") > 2 * gain(name) and gain(name, f"{name}, switched off") > gain(name)
    assert gain("ltd-fc", "ltd-fc-left") > write_results.NEGLIGIBLE > abs(gain("ltd-gc", "ltd-gc-left"))
    adapting = {claim.found.row: claim.found.gain()[0] for claim in CLAIMS["MoML"] if "Adapting" in claim.text}
    assert len(adapting) == 6 and all(each < (1 if "ltd" in row else 0) for row, each in adapting.items())
    suspects = Table.shipped("moml-suspects")
    assert suspects["ltd-gc"].mpjpe(400) < suspects["ltd"].mpjpe(400)
    rates = [label for label in suspects if label.startswith("inner rate") or label == "ltd-gc"]
    assert min(rates, key=lambda label: suspects[label].mpjpe(400)) == f"inner rate {BEST_INNER_RATE}"


def test_what_the_results_page_says_of_alien_follows_from_its_tables():
    for found in (claim.found for claim in CLAIMS["ALIEN"] if "beats LTD" in claim.text):
        longer = found._replace(against=f"{found.table().control_of(found.row)}, three times the steps")
        assert "held" in verdict(found.gain(), None) and longer.gain()[0] < found.gain()[0] / 2


def test_the_short_trials_gain_most_where_people_hardly_move():
    def by_lab(study, row):
        labs = Comparison(study, row).table()
        return {lab: labs.of_lab(lab).gain_between(*labs.of_lab(lab).pair(row, "ltd"), 400)[0] for lab in labs.labs}

    for study, row in (("moml-large", "ltd-fc, no inner step"), ("alien-large", write_results.PROMPT)):
        gains = by_lab(study, row)
        assert max(gains, key=gains.get) == "reactidle"
    assert sorted(by_lab("moml-large", "ltd-fc").values())[-2] < 3
    assert Comparison("moml-large", "ltd").table().pooled("ltd").of_lab("reactidle").share(400) > 1


def test_what_the_manual_says_of_meta_training_follows_from_its_table():
    def gains(found):
        before = f"{found.row}, not meta-trained"
        return [
            table.gain_between(*table.pair(found.row, before))[0]
            for table in (Table.shipped(found.study), found.table())
        ]

    *forms, memory = map(gains, write_results.META_TRAINED.values())
    assert np.min(forms) > 0 and np.max(forms) < 1 and memory == pytest.approx([4, 4], abs=0.55)

    ours, labs = Table.shipped("forms-large"), Table.shipped("five-labs")
    here, there = "room-large-moml, not meta-trained", "room-large with StreamMoML, not meta-trained"
    assert ours.models[here]["weights"] == labs.models[there]["weights"]
    assert abs(ours[here].gain(labs[there], 400)[0]) == pytest.approx(0.3, abs=0.05)


def test_the_docs_explain_each_doubt_and_say_which_studies_are_not_stored():
    results, manual = ((write_results.ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("results", "benchmark"))
    doubts = {claim.doubt for claims in CLAIMS.values() for claim in claims} - {""}
    assert set(re.findall(r"^- \*\*\((\w)\)", results, re.MULTILINE)) == doubts
    paragraph = manual.partition("have no stored result")[2].partition("\n\n")[0]
    assert set(re.findall(r"`([\w-]+)` \(", paragraph)) == STUDIES.keys() - set(STORED)


def test_the_five_labs_blocks_show_rows_with_one_seed_beside_rows_with_three():
    stored = Table.shipped("five-labs")
    scores, large = {label: stored[label] for label in stored.first_seeds()}, write_results.LARGE_FAMILY
    controls = {row: control for row, control in stored.controls.items() if row in scores}
    stored = replace(stored, scores=dict(scores), controls=controls)
    assert write_results.labs_method(stored).endswith("Every row has one seed.")
    for label, seed in ((label, seed) for label in large for seed in (1, 2)):
        own, factor = stored[label], 1 + seed / 10
        pelvis = replace(own.beside["pelvis"], sums=own.beside["pelvis"].sums * factor)
        scores[f"{label} (seed {seed})"] = replace(own, sums=own.sums * factor, beside=own.beside | {"pelvis": pelvis})
    table, first = replace(stored, scores=scores), stored["room-large"].share(400)
    assert f"`room-large` {first:.3f}, {1.1 * first:.3f}, {1.2 * first:.3f}" in write_results.labs_method(table)
    assert f"| {1.1 * first:.3f} ± {0.1 * first:.3f} |" in write_results.labs_shares(table)
    assert f"| {1.1 * first:.2f} |" in write_results.labs_headline(table)
    assert f" / {1.1 * stored['room-large'].of_lab('mhad').mpjpe(400):.1f} / " in write_results.lab_by_lab(table)
    ratio = 1.1 * stored["room-large-memory"].share(400) / stored["room-memory"].share(400)
    assert f"| all | {ratio:.3f} |" in write_results.labs_default(table)
    unlucky = replace(table, scores=scores | {"room-large (seed 2)": stored["room-large"]})
    worst = min(scores["room-large-memory (seed 2)"].gain_by_group(stored["room-large"], 400).values())
    assert worst < -10 and write_results.labs_default(unlucky).endswith(f"single seed is {worst:+.1f}%.")
    seeds = {line.split(" | ")[0][2:]: line[-3] for line in write_results.labs_training(table).splitlines()[2:]}
    assert seeds == {label: "3" if label in large else "1" for label in seeds} and set(large) < seeds.keys()


def test_steps_are_those_of_the_weights_that_were_scored():
    table = Table.shipped("test")
    frozen, memory = (ml.load(name).recipe for name in ("ltd", "ltd-memory"))
    assert frozen["selected_step"] < frozen["steps"] and table.steps("zero-velocity") == [0]
    assert table.steps("ltd-memory") == [frozen["selected_step"], memory["selected_step"]]


def test_every_adapted_model_was_given_as_many_steps_as_its_control():
    for name in ("test", "maml-ablation", "moml-large", "baselines", "trial", "trial-papers", "one-change"):
        table = Table.shipped(name)
        steps = {label: facts["recipe"].get("steps") for label, facts in table.models.items()}
        staged = ("memory", "room", "original")
        alike = [pair for pair in table.controls.items() if not any(word in pair[0] for word in staged)]
        assert alike and all(steps[label] == steps[control] for label, control in alike)


def test_the_enlarged_control_has_the_parameters_and_steps_of_every_room_model():
    table = Table.shipped("room-seeds")
    for label in ("room-moml", "room-fast", "room-memory"):
        assert table.models[label]["parameters"] <= table.models["room-enlarged"]["parameters"]
        assert all(np.less_equal(table.steps(label), table.steps("room-enlarged")))


@pytest.mark.parametrize("name", ["cmu-stream", "cmu-papers"])
def test_both_protocols_score_around_the_pelvis(name, data_root):
    assert is_centred(ml.dataset(name), "test")


def test_the_known_answers_of_both_protocols():
    assert Table.shipped("test")["zero-velocity"].mpjpe(400) == pytest.approx(117.62, abs=0.05)
    assert Table.shipped("cmu-papers")["zero-velocity"].mpjpe(400) == pytest.approx(101.24, abs=0.05)
