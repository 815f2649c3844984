"""Fixed runs beside the search: the losses, ways to validate, and the leak of splitting too late.

Their scores are reported and never selected on.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from trainables.text.settings import Settings


@dataclass(frozen=True)
class Experiment:
    loss: str
    augmented: bool
    scheme: str
    held_out: tuple[str, ...] = ()
    leaky: bool = False


def experiments(
    settings: Settings,
    held_out: tuple[str, ...],
    pairs: Sequence[tuple[str, ...]],
    translated: bool,
) -> dict[str, Experiment]:
    """Return those that the data allows, by name. Each of the `pairs` of languages is held out."""
    plans = {}
    if settings.experiments != "none" and translated:
        plans["split first"] = Experiment("focal", True, "holdout")
        plans["augment first"] = Experiment("focal", True, "holdout", leaky=True)
    if settings.experiments == "all":
        scheme = "languages" if held_out else "holdout"
        for loss in ("mse", "focal-paper", "focal"):
            plans[f"raw {loss}"] = Experiment(loss, False, scheme, held_out)
    if settings.experiments == "all" and translated:
        for pair in pairs:
            plans[" and ".join(pair)] = Experiment("focal", True, "languages", pair)
        for scheme in ("5-fold", "10-fold"):
            plans[scheme] = Experiment("focal", True, scheme)
    return plans
