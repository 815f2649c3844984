from pathlib import Path

import pytest

import search_spaces
from search_spaces.loader import load_space
from trainables.errors import StudyError
from trainables.people.methods import METHODS
from trainables.people.settings import Settings
from trainables.search.waves import propose
from trainables.text.defaults import given_settings
from trainables.text.settings import Settings as TextSettings

SETTINGS = {"sentiment": Settings, "intimacy": TextSettings}
BUILT_IN = [p for p in Path(search_spaces.__file__).parent.glob("*/*.yaml") if p.stem != "limits"]


def load(name="tuned", **options):
    return load_space("sentiment", str(name), settings=Settings.model_fields, **options)


@pytest.mark.parametrize("path", BUILT_IN, ids=lambda p: f"{p.parent.name}-{p.stem}")
def test_built_in_spaces_load_and_only_paper_searches_nothing(path):
    settings = SETTINGS[path.parent.name]
    space = load_space(path.parent.name, path.stem, settings=settings.model_fields, methods=["all"])
    parse = Settings.parse if settings is Settings else given_settings
    parse(space.settings)
    assert list(space.methods) == (
        list(METHODS) if settings is Settings else ["xlm-r", "fine-tune", "head"]
    )
    for method in space.methods:
        assert space.is_searched(method) == (path.stem != "paper" and method != "mean")


@pytest.mark.parametrize("name", ["tuned", "extended"])
def test_trial_0_is_the_published_configuration(name):
    for method, parameters in load(name, methods=["all"]).methods.items():
        first, second = propose(parameters, [], 2, "seed")
        paper = load("paper", methods=[method]).methods[method]
        assert first | {"steps": None} == {n: p.value for n, p in paper.items()} | {"steps": None}
        assert all(p.offers(second[n]) for n, p in parameters.items() if p.searched)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("lamda: 1", "unknown metadacnn hyperparameter 'lamda'. Did you mean lambda"),
        ("beta: {range: [1, 0.1]}", "low below high"),
        ("alpha: {range: [0, 1], log: true}", "log range must start above 0"),
        ("smote_ratio: {range: [0, 2]}", "at most 1"),
        ("beta: {rnage: [1, 2]}", "Did you mean range"),
        ("beta: {range: [0,1, 0,5]}", "beta"),
        ("beta: fast", "must be a number"),
        ("beta: .nan", "must be a number"),
        ("beta: {range: [0.1, 0.9], integer: true}", "whole number"),
        ("steps: 2.5", "whole number"),
        ("steps: {range: [1, 9]}", "along"),
        ("tau: 1, Tau: 2", "given twice"),
        ("tau: [", "cannot read"),
    ],
)
def test_a_bad_space_is_refused(tmp_path, entry, message):
    (tmp_path / "s.yaml").write_text(f"methods:\n  metadacnn: {{{entry}}}\n")
    with pytest.raises(StudyError, match=message):
        load(tmp_path / "s.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_space_file_as_people_save_it(tmp_path, encoding):
    text = "Extends: Paper\r\n\r\nMethods:\r\n  MetaDACNN:\r\n    Beta: {Range: [1e-5, 1E-3]}\r\n"
    (tmp_path / "s.yaml").write_bytes(text.encode(encoding))
    parameters = load(tmp_path / "s.yaml").methods["metadacnn"]
    assert (parameters["beta"].range, parameters["alpha"].value) == ((1e-5, 1e-3), 1e-5)


def test_set_fixes_a_hyperparameter_or_a_setting():
    space = load(overrides={"steps": "150", "Alpha": "1e-3", "support": "first"})
    parameters = space.methods["metadacnn"]
    assert (parameters["steps"].checkpoints, parameters["alpha"].value) == ((150,), 1e-3)
    assert Settings.parse(space.settings).support == "first"
    with pytest.raises(StudyError, match="Did you mean support"):
        load(overrides={"suport": "first"})
    with pytest.raises(StudyError, match="setting top=0"):
        Settings.parse({"top": "0"})


def test_another_methods_hyperparameter_is_traced_to_it():
    with pytest.raises(
        StudyError, match=r"steps is no hyperparameter of personal-gp or trees.* vnn"
    ):
        load("ratings", overrides={"steps": 5})
