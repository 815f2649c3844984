"""Fixed runs beside the search: the paper's Tables 2 and 3, and the size of its leak.

Their scores are reported and never selected on.
"""

from collections.abc import Collection
from dataclasses import dataclass

from trainables.intimacy.settings import Settings

TABLE_3_PAIRS = (("English", "Portuguese"), ("Spanish", "French"))


@dataclass(frozen=True)
class Experiment:
    loss: str
    augmented: bool
    scheme: str
    held_out: tuple[str, ...] = ()
    leaky: bool = False


def experiments(
    settings: Settings, held_out: tuple[str, ...], languages: Collection[str], translated: bool
) -> dict[str, Experiment]:
    """Those that the data allows, by name."""
    found = {}
    if settings.experiments != "none" and translated:
        found["split first"] = Experiment("focal", True, "holdout")
        found["augment first"] = Experiment("focal", True, "holdout", leaky=True)
    if settings.experiments == "all":
        scheme = "languages" if held_out else "holdout"
        for loss in ("mse", "focal-paper", "focal"):
            found[f"raw {loss}"] = Experiment(loss, False, scheme, held_out)
        for pair in TABLE_3_PAIRS:
            if translated and set(pair) < set(languages):
                found[" and ".join(pair)] = Experiment("focal", True, "languages", pair)
        for scheme in ("5-fold", "10-fold") if translated else ():
            found[scheme] = Experiment("focal", True, scheme)
    return found
