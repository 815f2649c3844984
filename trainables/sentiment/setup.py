"""From what the user asked for to a task that is ready to run."""

from pathlib import Path
from typing import Any

import numpy as np

from search_spaces import Space, load_space
from trainables.errors import StudyError
from trainables.request import Request
from trainables.sentiment.cohort import Cohort, assemble
from trainables.sentiment.corpus import Corpus
from trainables.sentiment.demo import demo_corpus
from trainables.sentiment.embeddings import encoder_identity
from trainables.sentiment.findings import EVERYONE
from trainables.sentiment.hazumi import load_hazumi, load_sister
from trainables.sentiment.hazumi_source import RELEASES
from trainables.sentiment.method import Method
from trainables.sentiment.methods import METHODS
from trainables.sentiment.protocol import deal, derive
from trainables.sentiment.settings import Settings
from trainables.sentiment.task import SentimentTask


def prepare(request: Request) -> SentimentTask:
    space = load_space(
        "sentiment",
        request.space or ("demo" if request.dataset == "demo" else "extended"),
        settings=Settings.model_fields,
        methods=request.methods,
        overrides=request.overrides,
    )
    settings, methods = Settings.parse(space.settings), {m: METHODS[m] for m in space.methods}
    data = Path(request.data) if request.data else None
    corpus = demo_corpus() if request.dataset == "demo" else load_hazumi(request.dataset, data)
    sister, notes = None, []
    if settings.sister and corpus.name in RELEASES:
        try:
            sister = load_sister(corpus.name, data)
            notes.append(f"The users of {sister.name} are added to every training set.")
        except StudyError as error:
            notes.append(f"The sister corpus is not used: {error}")
    return build_task(corpus, space, settings, methods, request.seed, sister=sister, notes=notes)


def build_task(
    corpus: Corpus,
    space: Space,
    settings: Settings,
    methods: dict[str, Method],
    seed: int,
    *,
    sister: Corpus | None = None,
    tested: Corpus | None = None,
    notes: list[str] | None = None,
) -> SentimentTask:
    cohort = assemble(settings, corpus, sister, tested)
    folds = _folds(cohort, seed)
    rows = len(cohort.rows_of(np.concatenate([cohort.own, cohort.extra])))
    for name, method in methods.items():
        if method.most_rows and rows > method.most_rows:
            raise StudyError(
                f"{name} takes up to {method.most_rows:,} rows, and there are {rows:,}"
            )
    facts: dict[str, Any] = {
        "synthetic": corpus.synthetic,
        "labels": corpus.digest(),
        "inputs": corpus.input_digest(),
        "sister": sister.name if sister else None,
        "other_data": [c.digest() + c.input_digest() for c in (sister, tested) if c],
        "encoder": encoder_identity(settings.encoder)
        if any(b.text for b in cohort.blocks)
        else None,
    }
    described = [*_describe(corpus, cohort), *corpus.notes, *(notes or [])]
    return SentimentTask(corpus.name, space, seed, cohort, methods, folds, facts, described)


def _folds(cohort: Cohort, seed: int) -> dict[str, np.ndarray]:
    settings, users = cohort.settings, cohort.own
    needed = max(settings.folds, -(-settings.inner_folds * settings.folds // (settings.folds - 1)))
    if len(users) < needed:
        raise StudyError(
            f"{len(users)} users are too few for {settings.folds} folds with {settings.inner_folds} "
            f"inner folds, which need {needed}. Lower them with --set folds=N --set inner_folds=N."
        )
    dealt = deal(users, settings.folds, derive(seed, "folds"))
    scorable = [user for user in users if cohort.scorable(user)]
    if not all(len(np.setdiff1d(scorable, held)) for held in dealt):
        raise StudyError(
            f"only {len(scorable)} of {len(users)} users have both labels among their query rows, "
            "which is too few to score. Check the label, its threshold and support_size."
        )
    return {f"fold-{k}": held for k, held in enumerate(dealt, 1)} | {EVERYONE: cohort.tested}


def _describe(corpus: Corpus, cohort: Cohort) -> list[str]:
    positives = int(cohort.label[: len(corpus.user)].sum())
    widths = ", ".join(
        f"{width} from the text {block.columns[0]}" if block.text else f"{width} {block.modality}"
        for block, width in zip(cohort.blocks, cohort.widths, strict=True)
    )
    lines = [
        f"{corpus.name}{' (synthetic data)' * corpus.synthetic}: {len(corpus.user):,} rows, "
        f"{len(cohort.own)} users, {positives:,} positive ({positives / len(corpus.user):.0%}).",
        f"{sum(cohort.widths):,} inputs: {widths}.",
    ]
    if unscored := [cohort.names[user] for user in cohort.own if not cohort.scorable(user)]:
        named = ", ".join(unscored[:10]) + ", ..." * (len(unscored) > 10)
        lines.append(f"Not scored, having one class in the query ({len(unscored)}): {named}.")
    return lines
