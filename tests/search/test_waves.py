import numpy as np
import optuna
from hypothesis import given
from hypothesis import strategies as st

from trainables.core.space import Parameter
from trainables.search.waves import REMEMBERED, distributions, propose, thinned, wave_around


def test_a_long_search_still_closes_in_with_a_thinned_history():
    parameters, rng = {"x": Parameter(range=(0, 1))}, np.random.default_rng(0)
    history = [
        optuna.trial.create_trial(
            params={"x": x}, distributions=distributions(parameters), value=-abs(x - 0.3)
        )
        for x in rng.random(2000).tolist()
    ]
    kept = thinned(history)
    assert len(kept) == REMEMBERED
    assert sorted(t.value for t in kept)[-25:] == sorted(t.value for t in history)[-25:]
    proposed = np.array([config["x"] for config in propose(parameters, history, 16, "seed")])
    assert np.median(abs(proposed - 0.3)) < 0.05


@given(st.integers(0, 20_000), st.sampled_from([1, 4, 64]))
def test_waves_tile_the_trial_numbers(number, first):
    wave = wave_around(number, first)
    assert number in wave
    assert wave_around(wave.start, first) == wave == wave_around(wave.stop - 1, first)
    assert wave_around(wave.stop, first).start == wave.stop


def test_a_portfolio_gives_the_first_trials_whatever_the_waves_size():
    parameters = {"x": Parameter(range=(0, 1), published=5, portfolio=(0.25, 0.5))}
    first = [config["x"] for config in propose(parameters, [], 4, "seed")]
    assert first[:3] == [5, 0.25, 0.5]
    assert first[3] not in first[:3]
    history = [optuna.trial.create_trial(value=0)] * 2
    assert propose(parameters, history, 1, "seed") == [{"x": 0.5}]
