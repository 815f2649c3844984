from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.tables import safe_for_spreadsheets, undo_spreadsheet_guard
from trainables import reading
from trainables.cells import as_numbers
from trainables.errors import StudyError
from trainables.intimacy.corpus import Columns, read_texts
from trainables.request import Request
from trainables.sentiment.setup import prepare
from trainables.sentiment.table import load_table


def clean_table(users=8):
    rng, rows = np.random.default_rng(0), users * 24
    return pd.DataFrame(
        {
            "person id": np.repeat([f"{k:03}" for k in range(7, 7 + users)], 24),
            "time": np.tile(range(24), users),
            "liked": rng.integers(2, size=rows),
            "pitch": rng.normal(size=rows).round(4),
            "pace": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows).round(2)),
            "note": rng.choice(["NA", "so, so", 'said "no"; left', "café"], rows),
        }
    )


def request(path, **options):
    return Request(str(path), **{"user": "person id", "label": "liked", "order": "time"} | options)


def csv(table, **options):
    return table.to_csv(index=False, **options)


SAVED = {
    "semicolons and decimal commas": lambda t: csv(t, sep=";", decimal=",").encode(),
    "tabs in UTF-16": lambda t: csv(t, sep="\t").encode("utf-16"),
    "a BOM and CRLF": lambda t: csv(t, lineterminator="\r\n").encode("utf-8-sig"),
    "a title row": lambda t: ("Ratings, May\n\n" + csv(t)).encode(),
    "a spreadsheet's title row": lambda t: ("Ratings;;;;;\n;;;;;\n" + csv(t, sep=";")).encode(),
    "empty rows": lambda t: (csv(t).replace("\n008,", "\n\n,,,,,\n008,", 1) + "\n\n").encode(),
    "mixed line ends, a line of spaces": lambda t: csv(t).replace("\n", "\r\n  \n", 3).encode(),
    "other headers": lambda t: csv(
        t.rename(columns=lambda c: f" {c.upper().replace(' ', '_')} ")
    ).encode(),
    "words for labels": lambda t: csv(t.assign(liked=t["liked"].map({0: "No", 1: "YES"}))).encode(),
    "booleans": lambda t: csv(t.assign(liked=t["liked"] == 1)).encode(),
    "NA for missing": lambda t: csv(t, na_rep="N/A").encode(),
    "shuffled rows and an index": lambda t: t.sample(frac=1, random_state=0).to_csv().encode(),
    "dates": lambda t: csv(t.assign(time=pd.to_datetime(t["time"], unit="D"))).encode(),
}


@pytest.mark.parametrize("form", [*SAVED, "xlsx", "parquet"])
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, form):
    table, path = clean_table(), tmp_path / f"t[1].{form if form not in SAVED else 'csv'}"
    if form == "xlsx":
        table.to_excel(path, index=False, startrow=2)
    elif form == "parquet":
        table.to_parquet(path)
    else:
        path.write_bytes(SAVED[form](table))
    corpus, _ = load_table(request(path, text="note"), None)
    assert corpus.user.tolist() == table["person id"].tolist()
    assert (corpus.rating >= corpus.threshold).tolist() == (table["liked"] == 1).tolist()
    pd.testing.assert_frame_equal(
        corpus.inputs.reset_index(drop=True), table[["pitch", "pace", "note"]]
    )


