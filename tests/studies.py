"""Small studies, run through the real schedule with no Ray."""

from unittest import mock

from rich.console import Console

from search_spaces import load_space
from trainables.request import Request
from trainables.search import driver
from trainables.search.folder import open_folder
from trainables.search.resources import Share
from trainables.search.schedule import Schedule
from trainables.sentiment.demo import demo_corpus
from trainables.sentiment.methods import METHODS
from trainables.sentiment.settings import Settings
from trainables.sentiment.setup import build_task

QUICK = {"folds": 2, "inner_folds": 2, "models": 2, "top": 2}


def small_task(corpus=None, methods=("kernel-ridge",), space="extended", seed=0, **overrides):
    space = load_space(
        "sentiment",
        space,
        settings=Settings.model_fields,
        methods=methods,
        overrides=QUICK | overrides,
    )
    chosen = {name: METHODS[name] for name in space.methods}
    return build_task(
        corpus or demo_corpus(10, 36), space, Settings.parse(space.settings), chosen, seed
    )


def open_schedule(task, path, trials, pack=4):
    folder = open_folder(path, task, False, trials)
    task.budget = folder.budget
    return Schedule(task, folder, pack)


def complete(task, path, trials=2):
    schedule = open_schedule(task, path, trials)
    work_through(task, schedule)
    return schedule


def work_through(task, schedule, *_):
    while job := schedule.next_job():
        schedule.absorb(job, job.run(task, "cpu"))
    assert schedule.finished


def drive(task, out, uri, trials=2, run_jobs=work_through, request=None, **overrides):
    """The whole driver, MLflow included."""
    stand_ins = {
        "check_request": mock.Mock(),
        "uses_gpu": bool,
        "live_nodes": list,
        "run_jobs": run_jobs,
    }
    with mock.patch.multiple(driver, plan_share=lambda *_: Share(1, 0, 4), **stand_ins):
        request = request or Request("demo", trials=trials, overrides=overrides)
        return driver.drive(task, request, out, uri, Console(quiet=True))


def findings(task, path, trials=2):
    return task.conclude(complete(task, path, trials).refits(), path / "model")
