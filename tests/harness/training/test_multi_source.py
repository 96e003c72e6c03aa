import json

import pytest

from harness.errors import HarnessError
from harness.recipes.reading import load_recipe
from harness.recipes.system import System
from harness.training.source_treebanks import borrowed_words
from ud_treebanks import demo
from ud_treebanks.catalogue import catalogue

UD = catalogue("2.2")
POOL = ["af_afribooms", "en_ewt", "en_gum", "ga_idt", "hu_szeged", "tr_imst", "ug_udt", "vi_vtb"]
RECIPE = 'extends = "toy.toml"\n[multi_source]\ncap = 300\nrepeat = 2\n'


def sources(code, cap=30_000):
    borrowed = borrowed_words(UD[code], [UD[other] for other in POOL], cap)
    return {treebank.code: words for treebank, words in borrowed.items()}


def test_the_nearest_relatives_are_borrowed_from_first():
    assert sources("kk_ktb") == {"tr_imst": 15_000, "ug_udt": 15_000}
    assert sources("kk_ktb", 50_000) == {"tr_imst": 50_000 - 19_262, "ug_udt": 19_262}
    assert sources("fo_oft") == {"af_afribooms": 15_000, "en_ewt": 7_500, "en_gum": 7_500}
    assert sources("br_keb", 17_826) == {
        "ga_idt": 13_826,
        "af_afribooms": 2_000,
        "en_ewt": 1_000,
        "en_gum": 1_000,
    }
    assert sources("pcm_nsc") == {"en_ewt": 30_000}


@pytest.mark.parametrize("code", ["th_pud", "bxr_bdt"])
def test_a_language_with_no_relative_takes_from_all(code):
    assert sources(code, 14_000) == dict.fromkeys(POOL, 2_000) | {"en_ewt": 1_000, "en_gum": 1_000}


def test_who_borrows_on_the_real_release(lab):
    recipe = lab.recipe("multi", f'extends = "toy.toml"\n[multi_source]\npool = {{"2.2" = {POOL}}}')
    plan = lab.plan("hu_szeged,en_pud,kk_ktb,th_pud", recipe, fetch=False, release="2.2")
    assert [
        (job.run_spec.model_treebank, job.parts[0].data["tagger"].treebank, job.run_spec.sources)
        for job in plan.runs
    ] == [
        ("hu_szeged", "hu_szeged", []),
        ("en_ewt", "en_ewt", []),
        ("kk_ktb", "kk_ktb", ["tr_imst", "ug_udt"]),
        ("th_pud", "en_ewt", POOL),
    ]
    [plain] = lab.plan("hu_szeged", fetch=False, release="2.2").runs
    assert plain.key == plan.runs[0].key
    wide = {"multi_source.pool": "all"}
    [job] = lab.plan("hsb_ufal", recipe, fetch=False, release="2.2", settings=wide).runs
    assert {"cs_pdt", "pl_lfg"} < set(job.run_spec.sources)
    assert job.run_spec.overrides == "multi_source.pool=all"


def test_folds_are_cut_from_the_treebanks_own_sentences(lab):
    result = lab.run("demo_small", lab.recipe("multi", RECIPE), settings={"parser.metric": "loss"})
    assert (result.sources, result.stages["parser"].sources) == (["demo_big"], {"demo_big": 300})
    assert [(seen["train"], seen["dev"]) for seen in lab.seen("fit")] == [(54, 6)]
    own = [sentence.metadata["sent_id"] for sentence in demo.gold("demo_small", "train")]
    sizes = {s.metadata["sent_id"]: len(s) for s in demo.gold("demo_big", "train")}
    assert {name for seen in lab.seen("loss") for name in seen["ids"]} == set(own)
    for epoch, loss in zip(lab.seen("epoch"), lab.seen("loss"), strict=False):
        assert not set(epoch["ids"]) & set(loss["ids"])
    for epoch in lab.seen("epoch"):
        assert 240 < sum(sizes.get(name, 0) for name in epoch["ids"]) < 360
    assert sorted(name for name in lab.seen("epoch")[-1]["ids"] if name not in sizes) == sorted(
        own * 2
    )


def test_no_training_data_stops_on_held_out_borrowed_sentences(lab):
    recipe = lab.recipe("multi", RECIPE)
    settings = {"parser.metric": "loss", "multi_source.cap": "100000"}
    result = lab.run("demo_none", recipe, settings=settings)
    assert (result.model_treebank, result.sources) == ("demo_none", ["demo_big", "demo_small"])
    assert result.stages["tagger"].treebank == "demo_big"
    train, dev = lab.seen("epoch")[0]["ids"], lab.seen("loss")[0]["ids"]
    assert (len(train), len(dev), len({*train, *dev})) == (189, 21, 210)
    assert all("-train-" in name for name in train + dev)
    options = ["--release", "demo", "--system", recipe, "--treebank", "demo_none"]
    options += [f"--set={key}={value}" for key, value in settings.items()]
    assert "\troot\t" in lab.cli("parse", *options, input="Some words.").stdout


