"""The nested protocol, as the engine's task: a search for each outer fold, and one for all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from search_spaces import Space
from trainables.search.task import (
    Arrays,
    Budget,
    Curve,
    Demand,
    Findings,
    Outcome,
    Refit,
    Search,
    Trial,
    best_trials,
    derive,
)
from trainables.sentiment.blend import support_gain
from trainables.sentiment.cohort import Cohort
from trainables.sentiment.committee import ADAPTED, both_scores, fit_committee
from trainables.sentiment.features import Scaler
from trainables.sentiment.findings import EVERYONE, conclude
from trainables.sentiment.method import Member, Method, Support
from trainables.sentiment.model import to_arrays
from trainables.sentiment.neighbours import disagreement
from trainables.sentiment.network import ENCODER
from trainables.sentiment.pool import Pool
from trainables.sentiment.protocol import ITEM_FOLDS, deal, item_folds
from trainables.sentiment.scoring import auc

# Raise it when a change to training or scoring must keep new trials apart from stored ones.
REVISION = 2
CPU_BUDGET = Budget(trials=12, wave=4)
GPU_BUDGET = Budget(trials=256, wave=64, seeds=4, repeats=2)
CACHE_BYTES = 300e6  # of prepared splits, on each worker


@dataclass
class Split:
    scaler: Scaler
    pool: Pool
    held: dict[int, Tensor]  # scaled inputs of each user who is not trained on


@dataclass
class SentimentTask:
    dataset: str
    space: Space
    seed: int
    cohort: Cohort
    methods: dict[str, Method]
    folds: dict[str, np.ndarray]  # each fold's test users
    facts: dict[str, Any]  # about the data: digests, and what the summary says of it
    notes: list[str]
    table_notes: Sequence[str] = ()  # those of `notes` that tell how a user's files were read
    budget: Budget = CPU_BUDGET
    kind: str = "sentiment"
    _splits: dict[tuple[str, int], Split] = field(default_factory=dict)

    def identity(self) -> dict[str, Any]:
        return self.facts | {"revision": REVISION, "setting": self.cohort.settings.model_dump()}

    def outdated(self, identity: Mapping[str, Any]) -> str:
        is_per_user = "support" in identity["setting"]
        if is_per_user and identity.get("revision", 1) < REVISION:
            return (
                "held-out users' support no longer depends on their labels, kernel-ridge keeps no "
                "training rows, and training and calibration changed with them"
            )
        return ""

    def describe(self) -> list[str]:
        return self.notes

    def searches(self) -> list[Search]:
        return [Search(method, fold) for fold in self.folds for method in self.methods]

    def default_budget(self, gpu: bool) -> Budget:
        usual, settings = GPU_BUDGET if gpu else CPU_BUDGET, self.cohort.settings
        seeds, repeats = settings.seeds or usual.seeds, settings.repeats or usual.repeats
        return Budget(usual.trials, usual.wave, seeds, repeats)

    def demand(self) -> Demand:
        width = self.cohort.settings.components or self.cohort.raw.shape[1]
        # Six float32 copies of the first layer, and about 16 MB of activations.
        member = 6 * 4 * width * ENCODER[0] + 16_000_000
        seeds = self.budget.seeds
        return Demand(2**30, member * seeds, max(1, 4 // seeds), max(1, 256 // seeds))

    def costs(self, search: Search) -> tuple[float, float]:
        """In fits of one model."""
        settings, seeded = self.cohort.settings, self.methods[search.method].seeded
        fits = settings.inner_folds * self.budget.repeats
        parts = self.refit_parts(search, [])
        if seeded:
            return fits * self.budget.seeds, (1 + parts) * settings.models
        return fits, parts * settings.top

    def speed(self, gpus: float) -> None:
        """Unknown: methods differ too much. The progress display measures it."""

    def evaluate(
        self,
        search: Search,
        configs: Sequence[Mapping[str, Any]],
        earlier: list[Curve],
        device: str,
    ) -> list[Outcome]:
        """The published configuration may train for longer than the rest, and so on its own."""
        groups = groupby(configs, _stops)
        return [o for _, alike in groups for o in self._validate(search, list(alike), device)]

    def _validate(
        self, search: Search, configs: Sequence[Mapping[str, Any]], device: str
    ) -> list[Outcome]:
        """Each training user is scored by models from the inner folds that leave that user out."""
        method, cohort = self.methods[search.method], self.cohort
        seeds = self.budget.seeds if method.seeded else 1
        stops = _stops(configs[0])
        scores = {  # (stops, configs, 2, rows), averaged over seeds and repeats
            user: np.zeros(
                (len(stops), len(configs), 2, len(cohort.label[cohort.rows(user)])), "f4"
            )
            for user in self.training_users(search.fold)
        }
        for inner in range(self.budget.repeats * cohort.settings.inner_folds):
            split, seed = (
                self.inner_split(search.fold, inner),
                derive(self.seed, search.fold, inner),
            )
            members = [Member(c, derive(seed, k)) for c in configs for k in range(seeds)]
            for at, (_, state) in enumerate(method.fit(split.pool, members, seed, device)):
                for user, x in split.held.items():
                    found = both_scores(method, state, *self._with_support(user, x, device))
                    by_config = found.reshape(len(configs), seeds, 2, -1).mean(1)
                    scores[user][at] += by_config / self.budget.repeats
        curves = np.mean([self._auc(u, s) for u, s in scores.items() if cohort.scorable(u)], axis=0)
        everyone = np.concatenate(list(scores.values()), axis=-1)
        return [_outcome(stops, curves[:, k], everyone[:, k]) for k in range(len(configs))]

    def select(self, search: Search, trials: Sequence[Trial]) -> list[Trial]:
        """The best few, then the published configuration, to be scored beside them."""
        best = best_trials(trials, self.cohort.settings.top)
        return best + [trial for trial in trials[:1] if trial.number == 0 and trial not in best]

    def refit_parts(self, search: Search, chosen: Sequence[Trial]) -> int:
        """One on all the training side's rows, then one for each fold of any shared items."""
        if self.cohort.items is None or search.fold == EVERYONE:
            return 1
        return 1 + ITEM_FOLDS

    def refit(self, search: Search, chosen: Sequence[Trial], part: int, device: str) -> Arrays:
        if part:
            return self._refit_without_items(search, chosen, part - 1, device)
        method, cohort, fold = self.methods[search.method], self.cohort, search.fold
        settings, seed = cohort.settings, derive(self.seed, search.fold, "refit")
        split = self._split(fold, -1, self.folds[fold], seed)
        entries = {"tuned": chosen[: settings.top]}
        if fold != EVERYONE and len(chosen) > 1 and (first := [t for t in chosen if t.number == 0]):
            entries["untuned"] = first
        committees = {
            entry: fit_committee(method, split.pool, trials, settings.models, seed, device)
            for entry, trials in entries.items()
        }
        arrays = to_arrays(split.scaler, committees["tuned"]) if fold == EVERYONE else {}
        training = self.training_users(fold)
        arrays["training_gain"] = self._gains(
            {user: split.scaler(cohort.raw[cohort.rows(user)]) for user in training}
        )
        if not split.held:
            return arrays
        tests = [self._with_support(user, x, device) for user, x in split.held.items()]
        for entry, committee in committees.items():
            arrays[entry] = np.hstack([committee.scores(x, support) for x, support in tests])
        arrays["gain"] = self._gains(split.held)
        encoded = method.encode(committees["tuned"].states[0], torch.cat([x for x, _ in tests]))
        if encoded is not None:
            users = np.repeat(list(split.held), [len(x) for x, _ in tests])
            label = cohort.label[cohort.rows_of(self.folds[fold])]
            arrays["disagreement"] = disagreement(encoded, label, users)
        return arrays

    def _refit_without_items(
        self, search: Search, chosen: Sequence[Trial], item_fold: int, device: str
    ) -> Arrays:
        cohort, seed = self.cohort, derive(self.seed, search.fold, "items", item_fold)
        scaler, pool = cohort.training_side(
            self.training_users(search.fold), seed, np.flatnonzero(self.item_folds() == item_fold)
        )
        method, settings = self.methods[search.method], cohort.settings
        committee = fit_committee(
            method, pool, chosen[: settings.top], settings.models, seed, device
        )
        scores = [
            committee.scores(
                *self._with_support(user, scaler(cohort.raw[cohort.rows(user)]), device)
            )
            for user in self.folds[search.fold]
        ]
        return {f"items-{item_fold}": np.hstack(scores)}

    def _gains(self, inputs: Mapping[int, Tensor]) -> np.ndarray:
        """Each user's `support_gain`, end to end."""
        gains = [support_gain(x, x[self.cohort.support(user)]) for user, x in inputs.items()]
        return np.concatenate([gain.ravel() for gain in gains])

    def item_folds(self) -> np.ndarray:
        assert self.cohort.items is not None
        return item_folds(self.cohort.items, derive(self.seed, "items"))

    def conclude(self, refits: Mapping[Search, Refit], model: Path) -> Findings:
        return conclude(self, refits, model)

    def training_users(self, fold: str) -> np.ndarray:
        return np.setdiff1d(self.cohort.own, self.folds[fold])

    def inner_split(self, fold: str, inner: int) -> Split:
        count, users = self.cohort.settings.inner_folds, self.training_users(fold)
        seed = derive(self.seed, fold, "deal", inner // count)
        held = deal(users, self.cohort.kin[users], count, seed)
        return self._split(fold, inner, held[inner % count], derive(self.seed, fold, inner, "pool"))

    def _split(self, fold: str, inner: int, held: np.ndarray, seed: int) -> Split:
        if split := self._splits.get((fold, inner)):
            return split
        cohort = self.cohort
        scaler, pool = cohort.training_side(np.setdiff1d(self.training_users(fold), held), seed)
        split = Split(scaler, pool, {user: scaler(cohort.raw[cohort.rows(user)]) for user in held})
        if inner >= 0 and (len(self._splits) + 1) * pool.x.nbytes < CACHE_BYTES:
            self._splits[fold, inner] = split
        return split

    def _with_support(self, user: int, x: Tensor, device: str) -> tuple[Tensor, Support]:
        x, rows = x.to(device), self.cohort.support(user)
        return x, Support(x[rows], x.new_tensor(self.cohort.label[self.cohort.rows(user)][rows]))

    def _auc(self, user: int, scores: np.ndarray) -> np.ndarray:
        rows = self.cohort.rows(user)
        query = self.cohort.query[rows]
        return auc(scores[..., ADAPTED, query], self.cohort.label[rows][query])


def _stops(config: Mapping[str, Any]) -> tuple[int, ...]:
    steps = config.get("steps")
    return steps if isinstance(steps, tuple) else (0,)


def _outcome(stops: Sequence[int], curve: np.ndarray, scores: np.ndarray) -> Outcome:
    finite = np.isfinite(scores).all(axis=(1, 2))
    points = {
        stop: float(value) for stop, value, ok in zip(stops, curve, finite, strict=True) if ok
    }
    if not finite.all():
        reason = f"diverged: scores were not finite at step {stops[finite.argmin()]}"
        return Outcome("failed", curve=points, reason=reason)
    best = int(curve.argmax())
    chosen = {"steps": stops[best]} if stops[best] else {}
    return Outcome("complete", float(curve[best]), points, dict(chosen), predictions=scores[best])
