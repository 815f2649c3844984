"""Small studies, run through the real schedule with no Ray."""

from dataclasses import replace
from unittest import mock

from rich.console import Console

from trainables.core.folder import create_folder, holds_a_study, open_folder
from trainables.core.request import Request
from trainables.datasets.demo_ratings import demo_dialogues, demo_task
from trainables.search import driver
from trainables.search.allocation import Allocation
from trainables.search.schedule import Schedule

QUICK = {"folds": 2, "inner_folds": 2, "models": 2, "top": 2}


def demo_corpus(*shape, **options):
    return demo_dialogues(*shape, **options).corpus


def with_corpus(dialogues, **changes):
    return replace(dialogues, corpus=replace(dialogues.corpus, **changes))


def small_task(data=None, methods=("kernel-ridge",), space="extended", seed=0, **overrides):
    request = Request("demo", methods=methods, space=space, seed=seed, overrides=QUICK | overrides)
    return demo_task(request, data or demo_dialogues(10, 36))


def open_schedule(task, path, trials, pack=12):
    if not holds_a_study(path):
        budget = task.default_budget(False)
        create_folder(path, task.identity(), replace(budget, trials=trials or budget.trials))
    folder = open_folder(path, trials)
    task.budget = folder.budget
    schedule = Schedule(task, folder)
    schedule.pack = pack
    return schedule


def complete(task, path, trials=2):
    schedule = open_schedule(task, path, trials)
    work_through(task, schedule)
    return schedule


def work_through(task, schedule, *_):
    while job := schedule.next_job():
        schedule.absorb(job, job.run(task, "cpu"))
    assert schedule.finished


def drive(task, out, uri, trials=2, run_jobs=work_through, request=None, deadline=None):
    """Run the whole driver, MLflow included."""
    workers = mock.Mock(
        use_gpu=lambda: False,
        allocate=lambda *_: Allocation(1, 0, 12),
        slots=lambda _: 1,
        run=run_jobs,
    )
    request = request or Request("demo", trials=trials)
    return driver.drive(task, request, out, uri, Console(quiet=True), workers, deadline)


def findings(task, path, trials=2):
    return task.conclude(complete(task, path, trials).results(), path / "model")
