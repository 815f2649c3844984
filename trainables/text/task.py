"""The text study as the engine's task: searches in each fold, refits, and one scoring."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from trainables.core.arrays import Arrays
from trainables.core.identity import PROTOCOL, Identity, Version
from trainables.core.pieces import NOTHING_MADE, Made
from trainables.core.space import Config, Space
from trainables.core.summary import FORMAT, TextSettings, TextSummary, as_changes
from trainables.core.task import Costs, Findings, SearchResult, Task, WorkerNeeds
from trainables.core.trials import Budget, Curve, Outcome, Search, Trial
from trainables.encoders.checkpoint import Checkpoint
from trainables.text import costs
from trainables.text.backbone import Backbone
from trainables.text.effects import measure_effects
from trainables.text.export import export_model
from trainables.text.findings import Scorecard, experiment_result
from trainables.text.methods import FINE_TUNE, HEAD, WHOLE
from trainables.text.methods.base import Refit, TextMethod
from trainables.text.methods.head import HeadSearch
from trainables.text.parameters import WITH_ONE_ENCODER
from trainables.text.protocol import EXPERIMENT, FINAL, Protocol, experiment_search
from trainables.text.pruning import FEWEST_CURVES
from trainables.text.tables import study_tables

GPU_WAVE, HEAD_WAVE = 8, 16


@dataclass(frozen=True)
class Provenance:
    """A study's provenance is the data that it ran on, stored under these names."""

    rows: int
    labels: str  # a digest of the texts and their labels
    translations: str  # a digest
    encoder: str
    test: str | None  # the file's name
    not_searched: list[str]  # hyperparameters that could do nothing with this data
    second_encoder: str | None = None
    unlabelled: str | None = None  # a digest
    metric: str | None = None  # if it is not the label's usual one


