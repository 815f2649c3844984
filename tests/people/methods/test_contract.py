import numpy as np
import pytest
from small_sets import KIND, WITH_FEATURES, configs_for, fit, small_set
from studies import small_task

from trainables.core.model_files import Description, read_arrays, write_model
from trainables.core.trials import Search
from trainables.people.committee import both_scores
from trainables.people.methods import METHODS
from trainables.people.rows import Support
from trainables.search.waves import propose


@pytest.mark.parametrize("method", WITH_FEATURES)
def test_every_method_learns_the_planted_signal(method):
    steps = {"steps": 15} if "steps" in configs_for(method)[0] else {}
    task = small_task(methods=[method], **steps)
    config = propose(task.space.methods[method], [], 2, "seed")[1]
    assert task.evaluate(Search(method, "all"), [config], [], "cpu")[0].score > 0.65


@pytest.mark.parametrize("name", WITH_FEATURES)
def test_a_member_does_not_depend_on_its_neighbours(name):
    configs, rows = configs_for(name), small_set().rows
    together = fit(name, configs, [1, 2]).score(rows)
    for k, config in enumerate(configs):
        np.testing.assert_allclose(
            together[k], fit(name, [config], [k + 1]).score(rows)[0], atol=1e-7
        )
    assert not np.allclose(together[0], together[1])


@pytest.mark.parametrize("name", METHODS)
def test_what_is_saved_with_no_pickle_scores_and_adapts_the_same(name, tmp_path):
    fitted, training = fit(name, configs_for(name), [1, 2]), small_set()
    write_model(tmp_path, Description(task="", dataset="", synthetic=True), fitted.save())
    loaded = METHODS[name].load(read_arrays(tmp_path), KIND)
    rows, support = training.rows, Support(training.rows[10:16], training.label[10:16])
    np.testing.assert_allclose(*(both_scores(f, rows, support) for f in (loaded, fitted)))