def test_a_missing_source_is_an_error(lab):
    # A source that holds treebanks keeps the library off the network.
    source = lab.folder / "ud" / "UD_Kazakh-KTB"
    source.mkdir(parents=True)
    for split in ("train", "test"):
        (source / f"kk_ktb-ud-{split}.conllu").write_text("1\ta\t_\t_\t_\t_\t0\troot\t_\t_\n\n")
    recipe = lab.recipe("multi", RECIPE + 'pool = ["tr_imst"]')
    [failure] = lab.plan("kk_ktb", recipe, release="2.2", sources=[str(source.parent)]).runs
    assert failure.status == "failed"
    assert "tr_imst-ud-train.conllu" in failure.error


def test_a_dry_run_names_a_few_sources_and_counts_many(lab):
    options = ["--system", "biaffine", "--treebank", "kk_ktb", "--treebank", "th_pud"]
    [table] = json.loads(lab.cli("run-all", "--dry-run", "--format", "json", *options).stdout)
    origins = [row["models of"] for row in table["rows"]]
    assert origins == ["kk_ktb + tr_imst, ug_udt", "th_pud + 26 treebanks"]


BORROWING = f"""{RECIPE}below = 800
[stages.parser]
max_epochs = 1
if_borrowing = {{ max_epochs = 2 }}
"""


def epochs(lab, recipe, **settings):
    plan = lab.plan("demo_big,demo_small", recipe, settings=settings)
    return [job.specs["parser"].stage.max_epochs for job in plan.runs]


def test_a_borrower_has_settings_of_its_own_until_the_user_states_one(lab):
    recipe = lab.recipe("multi", BORROWING)
    assert epochs(lab, recipe) == [1, 2]
    assert epochs(lab, recipe, **{"multi_source.below": "0"}) == [1, 1]
    assert epochs(lab, recipe, **{"parser.max_epochs": "3"}) == [3, 3]
    child = 'extends = "multi.toml"\n[stages.parser]\n'
    assert epochs(lab, lab.recipe("other", child + "patience = 3")) == [1, 2]
    assert epochs(lab, lab.recipe("same", child + "max_epochs = 3")) == [3, 3]


def test_a_borrowers_settings_are_trained_recorded_listed_and_found_again(lab, caplog):
    recipe = lab.recipe("multi", BORROWING)
    record = lab.run("demo_small", recipe).stages["parser"]
    assert (len(record.fold_curves[0]), record.settings["max_epochs"]) == (2, 2)
    options = ["--release", "demo", "--system", recipe, "--treebank", "demo_small"]
    parsed = lab.cli("parse", *options, input="Some words.")
    assert "\troot\t" in parsed.stdout
    assert "has changed" not in caplog.text
    [listed] = json.loads(lab.command("systems", recipe, "--format", "json").stdout)
    assert listed["stages"]["parser"]["if_borrowing"] == {"max_epochs": 2}


@pytest.mark.parametrize("earlier", [False, True])
def test_another_system_id_means_a_changed_recipe_only_within_a_release(lab, caplog, earlier):
    recipe = lab.recipe("multi", RECIPE)
    result = lab.run("demo_big", recipe)
    [path] = lab.workdir.glob("results/*.json")
    changed = {"system_id": "0" * 24, "version": "0.1.0" if earlier else result.version}
    path.write_text(json.dumps(json.loads(path.read_text()) | changed))
    options = ["--release", "demo", "--system", recipe, "--treebank", "demo_big"]
    parsed = lab.cli("parse", *options, input="Some words.")
    assert "\troot\t" in parsed.stdout
    assert ("has changed" in caplog.text) != earlier


def test_a_borrowers_settings_tell_systems_apart_but_retrain_only_borrowers(lab):
    def jobs(text):
        return lab.plan("demo_big,demo_small", lab.recipe("multi", text)).runs

    (big, none), (big_now, none_now) = jobs(BORROWING), jobs(BORROWING.replace("2 }", "3 }"))
    assert big.run_spec.system_id == none.run_spec.system_id != big_now.run_spec.system_id
    assert big.specs["parser"].key == big_now.specs["parser"].key
    assert none.specs["parser"].key != none_now.specs["parser"].key


@pytest.mark.parametrize(
    ("setting", "message"),
    [("max_epoch = 2", "Did you mean max_epochs"), ('metric = "loss"', "should be a number")],
)
def test_a_borrowers_faulty_setting_is_named(lab, setting, message):
    with pytest.raises(HarnessError, match=message):
        System(load_recipe(lab.recipe("multi", BORROWING.replace("max_epochs = 2", setting))))
