"""The papers' own figures."""

from collections.abc import Sequence

_METHODS = ["svc", "vnn", "dann", "man-l2", "man-nll", "mada", "maml", "metadann", "metadacnn"]

# Li, Takeda and Hara, Table 1: the average of five folds, which are not published.
_TABLE_1 = {
    "hazumi1902": (0.622, 0.622, 0.608, 0.626, 0.624, 0.606, 0.636, 0.648, 0.648),
    "hazumi1911": (0.661, 0.631, 0.631, 0.655, 0.655, 0.641, 0.638, 0.639, 0.677),
}
# Their Table 2: SVC, VNN and MetaDACNN.
_TABLE_2 = {
    ("hazumi1902", "linguistic"): (0.631, 0.605, 0.646),
    ("hazumi1902", "audio"): (0.605, 0.576, 0.609),
    ("hazumi1902", "video"): (0.551, 0.526, 0.521),
    ("hazumi1911", "linguistic"): (0.644, 0.602, 0.638),
    ("hazumi1911", "audio"): (0.654, 0.654, 0.694),
    ("hazumi1911", "video"): (0.599, 0.583, 0.541),
}


def published_auc(dataset: str, method: str, modalities: Sequence[str]) -> float | None:
    if "all" in modalities or len(modalities) == 3:
        return dict(zip(_METHODS, _TABLE_1.get(dataset, ()), strict=False)).get(method)
    row = _TABLE_2.get((dataset, ",".join(modalities)), ())
    return dict(zip(("svc", "vnn", "metadacnn"), row, strict=False)).get(method)


# Chen, Chang, Tao and Zhang, SemEval-2023 Task 9. Test figures are on the whole official test set.
MINT_LANGUAGES = [
    "Arabic",
    "Chinese",
    "Dutch",
    "English",
    "French",
    "Hindi",
    "Italian",
    "Korean",
    "Portuguese",
    "Spanish",
]
MINT_TEST = {
    "all, pooled": "0.616 (the winner)",
    "seen, averaged": "0.65",
    "unseen, averaged": "0.38",
}
MINT_TABLE_2 = {"mse": "0.576", "focal-paper": "0.675"}
MINT_TABLE_3 = {
    "Chinese and Arabic": "0.858",
    "English and Portuguese": "0.885",
    "Spanish and French": "0.748",
    "5-fold": "0.855",
    "10-fold": "0.861",
}