def changed(column, value, row=4):
    table = clean_table().astype({column: object})
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (
            changed("pitch", "l.5"),
            {},
            "row 5 after the header, column pitch is 'l.5': a number is needed",
        ),
        (changed("pitch", "1,234"), {}, "row 5 .* may mark decimals or thousands"),
        (changed("liked", None), {}, "row 5 after the header, column liked is empty"),
        (changed("liked", 3), {}, "has 3 values, from 0 to 3. .* --set threshold=N"),
        (changed("person id", ""), {}, "row 5 after the header, column person_id is empty"),
        (changed("time", "01/02/2024"), {}, "row 5 .* order takes numbers, or dates"),
        (
            clean_table(),
            {"label": "likd"},
            "has no column likd. Its header reads: person_id, time, liked",
        ),
        (clean_table(), {"ignore": "liked"}, "liked is given two roles"),
        (clean_table(), {"overrides": {"threshold": 5}}, "threshold=5 leaves one class"),
        (clean_table(), {"fold": "note"}, "its user is in another fold too"),
        (clean_table(3), {}, "3 users are too few for 5 folds"),
        (clean_table().assign(Pitch=1), {}, "two columns named pitch"),
        (clean_table().head(0), {}, "has no rows"),
        (
            clean_table().assign(copy=lambda t: 7 - t["liked"]),
            {},
            "column copy alone predicts the label",
        ),
        (
            clean_table().assign(z=lambda t: t["liked"] + t.index // 24 * 9),
            {},
            "column z alone predicts",
        ),
        (clean_table().assign(time=lambda t: t["liked"]), {}, "column time alone .* Check --order"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(tmp_path, table, options, message):
    table.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(StudyError, match=message):
        prepare(request(tmp_path / "t.csv", **options))


def test_what_was_understood_is_said_and_the_space_fits_the_table(tmp_path):
    table = clean_table().assign(site="A", room=lambda t: t.index // 72, extra=1.5)
    table.to_csv(tmp_path / "t.csv", index=False)
    task = prepare(request(tmp_path / "t.csv", order=None, ignore="time", fold="room"))
    said = "\n".join(task.describe())
    for fact in (
        f"192 rows, 8 users, {table['liked'].sum()} positive",
        "Features: pitch, pace.",
        "Left out (not numeric; --text would embed it): note.",
        "Left out (constant or empty): site, extra.",
        "Left out (--ignore): time.",
        f"{table['pace'].isna().sum()} missing cells",
    ):
        assert fact in said
    assert [held.tolist() for held in task.folds.values()] == [[0, 1, 2], [3, 4, 5], [6, 7], []]
    settings = task.cohort.settings
    assert (settings.history, settings.observers, settings.sister) == (0, 0, False)


def test_texts_stay_as_they_were_typed(tmp_path):
    texts = ["NA", "007", "null", "#1, a\nb", "'quoted'", "=1+1", "a;b;c|d", "back\\", "2024-01-01"]
    pd.DataFrame({"Text": texts, "label": range(9)}).to_csv(tmp_path / "t.csv", index=False)
    read = read_texts(tmp_path / "t.csv", Columns(language=None))
    assert read["text"].tolist() == [text.replace("\n", " ") for text in texts]


def test_a_file_past_a_limit_or_in_a_legacy_encoding_is_refused(tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_bytes(csv(clean_table()).encode("cp1252"))
    with pytest.raises(StudyError, match="not Unicode text: save it as CSV UTF-8"):
        reading.read_table(tmp_path / "t.csv", ["liked"])
    (tmp_path / "t.csv").write_text(csv(clean_table()))
    monkeypatch.setattr(reading, "MOST_ROWS", 100)
    with pytest.raises(StudyError, match="over the limit of 100 rows"):
        reading.read_table(tmp_path / "t.csv", ["liked"])


@given(st.text("'=+-@ \ta1", max_size=5))
def test_no_text_becomes_a_formula_and_the_guard_comes_off(text):
    guarded = safe_for_spreadsheets(pd.DataFrame({"a": [text]}))["a"][0]
    assert not guarded.lstrip(" ").startswith(tuple("=+-@\t"))
    assert undo_spreadsheet_guard(guarded) == text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a, b,2", "row 3 after the header, has more cells"),
        ("a", "row 3 after the header, has fewer cells"),
        ('"a,2', "quote"),
    ],
)
def test_a_ragged_row_is_named(tmp_path, line, message):
    (tmp_path / "t.csv").write_text(f"text,label\nx,1\n,2\n{line}\ny,3\nz,4\n")
    with pytest.raises(StudyError, match=message):
        reading.read_table(tmp_path / "t.csv", ["text", "label"])


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["r", "+.17e", "+.17g"]))
def test_a_number_reads_back_exactly_beside_missing_cells_and_words(value, style):
    text = repr(value) if style == "r" else format(value, style)
    table = pd.DataFrame({"a": [text, "NA", "5."], "b": ["inf", "0,5", "1e999"]}, dtype="str")
    values, wrong = as_numbers(table, Path("t.csv"))
    np.testing.assert_array_equal(values, [[value, np.nan], [np.nan, 0.5], [5, np.nan]])
    assert wrong.tolist() == [[False, True], [False, False], [False, True]]


def test_a_binary_file_gets_a_short_error(tmp_path):
    (tmp_path / "t.csv").write_bytes("text,label\nhello,1\n".encode("utf-16-le"))
    with pytest.raises(StudyError, match="cannot be read as a table"):
        reading.read_table(tmp_path / "t.csv", ["text", "label"])
