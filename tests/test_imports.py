"""Imports point one way. An import inside a function counts like any other."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("trainables", "analysis", "search_spaces")
    for path in (ROOT / package).rglob("*.py")
}

BASE = {"errors", "core"}
TASKS = {*BASE, "search_spaces", "labels", "tables", "encoders"}
# What each package or top-level module may import, besides itself.
ALLOWED = {
    "errors": set(),
    "core": {"errors"},
    "search_spaces": BASE,
    "labels": BASE,
    "encoders": BASE,
    "tables": {*BASE, "labels"},
    "people": TASKS,
    "text": TASKS,
    "datasets": {*TASKS, "people", "text"},
    "tracking": {*BASE, "tables"},
    "search": {*BASE, "tables", "tracking"},
    "analysis": {*BASE, "labels", "tables", "tracking", "datasets"},
    "models": {*BASE, "tables", "people", "text", "tracking"},
    "run": {*BASE, "datasets", "search", "tracking", "analysis", "models"},
    "study": {*BASE, "datasets", "run"},
    "predict": {*BASE, "tables", "models"},
    "translate": {*BASE, "datasets", "text"},
}


def imports_in(source):
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                names.add(whole if whole in FILES else node.module)
    return names


IMPORTS = {module: imports_in(path.read_text("utf-8")) for module, path in FILES.items()}
OURS = {module: names & FILES.keys() - {"trainables"} for module, names in IMPORTS.items()}


def package_of(module):
    return module.removeprefix("trainables.").partition(".")[0]


def wrong_way(graph):
    return [
        (module, name)
        for module, names in graph.items()
        for name in names
        if package_of(name) not in {package_of(module), *ALLOWED[package_of(module)]}
    ]


def reached_from(*modules):
    reached, waiting = set(), list(modules)
    while waiting:
        new = OURS[waiting.pop()] - reached
        reached |= new
        waiting += new
    return reached


def in_package(*packages):
    return [module for module in FILES if package_of(module) in packages]


def test_packages_import_only_those_below_them():
    assert wrong_way(OURS) == []
    assert len(list(TopologicalSorter(ALLOWED).static_order())) == len(ALLOWED)


def test_no_module_is_in_a_cycle_and_none_is_hidden():
    assert set(TopologicalSorter(OURS).static_order()) == set(FILES)
    assert [m for m, path in FILES.items() if "TYPE_CHECKING" in path.read_text("utf-8")] == []


def test_the_checks_see_a_planted_import():
    planted = imports_in("def f():\n    from trainables.people import task")
    graph = OURS | {"trainables.core.task": planted}
    assert wrong_way(graph) == [("trainables.core.task", "trainables.people.task")]
    with pytest.raises(CycleError):
        list(TopologicalSorter(graph).static_order())


def test_a_predictor_never_imports_a_task():
    reached = reached_from("trainables.predict")
    assert {"trainables.people.predictor", "trainables.text.predictor"} <= reached
    assert not {"trainables.people.task", "trainables.text.task"} & reached


def test_the_report_imports_nothing_that_trains():
    assert not {"people", "text", "search"} & set(
        map(package_of, reached_from(*in_package("analysis")))
    )


def test_a_task_imports_neither_ray_optuna_nor_mlflow():
    modules = reached_from(*in_package("datasets"))
    libraries = {name.partition(".")[0] for module in modules for name in IMPORTS[module]}
    assert "torch" in libraries
    assert not {"ray", "optuna", "mlflow"} & libraries


def test_one_file_touches_mlflows_internals():
    private = ("mlflow.store", "mlflow.utils", "mlflow.tracking._", "sqlalchemy")
    touching = [m for m, names in IMPORTS.items() if any(n.startswith(private) for n in names)]
    assert touching == ["trainables.tracking.internals"]
