import json

import pytest
from processes import finish, start

from trainables.core.task import WorkerNeeds
from trainables.errors import StudyError
from trainables.search import resources
from trainables.search.allocation import Allocation, gpu_allocation

GIB = 2**30


@pytest.mark.parametrize(
    ("card", "asked", "fraction", "pack"),
    [(80, None, 0.25, 64), (24, None, 0.5, 64), (6, None, 1, 32), (24, 0.1, 0.1, 8)],
)
def test_the_share_and_the_pack_follow_from_the_cards_memory(card, asked, fraction, pack):
    share = gpu_allocation(WorkerNeeds(GIB, GIB // 8, 4, 64), card * GIB, asked)
    assert (share.gpus, share.pack) == (fraction, pack)
    assert (
        Allocation(1, 0.3333, 1).slots([{"CPU": 16, "GPU": 2}, {"CPU": 2, "GPU": 1}, {"CPU": 8}])
        == 8
    )


def test_a_request_that_can_never_be_met_is_refused(monkeypatch):
    with pytest.raises(StudyError, match=r"needs about 4.7 GiB, but 0.1 of this GPU is 2.4 GiB"):
        gpu_allocation(WorkerNeeds(GIB, 3 * GIB, 1, 1), 24 * GIB, 0.1)
    monkeypatch.setattr(resources, "live_nodes", lambda: [{"CPU": 2}])
    monkeypatch.setattr(resources, "promised_nodes", list)
    with pytest.raises(
        StudyError, match=r"asks for 0.5 GPU and 1 CPU core .* 0 GPUs and 2 CPU cores"
    ):
        resources.check_request(0.5, 900)


def test_a_card_that_torch_cannot_use_stops_the_study_before_it_trains(tmp_path):
    machine = {
        "RAY_OVERRIDE_RESOURCES": json.dumps({"GPU": 1}),
        "RAY_OVERRIDE_LABELS": json.dumps({"ray.io/accelerator-type": "V100"}),
        "CUDA_VISIBLE_DEVICES": "99",
    }
    study = start(tmp_path, "trainables.study", "--dataset", "demo", "--out", "s", **machine)
    last = finish(study, 1).splitlines()[-1]
    assert last.startswith("error: torch")
    assert "cannot use the V100" in last
    assert not (tmp_path / "s" / "arrays").exists()


@pytest.mark.parametrize(("jobs_per_card", "fraction"), [(0, 1), (1, 1), (2, 0.5), (68, 0.25)])
def test_few_jobs_are_spread_over_the_cards(jobs_per_card, fraction):
    needs = WorkerNeeds(GIB, GIB // 8, 4, 64)
    assert gpu_allocation(needs, 80 * GIB, None, jobs_per_card).gpus == fraction
