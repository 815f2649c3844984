"""What Hazumi has that other tables lack: observers, the system's words, and a sister corpus."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from trainables.core.space import Value
from trainables.labels.kinds import Binary
from trainables.people.data.corpus import Block, Corpus
from trainables.people.data.targets import own_target
from trainables.people.settings import Settings
from trainables.tables.label_kind import choose_kind
from trainables.tables.labels import Wanted

EMPHASIS = {"audio": 0.7, "video": 0.25}

# These are laid over the built-in spaces of the same names.
PRESETS = {
    "extended": {
        "system_utterance": True,
        "emphasis": EMPHASIS,
        "observers": 0.4,
        "sister": True,
    }
}


class HazumiSettings(Settings):
    """The defaults are the paper's, which uses none of these."""

    additions: ClassVar[dict[str, Value]] = {
        "system_utterance": False,
        "observers": 0,
        "sister": False,
        **Settings.additions,
    }

    system_utterance: bool = False  # whether what the system said is an input too
    observers: float = Field(0, ge=0, le=1)  # their share of the training target
    sister: bool = False  # whether the other Hazumi corpus joins every training set


def without_extras(values: Mapping[str, Any]) -> tuple[Settings, list[str]]:
    """Check the settings of another data set, and drop Hazumi's, with a note if there were any."""
    checked = dict(HazumiSettings.parse(values))
    unused = [name for name in values if name not in Settings.model_fields]
    if checked["emphasis"] == EMPHASIS:
        checked["emphasis"] = {}
        unused.append("emphasis")
    settings = Settings.parse({name: checked[name] for name in Settings.model_fields})
    if not unused:
        return settings, []
    return settings, [f"These settings do nothing outside Hazumi: {', '.join(unused)}."]


@dataclass(frozen=True)
class Dialogues:
    """A corpus is read with all of its extras, and the settings then choose among them."""

    corpus: Corpus
    observers: np.ndarray  # their mean rating, which may be a training target and is never an input
    system_utterance: Block | None = None  # among the corpus's blocks

    def under(self, settings: HazumiSettings) -> Corpus:
        corpus = self.corpus
        if settings.threshold is not None or settings.label not in (None, Binary.name):
            wanted = Wanted(settings.label, settings.threshold)
            kind = choose_kind(corpus.rating, (), wanted, corpus.columns.label)
            corpus = replace(corpus, kind=kind)
        if not settings.system_utterance:
            blocks = tuple(block for block in corpus.blocks if block != self.system_utterance)
            corpus = replace(corpus, blocks=blocks)
        if settings.observers:
            own = own_target(corpus, settings)
            corpus = replace(corpus, target=own + settings.observers * (self.observers - own))
        return corpus
