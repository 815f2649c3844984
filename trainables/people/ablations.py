"""The changes that `--ablate` tries in a per-user study, one at a time."""

from collections.abc import Sequence

from trainables.core.space import Space
from trainables.core.task import Ablation
from trainables.people.data.corpus import Block
from trainables.people.data.features import modalities_of
from trainables.people.methods import METHODS
from trainables.people.settings import Settings

SUPPORT_SIZES = (2, 6, 10, 20)


def ablation_groups(
    settings: Settings, space: Space, blocks: Sequence[Block]
) -> dict[str, list[Ablation]]:
    other_support = "balanced" if settings.support == "first" else "first"
    other_sizes = [size for size in SUPPORT_SIZES if size != settings.support_size]
    return {
        "modalities": _each_modality(blocks),
        "support": [Ablation("support", other_support)],
        "support-size": [Ablation("support_size", size) for size in other_sizes],
        "adaptation": _no_adaptation(space),
        "additions": _without_each_addition(settings),
    }


def _each_modality(blocks: Sequence[Block]) -> list[Ablation]:
    modalities = sorted(modalities_of(blocks))
    if len(modalities) == 1:
        return []
    return [Ablation("modalities", modality) for modality in modalities]


def _no_adaptation(space: Space) -> list[Ablation]:
    """α is the rate of adaptation in the built-in methods. In a user's own, it may be anything."""
    built_in = [method for method in space.methods if method in METHODS]
    if not any("alpha" in space.methods[method] for method in built_in):
        return []
    return [Ablation("alpha" if len(built_in) == len(space.methods) else "built-in.alpha", 0)]


def _without_each_addition(settings: Settings) -> list[Ablation]:
    """Turn each addition off, and bring the committee down to one configuration."""
    off = settings.additions | {"top": 1}
    return [
        Ablation(name, value) for name, value in off.items() if getattr(settings, name) != value
    ]
