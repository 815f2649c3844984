"""From what the user asked for to a text task that is ready to run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from search_spaces import Parameter, Space, check_names, load_space
from trainables.errors import StudyError
from trainables.files import table_digest
from trainables.intimacy.augmentation import MINT_EDGES, RATIOS, Rows, edges_of, join_translations
from trainables.intimacy.checkpoint import load_checkpoint, tokenize, workbench_for
from trainables.intimacy.corpus import (
    TRANSLATION_COLUMNS,
    Columns,
    find_mint,
    read_texts,
    read_translations,
)
from trainables.intimacy.demo import demo_checkpoint, demo_texts
from trainables.intimacy.experiments import Experiment, experiments
from trainables.intimacy.findings import METHOD, SEARCH
from trainables.intimacy.settings import Settings
from trainables.intimacy.splits import grouped_folds, hold_out
from trainables.intimacy.task import IntimacyTask
from trainables.pretrained import encoder_identity
from trainables.request import Request
from trainables.search.task import derive

FEWEST_TEXTS, FEWEST_TEST_TEXTS = 100, 20
FEWEST_UNUSUAL = 3  # labels other than the commonest, in a set that is scored


@dataclass(frozen=True)
class Data:
    name: str
    columns: Columns
    train: pd.DataFrame
    test: pd.DataFrame | None
    test_name: str | None
    translations: pd.DataFrame
    edges: tuple[float, ...] | None
    notes: list[str] = field(default_factory=list)  # on how the files were read


def prepare(request: Request, has_gpu: Callable[[], bool]) -> IntimacyTask:
    demo = request.dataset == "demo-text"
    if demo:
        train, test, translations = demo_texts()
        data = Data(request.dataset, Columns(), train, test, "synthetic", translations, MINT_EDGES)
    else:
        path, data = _read(request)  # first, since asking for a GPU takes seconds
    name = request.space or ("demo" if demo else "tuned" if has_gpu() else "cpu")
    space = _load(name, methods=request.methods, overrides=request.overrides)
    settings = Settings.parse(space.settings)
    if not demo:
        table = Path(settings.translations or path.with_name("translations.csv"))
        if settings.translations or table.exists():
            data = replace(data, translations=read_translations(table, data.notes))
    return build_task(data, space, settings, request.seed, synthetic=demo)


def _load(name: str, **options: Any) -> Space:
    return load_space("intimacy", name, settings=Settings.model_fields, **options)


def _read(request: Request) -> tuple[Path, Data]:
    """The training file, and the data with no translations yet."""
    test = Path(request.test) if request.test else None
    if request.dataset == "mint":
        name, columns, edges = "mint", Columns(), MINT_EDGES
        path = find_mint(Path(request.data) if request.data else None)
        if not test and path.with_name("test_labeled.csv").exists():
            test = path.with_name("test_labeled.csv")
    else:
        if len(request.text) != 1 or not request.label:
            raise StudyError("a text study needs --label and one --text column")
        path, edges = Path(request.dataset), None
        name, columns = request.name, Columns(request.text[0], request.label, request.language)
    notes: list[str] = []
    train = read_texts(path, columns, request.keep, notes)
    tested = read_texts(test, columns, request.keep, notes) if test else None
    none = pd.DataFrame(columns=TRANSLATION_COLUMNS, dtype="str")
    return path, Data(name, columns, train, tested, test.name if test else None, none, edges, notes)


def build_task(
    data: Data, space: Space, settings: Settings, seed: int, synthetic: bool = False
) -> IntimacyTask:
    languages, edges = (
        sorted(set(data.train["language"])),
        data.edges or edges_of(data.train["label"]),
    )
    held_out = _held_out(settings, languages)
    rows, texts = join_translations(
        data.train, data.test, data.translations, edges, derive(seed, "order")
    )
    training, test = np.split(rows.originals, [len(data.train)])
    if (distinct := len(np.unique(rows.twin[training]))) < FEWEST_TEXTS:
        raise StudyError(
            f"{distinct} distinct texts, counting near copies once, are too few: a study needs "
            f"{FEWEST_TEXTS}"
        )
    if data.test is None:
        # Bands come from labels, and the test set must not depend on its own.
        test = grouped_folds(replace(rows, band=0 * rows.band), training, 5, derive(seed, "test"))[
            0
        ]
    training = hold_out(rows, training, test).originals
    _check_test_set(rows, training, test)
    searched = hold_out(
        rows, training, test, held_out if settings.validation == "languages" else ()
    )
    supply = rows.supply(searched.originals, searched.allowed)
    parameters, dead = _live_parameters(space.methods[METHOD], supply)
    plans = experiments(settings, held_out, languages, any(supply.values()))
    methods = {METHOD: parameters} | {
        name: _fixed(parameters, plan) for name, plan in plans.items()
    }

    checkpoint = demo_checkpoint() if settings.encoder == "demo" else load_checkpoint(settings)
    workbench, vocabulary = workbench_for(
        checkpoint.config,
        checkpoint.weights,
        settings,
        tokenize(checkpoint.tokenizer, texts),
        rows.label[training],
    )
    facts: dict[str, Any] = {
        "synthetic": synthetic,
        "rows": len(data.train),
        "labels": table_digest(pd.concat([data.train, data.test])),
        "translations": table_digest(data.translations),
        "encoder": encoder_identity(settings.encoder),
        "test": data.test_name,
        "not_searched": dead,
    }
    splittable = np.isin(rows.twin, rows.twin[rows.originals])
    if len(np.unique(rows.twin[splittable])) < len(np.unique(rows.text[splittable])):
        facts["twins"] = table_digest(pd.DataFrame({"twin": rows.twin}))
    task = IntimacyTask(
        dataset=data.name,
        space=replace(space, methods=methods),
        seed=seed,
        settings=settings,
        columns=data.columns,
        rows=rows,
        edges=edges,
        training=training,
        test=test,
        held_out=held_out,
        experiments=plans,
        workbench=workbench,
        checkpoint=checkpoint,
        vocabulary=vocabulary,
        facts=facts,
        notes=[],
    )
    for _, scored in task.validation_rows(SEARCH, {}):
        _check_labels(rows.label[scored], "a validation set")
    task.notes = [*_describe(task, data), *data.notes]
    return task


def _check_test_set(rows: Rows, training: np.ndarray, test: np.ndarray) -> None:
    if (distinct := len(np.unique(rows.twin[test]))) < FEWEST_TEST_TEXTS:
        raise StudyError(
            f"too few test texts: {distinct} distinct ones, where a correlation needs "
            f"{FEWEST_TEST_TEXTS}"
        )
    if (left := len(np.unique(rows.twin[training]))) < FEWEST_TEXTS // 2:
        raise StudyError(
            f"the test set repeats the training texts: only {left} others are left to train on"
        )
    _check_labels(rows.label[test], "the test set")


def _check_labels(label: np.ndarray, where: str) -> None:
    """A correlation that rests on one or two texts says nothing, and with none it has no value."""
    unusual = len(label) - np.unique(label, return_counts=True)[1].max(initial=0)
    if unusual < FEWEST_UNUSUAL:
        raise StudyError(
            f"only {unusual} of the {len(label)} labels in {where} differ from the commonest one, "
            f"and a correlation needs {FEWEST_UNUSUAL}: the rare labels are too few"
        )


def _held_out(settings: Settings, languages: list[str]) -> tuple[str, ...]:
    check_names(settings.held_out, languages, "language")
    usual = (
        ("Spanish", "French") if {"Spanish", "French"} < set(languages) else tuple(languages[-2:])
    )
    held_out = settings.held_out or usual
    if set(held_out) < set(languages):
        return held_out
    if settings.validation == "languages":
        raise StudyError(f"holding out {' and '.join(held_out)} leaves no language to train on")
    return ()


def _live_parameters(
    parameters: dict[str, Parameter], supply: dict[str, float]
) -> tuple[dict[str, Parameter], list[str]]:
    """Never search a knob that does nothing. Also returns the names of those left out."""
    live, dead = dict(parameters), []
    for name, most in supply.items():
        p = live[name]
        if p.searched and most <= min(p.range or p.choices):  # type: ignore[operator]
            live[name] = Parameter(value=most)
            dead.append(name)
        elif p.range:
            live[name] = replace(p, range=(p.range[0], min(p.range[1], most)))
    if live["gamma"].searched and "focal" not in (live["loss"].value, *live["loss"].choices):
        live["gamma"] = Parameter(value=0)
        dead.append("gamma")
    return live, dead


def _fixed(parameters: dict[str, Parameter], plan: Experiment) -> dict[str, Parameter]:
    """The paper's γ and ratios, and otherwise the published value, or mid-range if outside it."""
    paper, values = _load("paper").methods[METHOD], {}
    for name, p in parameters.items():
        values[name] = p.published if p.published is not None and p.offers(p.published) else p.value
        if values[name] is None and p.range:
            middle = float(np.sqrt(np.prod(p.range)) if p.log else np.mean(p.range))
            values[name] = round(middle) if p.integer else middle
        elif values[name] is None:
            values[name] = p.choices[0]
    values |= {name: paper[name].value if plan.augmented else 0 for name in RATIOS}
    values |= {"loss": plan.loss, "gamma": paper["gamma"].value}
    return {name: Parameter(value=value) for name, value in values.items()}  # type: ignore[arg-type]