@dataclass
class TextTask(Task[Refit]):
    dataset: str
    space: Space
    seed: int
    notes: list[str]
    synthetic: bool
    protocol: Protocol
    protocol_version: Version
    provenance: Provenance
    methods: dict[str, TextMethod]  # experiments are run by the first
    row_numbers: np.ndarray  # of each original text in its file
    text_column: str
    label_column: str
    bands: tuple[float, ...]
    unlabelled_test_texts: int  # how many of the test texts are trained on, with no label
    backbones: list[Backbone]
    checkpoints: list[Checkpoint]  # with the whole vocabulary, for the export: the driver's alone
    budget: Budget = field(default_factory=lambda: Budget(trials=1, wave=1))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"checkpoints": []}

    def identity(self) -> Identity:
        data = {"synthetic": self.synthetic, **asdict(self.provenance)}
        versions = {PROTOCOL: self.protocol_version}
        versions |= {name: method.version for name, method in self.methods.items()}
        return Identity(self.dataset, self.seed, data, self.protocol.settings, self.space, versions)

    def particulars(self) -> object:
        protocol, columns = self.protocol, (self.text_column, self.label_column)
        rows = self.row_numbers, protocol.rows.language, self.unlabelled_test_texts
        return columns, rows, self.bands, protocol.kind, protocol.settings

    def searches(self) -> list[Search]:
        own = [Search(name, fold) for name in self.methods for fold in self.protocol.folds]
        return [*own, *map(experiment_search, self.protocol.experiments)]

    def _method(self, search: Search) -> TextMethod:
        name = next(iter(self.methods)) if search.fold == EXPERIMENT else search.method
        return self.methods[name]

    def default_budget(self, gpu: bool) -> Budget:
        wave = GPU_WAVE if gpu else HEAD_WAVE if HEAD in self.methods else FEWEST_CURVES
        return Budget(self.protocol.settings.trials, wave)

    def trials_asked(self) -> int | None:
        return (
            self.protocol.settings.trials if "trials" in as_changes(self.space.overrides) else None
        )

    def most_trials(self, search: Search) -> int | None:
        return None if search.method == HEAD else self.protocol.settings.fine_tunes

    def largest_pack(self, search: Search) -> int | None:
        return None if search.method == HEAD else 1

    def follows(self, search: Search) -> Search | None:
        return Search(HEAD, search.fold) if search.method == FINE_TUNE else None

    def worker_needs(self) -> WorkerNeeds:
        return costs.worker_needs(self.protocol, self.backbones, list(self.methods))

    def costs(self, search: Search) -> Costs:
        own = self._method(search).costs(search, self.space.methods[search.method])
        if search.fold == EXPERIMENT:
            return Costs(own.trial, 0)
        if search != self.searches()[0]:
            return own
        return Costs(own.trial, own.refit, costs.embedding(self.backbones, HEAD in self.methods))

    def speed(self, gpus: float) -> float:
        return costs.operations_a_second(gpus)

    def scored_rows(self) -> int:
        texts = sum(len(self.protocol.folds[fold]) for fold in self.protocol.scored_folds)
        return texts * (len(self.methods) + 2)

    def evaluate(
        self,
        search: Search,
        configs: Sequence[Mapping[str, Any]],
        earlier: list[Curve],
        device: str,
        made: Made = NOTHING_MADE,
    ) -> list[Outcome]:
        method = self._method(search)
        return [method.evaluate(search, config, earlier, device) for config in configs]

    def select(
        self, search: Search, complete: Sequence[Trial], with_predictions: Callable[[Trial], Trial]
    ) -> list[Trial]:
        if search.fold == EXPERIMENT:
            return list(complete)
        return self._method(search).select(search, complete, with_predictions)

    def refit_parts(self, search: Search, chosen: Sequence[Trial]) -> int:
        """Each voter is a part, and the final head's effects one more. An experiment has none."""
        if search.fold == EXPERIMENT:
            return 0
        return len(chosen) + 1 if search == Search(HEAD, FINAL) else len(chosen)

    def refit(
        self, search: Search, chosen: Sequence[Trial], part: int, device: str, made: Made
    ) -> Refit:
        method = self._method(search)
        if part < len(chosen):
            return method.refit(search, chosen, part, device)
        assert isinstance(method, HeadSearch)
        effects = measure_effects(
            method, search, chosen[0].config, self.space.methods[HEAD], device
        )
        return Refit(part, np.zeros(0), {}, effects)

    def read_refit(self, arrays: Arrays) -> Refit:
        return Refit.from_arrays(arrays)

    def _shown(self, method: str, config: Config) -> Config:
        """Leave out what `fine-tune` took from its head, and what could do nothing."""
        idle = [] if method == WHOLE else list(self.provenance.not_searched)
        idle += [] if self.protocol.settings.second_encoder else list(WITH_ONE_ENCODER)
        own = self.space.methods[method]
        return {name: value for name, value in config.items() if name in own and name not in idle}

    def conclude(self, results: Mapping[Search, SearchResult[Refit]], model: Path) -> Findings:
        protocol, scorecard = self.protocol, Scorecard(self.protocol, self.methods, results)
        tables = study_tables(protocol, scorecard, self.row_numbers)
        export_model(
            model,
            scorecard.ensembles[FINAL].votes(),
            self.backbones,
            self.checkpoints,
            protocol.kind,
            dataset=self.dataset,
            synthetic=self.synthetic,
            text=self.text_column,
        )
        settings = protocol.settings.model_dump(exclude={"translations"})
        scored = "the test set" if len(protocol.folds) == 1 else "held-out texts"
        summary = TextSummary(
            format=FORMAT,
            task="intimacy",
            dataset=self.dataset,
            space=self.space.name,
            changes=as_changes(self.space.overrides),
            seed=self.seed,
            budget=self.budget,
            metric=f"{protocol.metric.label} on {scored}",
            rows=self.provenance.rows,
            test_rows=len(scorecard.rows),
            test=self.provenance.test,
            folds=len(protocol.scored_folds),
            unlabelled=len(protocol.unlabelled),
            unlabelled_test_texts=self.unlabelled_test_texts,
            synthetic=self.synthetic,
            labels=self.provenance.labels,
            settings=TextSettings(**settings | {"held_out": protocol.held_out}),
            languages=protocol.rows.languages(protocol.training),
            translated_into=protocol.rows.languages(protocol.rows.is_translation),
            bands=list(self.bands),
            not_searched=self.provenance.not_searched,
            experiments={
                name: experiment_result(protocol, plan, results[experiment_search(name)])
                for name, plan in protocol.experiments.items()
            },
            methods=scorecard.method_results(self._shown),
            label_kind=protocol.kind.name,
            exported=scorecard.exported,
            model=scorecard.exported_members(self._shown),
            label=self.label_column,
            columns=[self.text_column],
        )
        return Findings(summary, tables)
