"""The text study as the engine's task: one search, a refit, and one scoring of the test set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from trainables.core.arrays import Arrays
from trainables.core.identity import PROTOCOL, Identity, Version
from trainables.core.space import Space
from trainables.core.summary import FORMAT, TextSettings, TextSummary, as_changes
from trainables.core.task import Costs, Findings, SearchResult, Task, WorkerNeeds
from trainables.core.trials import Budget, Curve, Outcome, Search, Trial, best_trials
from trainables.labels.kinds import Graded
from trainables.tables.spreadsheets import safe_for_spreadsheets
from trainables.text import costs
from trainables.text.backbone import Backbone
from trainables.text.checkpoint import Checkpoint
from trainables.text.feeder import Feeder
from trainables.text.findings import (
    experiment_result,
    exported_members,
    method_result,
    study_tables,
)
from trainables.text.protocol import METHOD, SEARCH, Protocol, experiment_search
from trainables.text.pruning import FEWEST_CURVES, MedianPruner
from trainables.text.refit import Refit, refit
from trainables.text.stored_model import TextDescription, export
from trainables.text.validation import validate
from trainables.text.versions import METHOD_VERSION

GPU_WAVE = 8


@dataclass(frozen=True)
class Provenance:
    """A study's provenance is the data that it ran on, stored under these names."""

    rows: int
    labels: str  # a digest of the texts and their labels
    translations: str  # a digest
    encoder: str
    test: str | None  # the file's name
    not_searched: list[str]  # hyperparameters that could do nothing with this data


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
    row_numbers: np.ndarray  # of each original text in its file
    text_column: str
    label_column: str
    bands: tuple[float, ...]
    backbone: Backbone
    feeder: Feeder
    checkpoint: Checkpoint | None  # with the whole vocabulary, for the export: the driver's alone
    budget: Budget = field(default_factory=lambda: Budget(trials=1, wave=1))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"checkpoint": None}

    def identity(self) -> Identity:
        data = {"synthetic": self.synthetic, **asdict(self.provenance)}
        versions = {PROTOCOL: self.protocol_version, METHOD: METHOD_VERSION}
        return Identity(self.dataset, self.seed, data, self.protocol.settings, self.space, versions)

    def searches(self) -> list[Search]:
        return self.protocol.searches()

    def default_budget(self, gpu: bool) -> Budget:
        return Budget(self.protocol.settings.trials, wave=GPU_WAVE if gpu else FEWEST_CURVES)

    def trials_asked(self) -> int | None:
        return (
            self.protocol.settings.trials if "trials" in as_changes(self.space.overrides) else None
        )

    def worker_needs(self) -> WorkerNeeds:
        lengths = self.feeder.texts.lengths
        return costs.worker_needs(self.backbone, lengths, self.protocol.settings.batch_size)

    def costs(self, search: Search) -> Costs:
        lengths, parameters = self.feeder.texts.lengths, self.space.methods[search.method]
        return costs.operations(self.protocol, self.backbone, lengths, search, parameters)

    def speed(self, gpus: float) -> float:
        return costs.operations_a_second(gpus)

    def evaluate(
        self,
        search: Search,
        configs: Sequence[Mapping[str, Any]],
        earlier: list[Curve],
        device: str,
    ) -> list[Outcome]:
        pruner = MedianPruner(earlier)
        return [
            validate(self.protocol, self.backbone, self.feeder, search, config, pruner, device)
            for config in configs
        ]

    def select(
        self, search: Search, complete: Sequence[Trial], with_predictions: Callable[[Trial], Trial]
    ) -> list[Trial]:
        return list(map(with_predictions, best_trials(complete, self.protocol.settings.top)))

    def refit_parts(self, search: Search, chosen: Sequence[Trial]) -> int:
        """Each voter is a part. An experiment has none."""
        if search != SEARCH:
            return 0
        return len(chosen) + 1 if self.protocol.settings.probe else len(chosen)

    def refit(self, search: Search, chosen: Sequence[Trial], part: int, device: str) -> Refit:
        return refit(self.protocol, self.backbone, self.feeder, chosen, part, device)

    def read_refit(self, arrays: Arrays) -> Refit:
        return Refit.from_arrays(arrays)

    def conclude(self, results: Mapping[Search, SearchResult[Refit]], model: Path) -> Findings:
        protocol, search = self.protocol, results[SEARCH]
        tables = study_tables(protocol, search, self.row_numbers)
        self._export(model, search.refits)
        settings = protocol.settings.model_dump(exclude={"translations"})
        summary = TextSummary(
            format=FORMAT,
            task="intimacy",
            dataset=self.dataset,
            space=self.space.name,
            changes=as_changes(self.space.overrides),
            seed=self.seed,
            budget=self.budget,
            metric=f"{protocol.metric.label} on the test set",
            rows=self.provenance.rows,
            test_rows=len(protocol.test),
            test=self.provenance.test,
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
            methods={METHOD: method_result(protocol, search, tables["scores"])},
            label_kind=Graded.name,
            exported=METHOD,
            model=exported_members(search),
            label=self.label_column,
            columns=[self.text_column],
        )
        files = {"predictions.csv": safe_for_spreadsheets(tables["predictions"])}
        return Findings(summary, tables, files)

    def _export(self, folder: Path, refits: Sequence[Refit]) -> None:
        assert self.checkpoint
        description = TextDescription(
            task="intimacy",
            dataset=self.dataset,
            synthetic=self.synthetic,
            text=self.text_column,
            members=len(refits),
            architecture=self.backbone.architecture,
        )
        members = [refit.trained_weights for refit in refits]
        export(folder, description, self.checkpoint, self.feeder.texts.vocabulary, members)
