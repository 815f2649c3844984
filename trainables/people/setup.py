"""From a corpus and a space to a per-user task that is ready to run."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from search_spaces.loader import load_space
from trainables.core.names import check_names
from trainables.core.request import Request
from trainables.core.seeds import derive
from trainables.core.space import Space
from trainables.core.summary import INFLATED, unscored_note
from trainables.encoders.pretrained import encoder_identity, locate
from trainables.errors import StudyError
from trainables.labels.kinds import Binary, Classes
from trainables.labels.metric import Metric
from trainables.people.data.cohort import assemble
from trainables.people.data.corpus import Block, Corpus
from trainables.people.data.features import modalities_of
from trainables.people.folds import outer_folds, usual_inner_folds
from trainables.people.method import Method
from trainables.people.methods import find_method
from trainables.people.methods.own import OwnMethod
from trainables.people.protocol import Protocol
from trainables.people.settings import Settings
from trainables.people.stored_model import InputSchema
from trainables.people.task import PeopleTask, Provenance
from trainables.tables.reading import key

FEW_QUERY_ROWS = 5


def asked_space(
    request: Request,
    default: str,
    settings: Collection[str],
    presets: Mapping[str, Mapping[str, Any]] | None = None,
) -> Space:
    """Load the request's space or the `default`. See `load_space` for `settings` and `presets`."""
    return load_space(
        "sentiment",
        request.space or default,
        settings=settings,
        methods=request.methods,
        overrides=request.overrides,
        own={name: OwnMethod(name).space() for name in request.methods if ":" in name},
        presets=presets,
    )


def asked_metric(request: Request, corpus: Corpus) -> Metric | None:
    return corpus.kind.metric_named(request.metric) if request.metric else None


def build_task(
    corpus: Corpus,
    space: Space,
    settings: Settings,
    seed: int,
    *,
    metric: Metric | None = None,
    extra: Corpus | None = None,
    tested: Corpus | None = None,
    notes: Sequence[str] = (),
) -> PeopleTask:
    """The `extra` corpus joins every training set, and `tested` is scored once, at the end."""
    check_names(settings.emphasis or (), modalities_of(corpus.blocks), "key of emphasis")
    if settings.rolling and not corpus.columns.order:
        raise StudyError("support=rolling needs --order, to say which labels are earlier")
    methods = {name: find_method(name) for name in space.methods}
    cohort = assemble(settings, corpus, extra, tested)
    try:
        folds = outer_folds(cohort, corpus.folds, settings, seed)
        if "inner_folds" not in space.settings:
            inner_folds = usual_inner_folds(folds, settings.inner_folds)
            settings = settings.model_copy(update={"inner_folds": inner_folds})
        protocol = Protocol(
            cohort, settings, corpus.kind, metric or corpus.kind.metric, folds, seed
        )
        _refuse_too_few_to_score(protocol)
        _refuse_constant_inputs(protocol)
    except StudyError as error:
        left_out = [note for note in corpus.notes if note.startswith("Left out")]  # perhaps why
        raise StudyError(" ".join([str(error), *left_out])) from None
    _refuse_too_many_rows(methods, len(corpus.user) + (len(extra.user) if extra else 0))

    provenance = _provenance(protocol, corpus, extra, tested)
    schema = InputSchema(
        blocks=list(cohort.layout.blocks),
        encoder=locate(settings.encoder),
        encoder_layer=settings.encoder_layer,
        columns=corpus.columns,
        headers=_headers_in_use(corpus, cohort.layout.blocks),
        threshold=corpus.kind.threshold if isinstance(corpus.kind, Binary) else None,
        classes=corpus.kind.names if isinstance(corpus.kind, Classes) else (),
        rolling=settings.rolling,
        support_size=settings.support_size,
        scale=corpus.scale(),
        seed=seed,
    )
    return PeopleTask(
        dataset=corpus.name,
        space=space,
        seed=seed,
        notes=[
            *_describe(corpus, protocol),
            *provenance.notes,
            *notes,
            *_warnings(settings, methods),
        ],
        synthetic=corpus.synthetic,
        protocol=protocol,
        methods=methods,
        schema=schema,
        provenance=provenance,
    )


def _headers_in_use(corpus: Corpus, blocks: Sequence[Block]) -> dict[str, str]:
    names = [*vars(corpus.columns).values(), *(name for block in blocks for name in block.columns)]
    return {key(name): corpus.headers.get(key(name), name) for name in names if name}


