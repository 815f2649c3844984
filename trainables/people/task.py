"""The per-user study as the engine's task: a search for each outer fold, and one for everyone."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from trainables.core.arrays import Arrays
from trainables.core.identity import PROTOCOL, Identity, Version
from trainables.core.pieces import NOTHING_MADE, Made, Piece
from trainables.core.space import Space
from trainables.core.summary import FORMAT, PeopleSettings, PeopleSummary, as_changes
from trainables.core.task import Ablation, Costs, Findings, Task, WorkerNeeds
from trainables.core.trials import Budget, Curve, Outcome, Search, Trial
from trainables.people.ablations import ablation_groups
from trainables.people.folds import EVERYONE, ITEM_FOLDS
from trainables.people.method import Method
from trainables.people.neural.network import ENCODER
from trainables.people.pieces import Configs, FoldsTerms, InnerFit
from trainables.people.protocol import Protocol
from trainables.people.refit import Diagnostic, Refit, Refitter
from trainables.people.scoring import tables
from trainables.people.scoring.explanations import feature_importance, score_by_labels
from trainables.people.scoring.findings import Scorecard
from trainables.people.scoring.held_out import Recipe, Results
from trainables.people.selection import to_refit
from trainables.people.splits import Splitter
from trainables.people.stored_model import InputSchema, export
from trainables.people.validation import Validator

VERSION = Version(
    5,
    "held-out users' support no longer depends on their labels, kernel-ridge keeps no training "
    "rows, and searches share their first trials and their fits",
)
CPU_BUDGET = Budget(trials=12, wave=12)
GPU_BUDGET = Budget(trials=256, wave=64, seeds=4, repeats=2)
SCORES_BYTES = 2**28  # that a pack is sent by the driver, at the most


@dataclass(frozen=True)
class Provenance:
    """A study's provenance is the data that it ran on."""

    labels: str  # a digest of who rated what
    digests: dict[str, Any]  # of the rest, under the names that a message calls them
    also_trained_on: str | None
    notes: Sequence[str]  # on how a user's files were read


