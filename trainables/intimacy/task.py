"""The text study, as the engine's task: one search, a refit, and one scoring of the test set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from search_spaces import Space
from trainables.hardware import cpu_flops
from trainables.intimacy.augmentation import Rows
from trainables.intimacy.checkpoint import Checkpoint
from trainables.intimacy.corpus import Columns
from trainables.intimacy.experiments import Experiment
from trainables.intimacy.findings import METHOD, SEARCH, conclude
from trainables.intimacy.settings import Settings
from trainables.intimacy.splits import Split, hold_out, split_after_augmenting, validation_splits
from trainables.intimacy.trainer import Workbench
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

PAUSES = 2  # validations in a trial's first split; later splits have one
CURVES_TO_PRUNE = 4
CPU_EFFICIENCY = 0.7  # of the rate of a bare matrix product
GPU_FLOPS = 2e13  # assumed, for the forecast alone


@dataclass
class IntimacyTask:
    dataset: str
    space: Space
    seed: int
    settings: Settings
    columns: Columns
    rows: Rows
    edges: tuple[float, ...]
    training: np.ndarray  # original rows
    test: np.ndarray
    held_out: tuple[str, ...]
    experiments: dict[str, Experiment]
    workbench: Workbench
    checkpoint: Checkpoint | None  # with the whole vocabulary, for the export: the driver's alone
    vocabulary: np.ndarray  # the workbench's rows of it
    facts: dict[str, Any]
    notes: list[str]
    budget: Budget = Budget(1, 1)  # noqa: RUF009  (it is frozen)
    kind: str = "intimacy"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"checkpoint": None}

    def identity(self) -> dict[str, Any]:
        return self.facts | {
            "setting": self.settings.model_dump(exclude={"translations", "trials"})
        }

    def outdated(self, identity: Mapping[str, Any]) -> str:
        same_data = identity.get("labels") == self.facts["labels"]
        if same_data and "twins" in self.facts and "twins" not in identity:
            return "near copies of a text now stay on one side of every split, and it has some"
        return ""

    def describe(self) -> list[str]:
        return self.notes

    def searches(self) -> list[Search]:
        return [SEARCH, *(Search(name, "experiment", vital=False) for name in self.experiments)]

    def default_budget(self, gpu: bool) -> Budget:
        return Budget(self.settings.trials, wave=8 if gpu else CURVES_TO_PRUNE)

    def demand(self) -> Demand:
        """Four float32 copies of the weights and one in bf16, and a long batch's activations."""
        config = self.workbench.architecture.config
        weights = sum(array.nbytes for array in self.workbench.weights.values())
        tokens = self.settings.batch_size * np.quantile(np.diff(self.workbench.starts), 0.99)
        activations = tokens * config["num_hidden_layers"] * config["hidden_size"] * 60
        small = weights < 20e6  # too small to keep two cores busy
        return Demand(2**30, int(4.5 * weights + activations), 1, 1, whole_machine=not small)

    def costs(self, search: Search) -> tuple[float, float]:
        """Floating-point operations, at the middle of each range."""
        parameters, architecture = self.space.methods[search.method], self.workbench.architecture
        config: dict[str, Any] = {
            n: np.mean(p.range) if p.range else p.value or 0 for n, p in parameters.items()
        }
        config["epochs"] = config["epochs"] or parameters["epochs"].choices[0]
        trained = architecture.config["num_hidden_layers"] - architecture.frozen
        layer = 24 * architecture.config["hidden_size"] ** 2 * np.diff(self.workbench.starts).mean()

        def cost(training: np.ndarray, scored: np.ndarray) -> float:
            passes = 3 * config["epochs"] * len(training) + PAUSES * len(scored)
            return float(layer * trained * passes)

        trial = sum(cost(*rows) for rows in self.validation_rows(search, config))
        if search != SEARCH:
            return trial, 0
        everything = self._whole().training_rows(self.rows, config)
        once = (
            layer
            * (architecture.frozen + self.settings.probe * trained)
            * (len(everything) + len(self.test))
        )
        return trial, once + self.settings.top * cost(everything, self.test)

    def speed(self, gpus: float) -> float:
        return gpus * GPU_FLOPS if gpus else CPU_EFFICIENCY * cpu_flops()

    def evaluate(
        self,
        search: Search,
        configs: Sequence[Mapping[str, Any]],
        earlier: list[Curve],
        device: str,
    ) -> list[Outcome]:
        return [self._validate(search, config, earlier, device) for config in configs]

    def select(self, search: Search, trials: Sequence[Trial]) -> list[Trial]:
        return best_trials(trials, self.settings.top)

    def refit_parts(self, search: Search, chosen: Sequence[Trial]) -> int:
        return len(chosen) + self.settings.probe if search == SEARCH else 0

    def refit(self, search: Search, chosen: Sequence[Trial], part: int, device: str) -> Arrays:
        """A chosen configuration, trained afresh from the pretrained weights, or the probe."""
        rows, bench, whole = self.rows, self.workbench, self._whole()
        if part < len(chosen):
            config, seed = chosen[part].config, derive(self.seed, "refit", chosen[part].number)
            model, used = bench.new_model(seed, device), whole.training_rows(rows, config)
            next(bench.fine_tune(model, rows.text[used], rows.label[used], config, seed, device))
        else:
            model, used = bench.new_model(0, device), whole.originals
            bench.fit_head(model, rows.text[used], rows.label[used], device)
        predictions = bench.predict(model, rows.text[self.test], device)
        if not np.isfinite(predictions).all():
            raise FloatingPointError(f"model {part + 1} diverged on all the training data")
        return {f"test/{part}": predictions} | {
            f"member/{part}/{name}": p.detach().cpu().numpy()
            for name, p in model.named_parameters()
            if p.requires_grad
        }

    def conclude(self, refits: Mapping[Search, Refit], model: Path) -> Findings:
        return conclude(self, refits, model)

    def _whole(self) -> Split:
        return hold_out(self.rows, self.training, self.test)

    def validation_rows(
        self, search: Search, config: Mapping[str, Any]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Rows to train on and rows to score, for each split. Every trial gets the same."""
        rows, settings, seed = self.rows, self.settings, derive(self.seed, "validation")
        own = Experiment("", True, settings.validation, self.held_out)
        plan = own if search.method == METHOD else self.experiments[search.method]

        def thinned(split: Split) -> Split:
            shuffled = split.originals[np.argsort(rows.order[split.originals])]
            count = max(2, round(settings.trial_share * len(shuffled)))
            return replace(split, originals=shuffled[:count])

        whole = self._whole()
        if plan.leaky:
            pairs = [split_after_augmenting(rows, thinned(whole), config, seed)]
        else:
            splits = validation_splits(rows, whole.originals, plan.scheme, plan.held_out, seed)
            pairs = [(thinned(split).training_rows(rows, config), split.scored) for split in splits]
        for training, scored in pairs:
            yield training, scored[np.argsort(rows.order[scored])[: settings.validation_rows]]

    def _validate(
        self, search: Search, config: Mapping[str, Any], earlier: list[Curve], device: str
    ) -> Outcome:
        """The curve is the mean r of the splits so far, by the percentage of the trial done."""
        rows, bench = self.rows, self.workbench
        pairs = list(self.validation_rows(search, config))
        curve: Curve = {}
        scores, predictions = np.zeros(len(pairs)), [np.zeros(0)] * len(pairs)
        for k, (training, scored) in enumerate(pairs):
            seed, pauses = derive(self.seed, "split", k), 1 if k else PAUSES
            model = bench.new_model(seed, device)
            texts, labels = rows.text[training], rows.label[training]
            for pause in bench.fine_tune(model, texts, labels, config, seed, device, pauses):
                percent = round(100 * (k + pause / pauses) / len(pairs))
                predictions[k] = bench.predict(model, rows.text[scored], device)
                if not np.ptp(predictions[k]) > 0:
                    reason = f"diverged: predictions were constant or not finite at {percent}%"
                    return Outcome("failed", curve=curve, reason=reason)
                scores[k] = np.corrcoef(predictions[k], rows.label[scored])[0, 1]
                curve[percent] = float(scores[: k + 1].mean())
                others = [other[percent] for other in earlier if percent in other]
                if percent < 100 and is_weak(curve[percent], others):
                    return Outcome("pruned", curve[percent], curve)
        return Outcome("complete", curve[100], curve, predictions=np.concatenate(predictions))


def is_weak(score: float, earlier: Sequence[float]) -> bool:
    """Below the median of earlier waves' trials at the same point."""
    return len(earlier) >= CURVES_TO_PRUNE and score < float(np.median(earlier))