def _provenance(
    protocol: Protocol, corpus: Corpus, extra: Corpus | None, tested: Corpus | None
) -> Provenance:
    embeds = any(block.text for block in protocol.cohort.layout.blocks)
    earlier = protocol.cohort.earlier
    digests = {
        "inputs": corpus.input_digest(),
        "folds": f"{derive([held.tolist() for held in protocol.folds.values()]):08x}",
        "order": f"{derive(earlier.tolist()):08x}" if earlier is not None else None,
        "metric": protocol.metric.label,
        "also_trained_on": extra.name if extra else None,
        "other_data": [c.digest() + c.input_digest() for c in (extra, tested) if c],
        "encoder": encoder_identity(protocol.settings.encoder) if embeds else None,
    }
    notes = [*corpus.notes, *(tested.notes if tested else ())]
    return Provenance(corpus.digest(), digests, extra.name if extra else None, notes)


def _refuse_too_few_to_score(protocol: Protocol) -> None:
    cohort = protocol.cohort
    if len(cohort.tested) and not _labels_differ(protocol, cohort.tested):
        raise StudyError("no user of the --test file has different labels among their query rows.")
    if not all(_labels_differ(protocol, protocol.training_users(fold)) for fold in protocol.folds):
        scorable = cohort.own[protocol.scorable[cohort.own]]
        raise StudyError(
            f"only {len(scorable)} of {len(cohort.own)} users have different labels among their "
            "query rows, which is too few to score. Check the label, its threshold and "
            "support_size."
        )


def _labels_differ(protocol: Protocol, users: np.ndarray) -> bool:
    label = protocol.query_of(users).label
    return bool(protocol.scorable[users].any() and len(np.unique(label)) > 1)


def _refuse_constant_inputs(protocol: Protocol) -> None:
    """A per-user score compares a user's query rows, so something must tell them apart."""
    cohort = protocol.cohort
    if protocol.settings.rolling or not protocol.metric.per_user:
        return
    for user in cohort.own[protocol.scorable[cohort.own]]:
        raw = cohort.raw[cohort.rows(user)][cohort.query[cohort.rows(user)]]
        raw = np.delete(raw, cohort.layout.of_the_order(), axis=1)
        if not np.array_equal(raw[1:], raw[:-1], equal_nan=True):
            return
    raise StudyError(
        "every feature is constant within each user, so no model could rank a user's rows, and "
        "every score would be chance. Add a feature that changes from row to row, or a --text "
        "column."
    )


def _refuse_too_many_rows(methods: Mapping[str, Method], rows: int) -> None:
    for name, method in methods.items():
        if method.most_rows and rows > method.most_rows:
            raise StudyError(
                f"{name} takes up to {method.most_rows:,} rows, and there are {rows:,}"
            )


def _describe(corpus: Corpus, protocol: Protocol) -> list[str]:
    cohort, layout = protocol.cohort, protocol.cohort.layout
    title = f"{corpus.name} (synthetic data)" if corpus.synthetic else corpus.name
    widths: Counter[str] = Counter()
    for block, width in zip(layout.blocks, layout.widths, strict=True):
        widths[f"from the text {block.columns[0]}" if block.text else block.modality] += width
    lines = [
        f"{title}: {len(corpus.user):,} rows, {len(cohort.own):,} users, "
        f"{corpus.kind.describe(corpus.label)}.",
        f"{widths.total():,} inputs: {', '.join(f'{n} {name}' for name, n in widths.items())}.",
    ]
    if unscored := cohort.names[cohort.own[~protocol.scorable[cohort.own]]].tolist():
        lines.append(unscored_note(unscored, 10))
    queries = [cohort.query[cohort.rows(user)].sum() for user in cohort.own]
    if np.median(queries) < FEW_QUERY_ROWS:
        lines.append(
            f"Most users have under {FEW_QUERY_ROWS} rows to score beyond their "
            f"{protocol.settings.support_size} support rows, so the score is rough. "
            "A smaller --set support_size=N leaves more."
        )
    return lines


def _warnings(settings: Settings, methods: Mapping[str, Method]) -> list[str]:
    lines = [INFLATED] if settings.inflated else []
    if holding := [name for name, method in methods.items() if method.holds_rows]:
        lines.append(
            f"The model will hold training rows and their labels, since {' and '.join(holding)} "
            "cannot do without them."
        )
    return lines
