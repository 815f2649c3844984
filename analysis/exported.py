"""What a study says of the model that it exported, whatever its task."""

from collections.abc import Iterator

import pandas as pd

from analysis.cells import Number
from analysis.tables import Table
from trainables.core.summary import Summary, as_assignments

NOTHING = "A model was saved all the same, but no method or hyperparameter is recommended."


def in_a_sentence(summary: Summary) -> str:
    name = summary.exported_name
    if not summary.found_something:
        return NOTHING
    if not summary.model:  # format 1 did not list it
        return f"The exported model is {name}."
    first = summary.model[0]
    trial = f"trial {first.trial} of {first.method}, with {as_assignments(first.config)}"
    if len(summary.model) == 1 and first.share == 1:
        return f"The exported model is {trial}."
    shares = pd.DataFrame(map(dict, summary.model)).groupby("method", sort=False)["share"].sum()
    if len(shares) == 1:
        made = f"a vote of {first.method}'s best trials"
    else:
        made = f"an ensemble of {', '.join(f'{n} ({share:.0%})' for n, share in shares.items())}"
    return f"The exported model is {made}. The largest share, {first.share:.0%}, is {trial}."


def members(summary: Summary) -> Iterator[Table]:
    if not (summary.model and summary.found_something):
        return
    rows = [
        {"method": own.method, "trial": own.trial, "share": Number(own.share, ".0%")}
        | {"hyperparameters": as_assignments(own.config)}
        for own in summary.model
    ]
    caption = "The trials that vote, from the search over all the data."
    yield Table("model", "The exported model", caption, pd.DataFrame(rows), False)