@dataclass
class PeopleTask(Task[Refit]):
    dataset: str
    space: Space
    seed: int
    notes: list[str]
    synthetic: bool
    protocol: Protocol
    methods: dict[str, Method]
    schema: InputSchema
    provenance: Provenance
    published: Mapping[str, float] = field(default_factory=dict)  # scores, by method
    diagnostic: Diagnostic | None = None
    budget: Budget = CPU_BUDGET

    # A trial that TPE proposed from a fold's labels may never enter the search that this fold
    # scores. So only trials that no labels suggested can share their fits.
    common_trials = 36

    def __post_init__(self) -> None:
        self.splitter = Splitter(self.protocol)

    @property
    def inflated(self) -> bool:
        return self.protocol.settings.inflated

    def identity(self) -> Identity:
        data = {"labels": self.provenance.labels, **self.provenance.digests}
        versions = {PROTOCOL: VERSION} | {name: m.version for name, m in self.methods.items()}
        return Identity(self.dataset, self.seed, data, self.protocol.settings, self.space, versions)

    def particulars(self) -> object:
        cohort = self.protocol.cohort
        return self.schema, self.provenance, self.published, cohort.names, cohort.row

    def searches(self) -> list[Search]:
        return [Search(method, fold) for fold in self.protocol.folds for method in self.methods]

    def default_budget(self, gpu: bool) -> Budget:
        usual, settings = GPU_BUDGET if gpu else CPU_BUDGET, self.protocol.settings
        seeds, repeats = settings.seeds or usual.seeds, settings.repeats or usual.repeats
        return replace(usual, seeds=seeds, repeats=repeats)

    def ablations(self) -> dict[str, list[Ablation]]:
        return ablation_groups(self.protocol.settings, self.space, self.schema.blocks)

    def worker_needs(self) -> WorkerNeeds:
        width = self.protocol.settings.components or self.protocol.cohort.raw.shape[1]
        # A network has six float32 copies of its first layer, and about 16 MB of activations.
        member_bytes = 6 * 4 * width * ENCODER[0] + 16_000_000
        seeds, most = self.budget.seeds, SCORES_BYTES // self._scores_bytes()
        on_cpu, on_gpu = (max(1, min(members // seeds, most)) for members in (12, 256))
        return WorkerNeeds(2**30, member_bytes * seeds, on_cpu, on_gpu)

    def _scores_bytes(self) -> int:
        """Bound what one trial's fits give: two float32 scores of a row at each checkpoint."""
        parameters = [own for method in self.space.methods.values() for own in method.values()]
        checkpoints = max([1, *(len(own.checkpoints) for own in parameters)])
        scores = len(self.protocol.cohort.label) * math.prod(self.protocol.kind.shape)
        return 8 * checkpoints * scores * (1 + self.budget.repeats)

    def costs(self, search: Search) -> Costs:
        """The unit is the fit of one model."""
        protocol, settings = self.protocol, self.protocol.settings
        parts, repeats = self.refit_parts(search, []), self.budget.repeats
        fits, share = protocol.inner_splits(search.fold, repeats), 1.0
        if protocol.shares_splits:  # each with one other outer fold, and everyone's come free
            paid = 0 if search.fold == EVERYONE else protocol.inner_splits(search.fold, 1) / 2
            share = (paid + (repeats - 1) * settings.inner_folds) / fits
        if not self.methods[search.method].seeded:
            return Costs(
                fits,
                parts * settings.top,
                share_if_common=share,
                fresh_fits=parts,
                voters=settings.top,
            )
        untuned = search.fold != EVERYONE and self.space.is_searched(search.method)
        refit = (parts + untuned) * settings.models
        return Costs(fits * self.budget.seeds, refit, share_if_common=share, fresh_fits=parts)

    def scored_rows(self) -> int:
        recipes = 2 * len(self.methods) + 3  # each as it starts, and tuned, and the baseline
        return recipes * len(self.protocol.cohort.label)

    def pieces(self, search: Search, configs: Configs) -> list[Piece]:
        pieces: list[Piece] = []
        if self.splitter.is_personal(self.methods[search.method]):
            pieces.append(FoldsTerms.of(search.fold))
        if configs:
            pieces += self._validator(search).fits(configs)
        return pieces

    def make(self, piece: Piece, device: str) -> Arrays:
        if isinstance(piece, FoldsTerms):
            return self.splitter.personal_terms(piece.fold)
        assert isinstance(piece, InnerFit)
        return self._validator(piece.search).fit(piece.inner, piece.configs, device)

    def evaluate(
        self,
        search: Search,
        configs: Configs,
        earlier: list[Curve],
        device: str,
        made: Made = NOTHING_MADE,
    ) -> list[Outcome]:
        return self._validator(search).outcomes(configs, device, made)

    def _validator(self, search: Search) -> Validator:
        method = self.methods[search.method]
        return Validator(self.protocol, self.splitter, method, search, self.budget)

    def select(
        self, search: Search, complete: Sequence[Trial], with_predictions: Callable[[Trial], Trial]
    ) -> list[Trial]:
        score = self.protocol.voting_score(search.fold)
        return to_refit(complete, with_predictions, score, self.protocol.settings.top)

    def refit_parts(self, search: Search, chosen: Sequence[Trial]) -> int:
        """The first part trains on every item, and each other one leaves out a fold of them."""
        if self.protocol.cohort.shares_items and search.fold != EVERYONE:
            return 1 + ITEM_FOLDS
        return 1

    def refit(
        self, search: Search, chosen: Sequence[Trial], part: int, device: str, made: Made
    ) -> Refit:
        method = self.methods[search.method]
        refitter = Refitter(self.protocol, self.splitter, method, search.fold, chosen, device, made)
        if part == 0:
            return refitter.on_every_item(self.diagnostic)
        return refitter.without_items(part - 1)

    def read_refit(self, arrays: Arrays) -> Refit:
        return Refit.from_arrays(arrays)

    def conclude(self, results: Results, model: Path) -> Findings:
        protocol, cohort = self.protocol, self.protocol.cohort
        searched = [m for m in self.methods if self.budget.trials > 1 and self.space.is_searched(m)]
        scorecard = Scorecard(protocol, results, list(self.methods), searched)
        export(
            model,
            self.schema,
            scorecard.predictions[scorecard.exported].ensembles[EVERYONE],
            self.methods,
            {name: results[Search(name, EVERYONE)].refits[0] for name in self.methods},
            dataset=self.dataset,
            synthetic=self.synthetic,
        )
        by_row = {"predictions": tables.by_row(protocol, scorecard, cohort.own)}
        if len(cohort.tested):
            by_row["test_predictions"] = tables.by_row(protocol, scorecard, cohort.tested)
        exported = Recipe(list(self.methods)), scorecard.predictions[scorecard.exported]
        every_table = {
            "users": tables.by_user(protocol, scorecard),
            "importance": feature_importance(protocol, results, *exported),
            "support": score_by_labels(protocol, results, *exported),
            **by_row,
        }
        if self.diagnostic:
            every_table[self.diagnostic.table] = tables.measured(protocol, results, self.diagnostic)
        return Findings(self._summary(scorecard), every_table)

    def _summary(self, scorecard: Scorecard) -> PeopleSummary:
        protocol, cohort = self.protocol, self.protocol.cohort
        unscored = cohort.names[cohort.own[~protocol.scorable[cohort.own]]].tolist()
        return PeopleSummary(
            format=FORMAT,
            task="sentiment",
            dataset=self.dataset,
            space=self.space.name,
            changes=as_changes(self.space.overrides),
            seed=self.seed,
            budget=self.budget,
            metric=protocol.metric.title,
            rows=int(cohort.sizes(cohort.own).sum()),
            users=len(cohort.own),
            scored_users=len(cohort.own) - len(unscored),
            unscored_users=unscored,
            features=cohort.raw.shape[1],
            synthetic=self.synthetic,
            inflated=self.inflated,
            notes=list(self.provenance.notes),
            also_trained_on=self.provenance.also_trained_on,
            labels=self.provenance.labels,
            settings=PeopleSettings(**protocol.settings.model_dump()),
            methods=scorecard.method_results(self.published),
            label_kind=protocol.kind.name,
            exported=scorecard.exported,
            model=scorecard.exported_members(),
            label=self.schema.columns.label,
            columns=list(cohort.layout.named_columns()),
        )
