"""Public tables run with nothing but their columns' roles."""

import pandas as pd
import pytest
from studies import findings

from trainables.core.request import Request
from trainables.datasets.loading import prepare


@pytest.mark.parametrize(
    ("name", "kind", "least"),
    [
        ("aggression", "binary", 0.7),
        ("chords", "graded", 0.2),
        ("esm_stress", "graded", 0.6),
        ("music", "classes", 0.7),
        ("studentlife", "graded", -0.1),
        ("thermal", "graded", 0.25),
        ("wesad", "classes", 0.95),
    ],
)
def test_a_public_table(real_data, tmp_path, name, kind, least):
    path = real_data / "people" / f"{name}.csv"
    table = pd.read_csv(path)
    roles = {role: role for role in ("label", "order", "item") if role in table}
    request = Request(
        str(path), methods="kernel-ridge", overrides={"folds": 2}, user="person", **roles
    )
    found = findings(prepare(request), tmp_path, trials=1)
    assert found.summary.label_kind == kind
    assert found.summary.methods["kernel-ridge"].score > least
    assert found.tables["predictions"]["label"].tolist() == table["label"].tolist()
