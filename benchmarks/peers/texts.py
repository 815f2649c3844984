"""What a user would otherwise run on rated English texts. Each sees its training texts alone."""

import copy
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_union

from trainables.core.hardware import best_device, has_bf16
from trainables.encoders.pretrained import loading

ENCODER, EPOCHS, RATE, BATCH = "FacebookAI/roberta-base", 3, 2e-5, 16
SORTED_TOGETHER = 50  # batches, as transformers' `group_by_length` has it


def tfidf_ridge(texts: pd.Series, label: pd.Series, new: pd.Series) -> np.ndarray:
    """Words, pairs of words and character n-grams, with the penalty chosen on five folds."""
    vectoriser = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2),
    )
    folds = KFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(Ridge(), {"alpha": np.logspace(-1, 2, 7)}, cv=folds)
    search.fit(vectoriser.fit_transform(texts), label)
    return np.asarray(search.predict(vectoriser.transform(new)))


def stock_fine_tune(
    texts: pd.Series, label: pd.Series, new: pd.Series, encoder: str = ENCODER
) -> np.ndarray:
    """The usual recipe, on a standardised label. A tenth of the texts choose the epoch."""
    torch.manual_seed(0)
    device, rng = best_device(), np.random.default_rng(0)
    with loading(encoder) as transformers:
        tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            encoder, num_labels=1
        ).to(device)
    target = torch.tensor(((label - label.mean()) / label.std()).to_numpy("f4"), device=device)
    validation, training = np.split(rng.permutation(len(texts)), [len(texts) // 10])
    steps = EPOCHS * -(-len(training) // BATCH)
    optimiser = torch.optim.AdamW(model.parameters(), RATE, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, steps // 10, steps)

    def outputs(batch: pd.Series) -> Any:
        inputs = tokenizer(
            list(batch), padding=True, truncation=True, max_length=256, return_tensors="pt"
        )
        with torch.autocast(device, torch.bfloat16, has_bf16(device)):
            return model(**inputs.to(device)).logits[:, 0].float()

    @torch.no_grad()
    def predict(own: pd.Series) -> np.ndarray:
        model.eval()
        parts = [outputs(own.iloc[at : at + BATCH]) for at in range(0, len(own), BATCH)]
        return np.asarray(torch.cat(parts).cpu().numpy())

    best, kept = -np.inf, model.state_dict()
    for _ in range(EPOCHS):
        model.train()
        for batch in _by_length(rng.permutation(training), texts.str.len().to_numpy()):
            optimiser.zero_grad()
            (outputs(texts.iloc[batch]) - target[batch]).square().mean().backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimiser.step()
            schedule.step()
        r = np.corrcoef(predict(texts.iloc[validation]), label.iloc[validation])[0, 1]
        if r > best:
            best, kept = r, copy.deepcopy(model.state_dict())
    model.load_state_dict(kept)
    return np.asarray(predict(new) * label.std() + label.mean())


def _by_length(rows: np.ndarray, lengths: np.ndarray) -> list[np.ndarray]:
    """Make batches that need little padding."""
    groups = np.split(rows, range(SORTED_TOGETHER * BATCH, len(rows), SORTED_TOGETHER * BATCH))
    ordered = np.concatenate([own[np.argsort(-lengths[own])] for own in groups])
    return np.split(ordered, range(BATCH, len(ordered), BATCH))
