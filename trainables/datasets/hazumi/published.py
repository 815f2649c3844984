"""The scores of Li, Takeda and Hara. Each is the average of five folds, which are not published."""

from collections.abc import Mapping, Sequence
from typing import Any

TABLE_1_METHODS = (
    "svc",
    "vnn",
    "dann",
    "man-l2",
    "man-nll",
    "mada",
    "maml",
    "metadann",
    "metadacnn",
)
TABLE_1 = {
    "hazumi1902": (0.622, 0.622, 0.608, 0.626, 0.624, 0.606, 0.636, 0.648, 0.648),
    "hazumi1911": (0.661, 0.631, 0.631, 0.655, 0.655, 0.641, 0.638, 0.639, 0.677),
}
TABLE_2_METHODS = ("svc", "vnn", "metadacnn")
TABLE_2 = {
    ("hazumi1902", "linguistic"): (0.631, 0.605, 0.646),
    ("hazumi1902", "audio"): (0.605, 0.576, 0.609),
    ("hazumi1902", "video"): (0.551, 0.526, 0.521),
    ("hazumi1911", "linguistic"): (0.644, 0.602, 0.638),
    ("hazumi1911", "audio"): (0.654, 0.654, 0.694),
    ("hazumi1911", "video"): (0.599, 0.583, 0.541),
}

# A study with any other value of these has other inputs or labels than the paper, or more help.
AS_IN_THE_PAPER: dict[str, list[Any]] = {
    "encoder": ["google-bert/bert-base-multilingual-cased"],
    "system_utterance": [False],
    "target": ["label"],
    "observers": [0],
    "sister": [False],
    "history": [0],
    "personal": [0],
    "threshold": [None, 5],
    "label": [None, "binary"],
    "support": ["first", "balanced"],
    "support_size": [10],
}


def is_like_the_papers(settings: Mapping[str, Any]) -> bool:
    """A setting that a stored study predates was as in the paper."""
    return all(settings.get(name, same[0]) in same for name, same in AS_IN_THE_PAPER.items())


def published_scores(corpus: str, modalities: Sequence[str]) -> dict[str, float]:
    """Return each method's AUC. The paper has none for two of the three modalities together."""
    if "all" in modalities or len(modalities) == 3:
        return dict(zip(TABLE_1_METHODS, TABLE_1[corpus], strict=True))
    if len(modalities) == 1:
        return dict(zip(TABLE_2_METHODS, TABLE_2[corpus, modalities[0]], strict=True))
    return {}
