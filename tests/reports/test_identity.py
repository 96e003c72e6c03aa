"""Runs that share only a name are never one system, or one treebank."""

import pytest

from harness.workdir.query import SHORT_ID
from ud_reports import identity
from ud_reports.comparison import comparison
from ud_reports.identity import with_names
from ud_reports.runs import conditions, signature, summarise

OLD = {"system_id": "3fa2c1ff", "finished": "2026-01-01"}
NEW = {"system_id": "0b77e9ff", "finished": "2026-02-01"}


def scores(runs):
    return {
        label: summarise(same, "LAS").value for label, same in with_names(runs).groupby("label")
    }


def test_a_frame_without_a_column_is_refused(results):
    with pytest.raises(ValueError, match="lack the columns split"):
        with_names(results(("a", "hu_szeged", 70.0)).drop(columns="split"))


def test_versions_are_told_apart_as_the_options_spell_them(results):
    runs = results(("toy", "hu_szeged", 70.0, NEW), ("toy", "hu_szeged", 10.0, OLD | {"seed": 2}))
    assert scores(runs) == {"toy#0b77e9": 70, "toy#3fa2c1": 10}
    assert comparison(runs)[0].notes[0].endswith("toy#0b77e9 ran last.")
    assert identity.SHORT_ID == SHORT_ID


@pytest.mark.parametrize(
    "other", [{"settings": {"a.b": 1}}, {"input": "gold-tags"}, {"quick": True}]
)
def test_other_settings_or_conditions_make_no_version(results, other):
    runs = with_names(
        results(("toy", "hu_szeged", 70.0, NEW), ("toy", "hu_szeged", 10.0, OLD | other))
    )
    assert set(runs["name"]) == {"toy"}


def test_a_failure_with_no_id_counts_against_the_latest_version(results):
    runs = [("toy", "hu_szeged", 70.0, NEW), ("toy", "sv_lines", None)]
    assert scores(results(*runs)) == {"toy": 35}
    both = results(*runs, ("toy", "hu_szeged", 10.0, OLD))
    assert scores(both) == {"toy#0b77e9": 35, "toy#3fa2c1": 10}


def test_two_folders_of_one_name_are_two_treebanks(results):
    one, two = ({"group": "own", "treebank_id": id * 8, "seed": int(id)} for id in "12")
    runs = with_names(results(("a", "mine", 70.0, one), ("a", "mine", 10.0, two)))
    assert list(runs["treebank"]) == list(runs["model_treebank"]) == ["mine#111111", "mine#222222"]


def test_a_folder_has_another_id_for_dev_and_as_a_parent_and_is_no_version(results):
    mine = {"group": "own", "treebank_id": "1", "system_id": "a"}
    runs = [
        ("a", "mine", 1.0, mine),
        ("a", "mine", 2.0, mine | {"treebank_id": "2", "split": "dev"}),
    ]
    runs.append(("a", "yours", 3.0, mine | {"parent": "mine", "parent_id": "3"}))
    named = with_names(results(*runs))
    assert not any(named["version_notes"])
    assert list(named["label"]) == ["a", "a", "a, parent mine"]
    runs.append(("a", "yours", 4.0, mine | {"parent": "mine", "parent_id": "4", "seed": 2}))
    assert list(with_names(results(*runs))["label"])[2:] == ["a, parent mine#3", "a, parent mine#4"]


def test_an_own_recipe_and_a_sample_have_their_own_labels(results):
    runs = [("treestack", "hu_szeged", 1.0, {"own_recipe": True}), ("a", "hu_szeged", 2.0)]
    runs.append(("a", "hu_szeged", 3.0, {"train_limit": 500}))
    assert scores(results(*runs)) == {"treestack (own recipe)": 1, "a": 2, "a, 500 words": 3}


@pytest.mark.parametrize(
    ("fields", "title", "signed"),
    [
        ({"split": "dev"}, "dev sets", "|split:dev|"),
        ({"split": "cross-validation", "folds": 5}, "5-fold cross-validation", "|folds:5|"),
        ({"lenient": True}, "lenient conll18 scoring", "|lenient:yes|"),
        ({"task": "turkic", "task_metrics": ["LAS"]}, "task turkic", "|task:turkic|"),
        ({"task": "ud2.2"}, "task ud2.2", "|task:ud2.2|"),
        ({"train_limit": 500}, "UD 2.2", "|train-words:500"),
    ],
)
def test_conditions_show_in_the_title_and_the_signature(results, fields, title, signed):
    runs = with_names(results(("a", "hu_szeged", 70.0, fields)))
    assert title in conditions(runs)
    assert signed in signature(runs)


def test_recorded_notes_and_broken_sentences_are_said_once(results):
    fields = {"lenient": True, "broken_sentences": 3, "notes": ["Overlap."]}
    [table] = comparison(results(("a", "hu_szeged", 70.0, fields), ("b", "hu_szeged", 7.0, fields)))
    assert "a; b on hu_szeged: Overlap." in table.notes
    assert "Broken sentences of a: 3 on hu_szeged." in table.notes
