import functools
import http.server
import socket
import threading
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from trainables.core.request import Request
from trainables.datasets.hazumi import source
from trainables.datasets.hazumi.corpus import (
    AUDIO,
    OBSERVERS,
    START,
    TIERS,
    VIDEO,
    load_hazumi,
    load_sister,
)
from trainables.datasets.hazumi.extras import HazumiSettings
from trainables.datasets.loading import prepare
from trainables.errors import StudyError


def made_up(user="1902X0001"):
    """Three exchanges in the dump, and five in the ELAN file."""
    columns = ["FootLeft_velocity_max", *VIDEO, *AUDIO, *OBSERVERS]
    dump = pd.DataFrame(np.random.default_rng(0).random((3, len(columns))), columns=columns)
    dump = dump.assign(**{START: [1000, 3001, 4000], "SS": [4, 5, 7]})
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{k}" TIME_VALUE="{k}000"/>' for k in range(5))
    tiers = "".join(
        f'<TIER TIER_ID="{tier}">'
        + "".join(
            f'<ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="t{k}"><ANNOTATION_VALUE>'
            f"{f'{tier} {k}' * (k < 4)}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>"
            for k in range(5)
        )
        + "</TIER>"
        for tier in TIERS
    )
    elan = f"<DOCUMENT><TIME_ORDER>{slots}</TIME_ORDER>{tiers}</DOCUMENT>"
    return {f"dumpfiles/{user}.csv": dump.to_csv(index=False), f"elan/{user}.eaf": elan}


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(f"{path.stem}-commit/{name}", content)
    return path


def test_a_zip_a_folder_and_their_parent_give_one_corpus_joined_by_time(tmp_path):
    archive = zipped(tmp_path / "Hazumi1902.zip", made_up())
    zipfile.ZipFile(archive).extractall(tmp_path / "unpacked")
    places = archive, tmp_path, tmp_path / "unpacked", tmp_path / "unpacked" / "Hazumi1902-commit"
    for corpus in (load_hazumi("hazumi1902", place).corpus for place in places):
        assert corpus.inputs["user_utterance"].tolist() == [
            "user_utterance 1",
            "user_utterance 3",
            "",
        ]
        assert corpus.rating.tolist() == [4, 5, 7]
        assert set(corpus.inputs) == {*AUDIO, *VIDEO, *TIERS}
    with pytest.raises(StudyError, match="is not Hazumi1911: it holds user 1902X0001"):
        load_hazumi("hazumi1911", archive)
    with pytest.raises(StudyError, match="no Hazumi1911 beside"):
        load_sister("hazumi1902", archive)
    zipped(tmp_path / "Hazumi1911.zip", made_up("1911X0001"))
    assert (
        load_sister("hazumi1902", archive).corpus.name
        == load_sister("hazumi1902", tmp_path).corpus.name
        == "hazumi1911"
    )


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("elan", None, None, "has dumpfiles/1902X0001.csv but no elan/1902X0001.eaf"),
        ("elan", '"sys_utterance"', '"other"', r"1902X0001.eaf has no tier sys_utterance"),
        ("elan", '"3000"', '"3500"', "no user_utterance for the exchange that starts at 3001 ms"),
        ("elan", "</DOCUMENT>", "", "1902X0001.eaf is not XML"),
        ("dumpfiles", "AU45_c_mean", "other", "1902X0001.csv has no column AU45_c_mean"),
        ("dumpfiles", "3001,5", "3001,", "1902X0001.csv, line 3: SS is nan"),
        ("dumpfiles", "3001,5", "3001,x", "1902X0001.csv, line 3: SS is x"),
    ],
)
def test_a_damaged_corpus_names_the_file_and_the_cause(tmp_path, file, old, new, message):
    files = made_up()
    name = next(name for name in files if name.startswith(file))
    content = files.pop(name)
    files |= {name: content.replace(old, new)} if old else {}
    with pytest.raises(StudyError, match=message):
        load_hazumi("hazumi1902", zipped(tmp_path / "c.zip", files))


@pytest.fixture
def serve_from(tmp_path, monkeypatch):
    """Pin the made-up corpus, and point downloads at a port of ours on loopback."""
    digest = source.digest({name: text.encode() for name, text in made_up().items()})
    release = replace(source.RELEASES["hazumi1902"], digest=digest)
    monkeypatch.setitem(source.RELEASES, "hazumi1902", release)
    monkeypatch.setenv("TRAINABLES_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return lambda port: monkeypatch.setattr(
        source, "ARCHIVE", f"http://127.0.0.1:{port}/{{name}}.zip"
    )


def test_a_download_is_verified_and_then_cached(tmp_path, serve_from):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        serve_from(server.server_port)
        zipped(tmp_path / "Hazumi1902.zip", made_up("1902X0002"))
        with pytest.raises(
            StudyError, match="does not hold the files of Hazumi1902 at commit ec71365"
        ):
            load_hazumi("hazumi1902", None)
        zipped(tmp_path / "Hazumi1902.zip", made_up())
        load_hazumi("hazumi1902", None)
        server.shutdown()
    assert len(load_hazumi("hazumi1902", None).corpus.user) == 3


def test_with_no_network_the_error_says_what_to_save_where(tmp_path, serve_from):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        serve_from(silent.getsockname()[1])
        with pytest.raises(
            StudyError, match=f"Save http://.*Hazumi1902.zip as {tmp_path}/cache/Hazumi1902.zip"
        ):
            load_hazumi("hazumi1902", None)


@pytest.mark.parametrize(
    ("name", "rows", "users", "positives", "unscored"),
    [("hazumi1902", 2337, 28, 1149, "1902F6001"), ("hazumi1911", 2439, 26, 1106, "1911F2002")],
)
def test_the_real_corpora_have_the_papers_counts(real_data, name, rows, users, positives, unscored):
    release = source.RELEASES[name]
    assert source.digest(source.read_files(source.find(release, real_data))) == release.digest
    request = Request(name, real_data, space="paper", overrides={"modalities": "audio,video"})
    protocol = prepare(request).protocol
    cohort = protocol.cohort
    assert (cohort.raw.shape, cohort.layout.widths) == ((rows, 470), [384, 86])
    assert (len(cohort.own), cohort.label.sum()) == (users, positives)
    assert [cohort.names[user] for user in cohort.own if not protocol.scorable[user]] == [unscored]


def test_the_extras_are_used_only_as_the_settings_say(tmp_path):
    dialogues = load_hazumi("hazumi1902", zipped(tmp_path / "Hazumi1902.zip", made_up()))
    plain = dialogues.under(HazumiSettings())
    assert [block.columns for block in plain.blocks if block.text] == [("user_utterance",)]
    assert (plain.target, plain.label.tolist()) == (None, [False, True, True])

    settings = HazumiSettings(system_utterance=True, observers=0.25, target="rating", threshold=6)
    rich = replace(dialogues, observers=np.array([8, 1, 7])).under(settings)
    assert sum(block.text for block in rich.blocks) == 2
    assert (rich.target.tolist(), rich.label.tolist()) == ([5, 4, 7], [False, False, True])
