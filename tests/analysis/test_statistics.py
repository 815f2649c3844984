import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from analysis.people.comparisons import in_words
from analysis.statistics import holm, paired_tests
from trainables.labels.metrics import AUC


def test_a_difference_for_one_user_lies_within_its_interval():
    test = paired_tests({("a", "b"): pd.Series([-0.3])}).iloc[0]
    assert (test["low"], test["high"], test["supported"]) == (-1, 1, False)


def test_holm_and_a_paired_test_by_hand():
    np.testing.assert_allclose(holm([0.04, 0.01, 0.03, 0.5]), [0.09, 0.04, 0.09, 0.5])
    # Mean 2 and standard error 1/√3, so t = 2√3 on 2 degrees of freedom: p = 1 - t/√(2 + t²).
    tests = paired_tests({("a", "b"): pd.Series([1, 2, 3, None]), ("a", "c"): pd.Series([0, 0, 0])})
    np.testing.assert_allclose(tests["p"], [2 * (1 - (12 / 14) ** 0.5), 1])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_holm_keeps_the_order_and_lies_between_raw_and_bonferroni(p):
    adjusted, p = holm(p), np.array(p)
    assert ((p <= adjusted) & (adjusted <= p * len(p))).all()
    assert (np.diff(adjusted[np.argsort(p)]) >= 0).all()


def test_the_report_claims_only_what_the_data_support():
    noise = pd.Series(np.tile([0.1, -0.1], 10))
    tests = paired_tests({("a", "b"): noise - 0.2, ("a", "c"): noise + 0.01})
    assert in_words(tests, AUC) == (
        "The data support, at the 5% level: b beats a. The other differences could be chance."
    )
    assert in_words(tests[1:], AUC) == "The data support none of these differences at the 5% level."