def _describe(task: IntimacyTask, data: Data) -> Iterator[str]:
    label, rows = data.train["label"], task.rows
    languages = data.train["language"].value_counts()
    yield (
        f"{data.name}{' (synthetic data)' * task.facts['synthetic']}: {len(label):,} texts, labels "
        f"{label.min():g} to {label.max():g} (mean {label.mean():.3g}). "
        + ", ".join(f"{name} {count:,}" for name, count in languages.head(12).items())
        + "."
    )
    if data.test is None:
        yield f"With no --test file, {len(task.test):,} texts (20%) are set aside as the test set."
    else:
        repeats = len(label) - len(task.training)
        left_out = (
            f" {repeats} training rows (nearly) repeat one, and are left out." if repeats else ""
        )
        yield f"Test set: {len(task.test):,} texts ({data.test_name}).{left_out}"
    if copies := len(label) - len(np.unique(rows.twin[: len(label)])):
        yield f"{copies:,} texts (nearly) repeat another, and stay on its side of every split."
    if (translated := rows.language[rows.ratio >= 0]).size:
        yield f"{len(translated):,} translations, into {', '.join(np.unique(translated))}."
    else:
        yield "No translations, so nothing is augmented: see python -m trainables.translate."
    if dead := task.facts["not_searched"]:
        yield f"Left out of the search, because they would do nothing: {', '.join(dead)}."
