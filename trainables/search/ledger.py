"""The record of finished trials: Optuna's journal, which is the truth that MLflow copies."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState

from trainables.core.arrays import under_prefix, with_prefix
from trainables.core.folder import Folder
from trainables.core.seeds import derive
from trainables.core.space import Parameter
from trainables.core.trials import Outcome, Search, State, Trial
from trainables.search.waves import distributions

STATES: dict[State, TrialState] = {
    "complete": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "failed": TrialState.FAIL,
}


class _HeldLock:
    """The driver holds the folder's lock. Optuna's own would outlive a kill by 30 seconds."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        """Nothing was taken."""


def open_journal(path: Path) -> JournalStorage:
    """A crash or a full disk may have torn a line. The journal is cut there, to be redone."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if path.exists():
        lines = path.read_bytes().split(b"\n")[:-1]
        whole = list(takewhile(_is_entry, lines))
        if len(whole) < len(lines) - 1:
            shutil.copyfile(path, path.with_suffix(".damaged"))  # it has more than that line
        os.truncate(path, sum(len(line) + 1 for line in whole))
    return JournalStorage(JournalFileBackend(str(path), _HeldLock()))  # type: ignore[arg-type]


def _is_entry(line: bytes) -> bool:
    try:
        return "op_code" in json.loads(line.decode())
    except (ValueError, TypeError):
        return False


class Ledger:
    """A ledger keeps one search's trials in order, each as one line of the journal."""

    def __init__(
        self,
        journal: JournalStorage,
        folder: Folder,
        search: Search,
        parameters: Mapping[str, Parameter],
    ) -> None:
        self.search, self.parameters, self._folder = search, parameters, folder
        self._key = f"{search.method}-{search.fold}".replace(":", "-").replace(" ", "-")
        self._study = self._open(journal)
        whole = list(takewhile(self._has_its_predictions, self.history()))
        if len(whole) < len(self.history()):
            # Later trials were proposed from the torn one, so they are redone with it.
            optuna.delete_study(study_name=str(search), storage=journal)
            self._study = self._open(journal)
            self._study.add_trials(whole)
        self.count = len(whole)

    def _open(self, journal: JournalStorage) -> optuna.Study:
        return optuna.create_study(
            storage=journal, study_name=str(self.search), direction="maximize", load_if_exists=True
        )

    def _has_its_predictions(self, trial: FrozenTrial) -> bool:
        complete = trial.state == TrialState.COMPLETE
        return not complete or self._folder.is_whole(f"{self._key}/{trial.number}")

    def history(self) -> list[FrozenTrial]:
        return self._study.get_trials(deepcopy=False)

    def trials(self) -> list[Trial]:
        return [_thaw(frozen) for frozen in self.history()]

    def append(self, trial: Trial) -> None:
        assert trial.number == self.count
        outcome = trial.outcome
        searched = distributions(
            {
                name: p
                for name, p in self.parameters.items()
                if p.searched and p.offers(trial.config[name])
            }
        )
        if outcome.predictions is not None:
            arrays = {"validation": outcome.predictions} | with_prefix("kept", outcome.kept)
            self._folder.save(f"{self._key}/{trial.number}", arrays)
        self._study.add_trial(
            optuna.trial.create_trial(
                state=STATES[outcome.state],
                value=outcome.score,
                params={name: trial.config[name] for name in searched},
                distributions=searched,
                intermediate_values=outcome.curve,
                user_attrs={
                    "config": trial.config,
                    "reason": outcome.reason,
                    "started": trial.started,
                    "seconds": trial.seconds,
                    "host": trial.host,
                },
            )
        )
        self.count += 1

    def with_predictions(self, trial: Trial) -> Trial:
        arrays = self._folder.load(f"{self._key}/{trial.number}")
        predictions, kept = arrays["validation"], under_prefix("kept", arrays)
        return replace(trial, outcome=replace(trial.outcome, predictions=predictions, kept=kept))

    def refit_name(self, chosen: Sequence[Trial], part: int) -> str:
        """A refit is stored under its choice, so more trials that change nothing cost nothing."""
        choice = [t.number if t.share is None else [t.number, t.share] for t in chosen]
        return f"{self._key}/refit-{derive(choice):08x}-{part}"


def _thaw(frozen: FrozenTrial) -> Trial:
    notes = frozen.user_attrs
    state = next(name for name, known in STATES.items() if known == frozen.state)
    outcome = Outcome(state, frozen.value, frozen.intermediate_values, reason=notes["reason"])
    return Trial(
        frozen.number, notes["config"], outcome, notes["started"], notes["seconds"], notes["host"]
    )
