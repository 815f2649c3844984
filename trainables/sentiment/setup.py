"""From what the user asked for to a task that is ready to run."""

from pathlib import Path
from typing import Any

import numpy as np

from search_spaces import Space, load_space
from trainables.errors import StudyError
from trainables.pretrained import encoder_identity
from trainables.request import Request
from trainables.search.task import derive
from trainables.sentiment.cohort import Cohort, assemble
from trainables.sentiment.corpus import Corpus
from trainables.sentiment.demo import demo_corpus
from trainables.sentiment.findings import EVERYONE
from trainables.sentiment.hazumi import load_hazumi, load_sister
from trainables.sentiment.hazumi_source import RELEASES
from trainables.sentiment.method import Method
from trainables.sentiment.methods import find_method
from trainables.sentiment.own import OwnMethod
from trainables.sentiment.protocol import deal
from trainables.sentiment.settings import Settings
from trainables.sentiment.table import load_table
from trainables.sentiment.task import SentimentTask


def prepare(request: Request) -> SentimentTask:
    own = {name: OwnMethod(name) for name in request.methods if ":" in name}
    space = load_space(
        "sentiment",
        request.space or ("demo" if request.dataset == "demo" else "extended"),
        settings=Settings.model_fields,
        methods=request.methods,
        overrides=request.overrides,
        own={name: method.space() for name, method in own.items()},
    )
    settings, methods = Settings.parse(space.settings), {m: find_method(m) for m in space.methods}
    sister, tested, notes = None, None, []
    if request.dataset in RELEASES:
        data = Path(request.data) if request.data else None
        corpus = load_hazumi(request.dataset, data)
        try:
            sister = load_sister(corpus.name, data) if settings.sister else None
        except StudyError as error:
            notes.append(f"The sister corpus is not used: {error}")
        notes += [f"The users of {sister.name} are added to every training set."] if sister else []
    else:
        demo = request.dataset == "demo"
        corpus, tested = (demo_corpus(), None) if demo else load_table(request, settings.threshold)
        unsupported: dict[str, Any] = {"sister": False, "system_utterance": False}
        if corpus.observers is None:
            unsupported["observers"] = 0.0
        if not corpus.columns.order and settings.history:
            unsupported["history"] = 0.0  # a file sorted by label would leak through it
            notes.append("With no --order, earlier rows are not used.")
        settings = settings.model_copy(update=unsupported)
    return build_task(
        corpus, space, settings, methods, request.seed, sister=sister, tested=tested, notes=notes
    )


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
    folds = _folds(cohort, corpus.folds, seed)
    rows = len(cohort.rows_of(np.concatenate([cohort.own, cohort.extra])))
    for name, method in methods.items():
        if method.most_rows and rows > method.most_rows:
            raise StudyError(
                f"{name} takes up to {method.most_rows:,} rows, and there are {rows:,}"
            )
    facts: dict[str, Any] = {
        "synthetic": corpus.synthetic,
        "folds": f"{derive([held.tolist() for held in folds.values()]):08x}",
        "code": {name: m.digest() for name, m in methods.items() if isinstance(m, OwnMethod)},
        "labels": corpus.digest(),
        "inputs": corpus.input_digest(),
        "sister": sister.name if sister else None,
        "other_data": [c.digest() + c.input_digest() for c in (sister, tested) if c],
        "encoder": encoder_identity(settings.encoder)
        if any(b.text for b in cohort.blocks)
        else None,
    }
    described = [
        *_describe(corpus, cohort),
        *corpus.notes,
        *(tested.notes if tested else ()),
        *(notes or []),
    ]
    return SentimentTask(corpus.name, space, seed, cohort, methods, folds, facts, described)


def _folds(cohort: Cohort, fixed: np.ndarray | None, seed: int) -> dict[str, np.ndarray]:
    settings, users = cohort.settings, cohort.own
    if fixed is not None:
        of_user = fixed[cohort.starts[users]]
        dealt = [users[of_user == name] for name in sorted(set(of_user), key=lambda n: (len(n), n))]
    else:
        dealt = (
            deal(users, settings.folds, derive(seed, "folds"))
            if len(users) >= settings.folds
            else [users]
        )
    if len(users) - max(map(len, dealt)) < settings.inner_folds:
        folds = settings.folds if fixed is None else len(dealt)
        raise StudyError(
            f"{len(users)} users are too few for {folds} folds that each leave "
            f"{settings.inner_folds} inner folds. Lower them with --set folds=N and "
            "--set inner_folds=N; 2 of each need 4 users."
        )
    if len(cohort.tested) and not any(map(cohort.scorable, cohort.tested)):
        raise StudyError("no user of the --test file has both labels among their query rows")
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
