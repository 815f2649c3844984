"""From what the user asked for to a task that is ready to run."""

from pathlib import Path
from typing import Any

import numpy as np

from analysis.store import INFLATED
from search_spaces import Space, check_names, load_space
from trainables.cells import some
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

FEW_QUERY_ROWS = 5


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
        corpus, tested = (demo_corpus(), None) if demo else load_table(request, settings)
        unsupported: dict[str, Any] = {"sister": False, "system_utterance": False}
        if corpus.observers is None:
            unsupported["observers"] = 0.0
        if not corpus.columns.order:
            unsupported["history"] = 0.0
            notes.append("With no --order, a seeded shuffle picks each user's support rows.")
        settings = settings.model_copy(update=unsupported)
    _check_emphasis(settings, corpus)
    return build_task(
        corpus, space, settings, methods, request.seed, sister=sister, tested=tested, notes=notes
    )


def _check_emphasis(settings: Settings, corpus: Corpus) -> None:
    """The built-in entries are Hazumi's, and do nothing on a table that lacks their modalities."""
    built_in = load_space("sentiment", "extended", settings=Settings.model_fields).settings
    given = dict((settings.emphasis or {}).items() - built_in["emphasis"].items())
    check_names(given, list(dict.fromkeys(b.modality for b in corpus.blocks)), "key of emphasis")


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
    try:
        folds = _folds(cohort, corpus.folds, seed)
        _refuse_constant_inputs(cohort)
    except StudyError as error:
        left_out = [note for note in corpus.notes if note.startswith("Left out")]  # perhaps why
        raise StudyError(" ".join([str(error), *left_out])) from None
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
    table_notes = [*corpus.notes, *(tested.notes if tested else ())]
    described = [*_describe(corpus, cohort), *table_notes, *(notes or [])]
    if settings.inflated:
        described.append(INFLATED)
    if holding := [name for name, method in methods.items() if method.holds_rows]:
        described.append(
            f"The model will hold training rows and their labels, since {' and '.join(holding)} "
            "cannot do without them."
        )
    return SentimentTask(
        corpus.name, space, seed, cohort, methods, folds, facts, described, table_notes
    )


def _folds(cohort: Cohort, fixed: np.ndarray | None, seed: int) -> dict[str, np.ndarray]:
    settings, users, kin = cohort.settings, cohort.own, cohort.kin
    distinct = len(np.unique(kin))
    if fixed is not None:
        of_user = fixed[cohort.starts[users]]
        dealt = [users[of_user == name] for name in sorted(set(of_user), key=lambda n: (len(n), n))]
        first = np.unique(kin, return_index=True)[1][kin]
        if len(parted := users[of_user != of_user[first]]):
            raise StudyError(
                f"the user {cohort.names[parted[0]]} repeats the rows and labels of "
                f"{cohort.names[first[parted[0]]]}, so --fold must put both in one fold"
            )
    elif distinct >= settings.folds:
        dealt = deal(users, kin, settings.folds, derive(seed, "folds"))
    else:
        dealt = [users]
    if distinct - max(len(np.unique(kin[held])) for held in dealt) < settings.inner_folds:
        folds = settings.folds if fixed is None else len(dealt)
        copies = f" ({len(users) - distinct} more copy them)" if distinct < len(users) else ""
        raise StudyError(
            f"{distinct} users{copies} are too few for {folds} folds that each leave "
            f"{settings.inner_folds} inner folds. Lower them with --set folds=N and "
            "--set inner_folds=N; 2 of each need 4 users."
        )
    if len(cohort.tested) and not any(map(cohort.scorable, cohort.tested)):
        raise StudyError("no user of the --test file has both labels among their query rows.")
    scorable = [user for user in users if cohort.scorable(user)]
    if not all(len(np.setdiff1d(scorable, held)) for held in dealt):
        raise StudyError(
            f"only {len(scorable)} of {len(users)} users have both labels among their query rows, "
            "which is too few to score. Check the label, its threshold and support_size."
        )
    return {f"fold-{k}": held for k, held in enumerate(dealt, 1)} | {EVERYONE: cohort.tested}


def _refuse_constant_inputs(cohort: Cohort) -> None:
    """A per-user score compares a user's query rows, so something must tell them apart."""
    for user in filter(cohort.scorable, cohort.own):
        raw = cohort.raw[cohort.rows(user)][cohort.query[cohort.rows(user)]]
        if (np.fmax.reduce(raw) > np.fmin.reduce(raw)).any():  # which pass over missing cells
            return
    raise StudyError(
        "every feature is constant within each user, so no model could rank a user's rows, and "
        "every score would be 0.5. Add a feature that changes from row to row, or a --text column."
    )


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
        named = some(unscored, 10)
        lines.append(f"Not scored, having one class in the query ({len(unscored)}): {named}.")
    queries = [cohort.query[cohort.rows(user)].sum() for user in cohort.own]
    if np.median(queries) < FEW_QUERY_ROWS:
        lines.append(
            f"Most users have under {FEW_QUERY_ROWS} rows to score beyond their "
            f"{cohort.settings.support_size} support rows, so the score is rough. "
            "A smaller --set support_size=N leaves more."
        )
    return lines
