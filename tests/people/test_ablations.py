import json
from dataclasses import replace

import pandas as pd
from processes import finish, start
from studies import small_task

from trainables.core.request import Request
from trainables.datasets.loading import prepare
from trainables.run import asked_ablations


def test_ablations_change_one_thing_each():
    ablations = asked_ablations(small_task(methods=["metadacnn"]), ["all"])
    assert [f"{ablation.name}={ablation.value}" for ablation in ablations] == [
        "modalities=audio",
        "modalities=linguistic",
        "modalities=video",
        "support=balanced",
        "support_size=2",
        "support_size=6",
        "support_size=20",
        "alpha=0",
        "observers=0",
        "target=label",
        "history=0",
        "personal=0",
        "top=1",
    ]


def test_the_ablation_of_adaptation_and_a_setting_leave_an_own_methods_arguments_alone(
    tmp_path, monkeypatch
):
    (tmp_path / "ridged.py").write_text(
        "class M:\n    space = {'alpha': 2, 'threshold': 0.5}\n"
        "    def __init__(self, alpha, threshold): ...\n    fit = predict = print\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    request = Request(
        "demo", methods="metadacnn,ridged:M", ablate="adaptation", overrides={"threshold": 4}
    )
    (ablation,) = asked_ablations(prepare(request), request.ablate)
    task = prepare(replace(request, overrides={"threshold": 4, ablation.name: ablation.value}))
    own = {name: p.value for name, p in task.space.methods["ridged:M"].items()}
    assert own == {"alpha": 2, "threshold": 0.5}
    assert (task.space.methods["metadacnn"]["alpha"].value, task.protocol.kind.threshold) == (0, 4)

    alone = replace(request, methods="ridged:M", overrides={"ridged:M.threshold": "0.1"})
    assert prepare(alone).space.methods["ridged:M"]["threshold"].value == 0.1
    assert asked_ablations(prepare(alone), alone.ablate) == []


def test_ablate_runs_each_variant_and_reports_it_beside_the_study(tmp_path):
    options = "--dataset demo --method kernel-ridge --trials 1 --set folds=2 --out s"
    finish(start(tmp_path, "trainables.study", *options.split(), "--ablate", "modalities,support"))
    variants = {
        path.parent.name: json.loads(path.read_text())
        for path in (tmp_path / "s" / "ablations").glob("*/summary.json")
    }
    assert {name: summary["features"] for name, summary in variants.items()} == {
        "modalities=audio": 16,
        "modalities=linguistic": 24,
        "modalities=video": 8,
        "support=balanced": 48,
    }
    scores = {name: f"{s['methods']['kernel-ridge']['score']:.3f}" for name, s in variants.items()}
    by_inputs = pd.read_csv(tmp_path / "s" / "report" / "table-2.csv", index_col="inputs")
    for modality in ("audio", "linguistic", "video"):
        assert f"{by_inputs['kernel-ridge'][modality]:.3f}" == scores[f"modalities={modality}"]
    (row,) = pd.read_csv(tmp_path / "s" / "report" / "ablations.csv").to_dict("records")
    assert f"{row['held-out AUC']:.3f}" == scores["support=balanced"]
    assert row["held-out AUC note"] == "inflated"
    assert row["difference"] == "not paired: the protocols differ in support"
