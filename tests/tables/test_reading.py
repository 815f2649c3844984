import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trainables.core.request import Request
from trainables.datasets.loading import prepare
from trainables.errors import StudyError
from trainables.people.data.table import load_table
from trainables.people.settings import Settings
from trainables.tables import reading
from trainables.tables.cells import as_numbers
from trainables.tables.labels import Wanted
from trainables.tables.spreadsheets import safe_for_spreadsheets, undo_spreadsheet_guard
from trainables.text.corpus import Columns, read_corpus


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


def dated(table, form):
    """Across the end of a month, and across noon."""
    step = pd.Timedelta(days=1, minutes=20)
    return table.assign(
        time=(pd.Timestamp("2024-01-20 09:00") + table["time"] * step).dt.strftime(form)
    )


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
    "the day first": lambda t: csv(dated(t, "%d/%m/%Y")).encode(),
    "the month first": lambda t: csv(dated(t, "%m/%d/%y %I:%M %p")).encode(),
    "dotted dates": lambda t: csv(dated(t, "%d.%m.%Y %H:%M")).encode(),
    "months by name": lambda t: csv(dated(t, "%b %d, %Y")).encode(),
    "Excel's months": lambda t: csv(dated(t, "%d-%b-%y")).encode(),
    "times of day": lambda t: csv(dated(t, "%H:%M:%S")).encode(),
    "a twelve-hour clock": lambda t: csv(dated(t, "%I:%M %p")).encode(),
    "Excel on Western Windows": lambda t: csv(t, lineterminator="\r\n").encode("cp1252"),
    "two words for labels": lambda t: csv(
        t.assign(liked=t["liked"].map({0: "Unhappy", 1: "happy"}))
    ).encode(),
    "a row of totals": lambda t: (csv(t) + f"Total,,{t['liked'].sum()},1,2,\n").encode(),
    "a row of sums with no name": lambda t: (csv(t) + f",,{t['liked'].sum()},1,2,\n").encode(),
    "subtotals and means": lambda t: (
        csv(t) + "007 Total,,9,1,2,\nMean of all,,0.5,0,0,\n"
    ).encode(),
    "pasted twice": lambda t: csv(pd.concat([t, t])).encode(),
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
    corpus, _ = load_table(request(path, text="note"), "t", Settings())
    assert corpus.user.tolist() == table["person id"].tolist()
    assert corpus.label.tolist() == (table["liked"] == 1).tolist()
    pd.testing.assert_frame_equal(
        corpus.inputs.drop(columns="time", errors="ignore").reset_index(drop=True),
        table[["pitch", "pace", "note"]],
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
        (changed("liked", 3), {}, "row 5 .* is '3': nearly every other label is 1 or 0"),
        (changed("person id", ""), {}, "row 5 after the header, column person_id is empty"),
        (changed("time", "01/02/2024"), {}, "row 5 .* order takes numbers, dates"),
        (
            clean_table().assign(
                time=lambda t: [f"{1 + k % 6}/{1 + k // 6}/2024" for k in t["time"]]
            ),
            {},
            "its day or its month may come first",
        ),
        (changed("pace", "12%"), {}, "others in its column have a percent sign"),
        (changed("liked", 99), {}, r"runs from 0 to 1, but is 99 in 1 of its rows \(5\)"),
        (changed("person id", "A b").replace("008", "a  B"), {}, "users A b and a  B"),
        (
            clean_table().assign(liked=lambda t: t["note"]),
            {},
            "column liked is 'NA': the labels are",
        ),
        (clean_table(), {"overrides": {"emphasis": "{numerc: 2}"}}, "Did you mean numeric"),
        (
            clean_table().assign(pitch=lambda t: t.index // 24, pace=None, note=None),
            {},
            "every feature is constant within each user",
        ),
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
    said = "\n".join(task.notes)
    for fact in (
        f"192 rows, 8 users, a binary label, {table['liked'].sum()} positive",
        "Features: pitch, pace.",
        "Categories, with how many values users share: note (4).",
        "Left out (constant or empty): site, extra.",
        "Left out (--ignore): time.",
        f"{table['pace'].isna().sum()} missing cells",
    ):
        assert fact in said
    assert [held.tolist() for held in task.protocol.folds.values()] == [
        [0, 1, 2],
        [3, 4, 5],
        [6, 7],
        [],
    ]
    assert task.protocol.settings.history == 0


def test_texts_stay_as_they_were_typed(tmp_path):
    texts = ["NA", "007", "null", "#1, a\nb", "'quoted'", "=1+1", "a;b;c|d", "back\\", "2024-01-01"]
    pd.DataFrame({"Text": texts, "label": range(9)}).to_csv(tmp_path / "t.csv", index=False)
    read = read_corpus(
        "t", tmp_path / "t.csv", None, Columns(language=None), Request("t"), Wanted()
    ).train
    assert read["text"].tolist() == [text.replace("\n", " ") for text in texts]


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp1252", ["José"]),
        ("cp1252", ["Müller", "naïve", "€5 – “nice”", "señor"]),
        ("cp932", ["田中"]),
        ("cp932", ["とても良い", "髙橋①", "普通"]),
        ("cp1251", ["очень хорошо"]),
        ("cp1250", ["Łódź", "bardzo się podobało"]),
        ("utf-8", ["é"]),
        ("utf-8", ["😀", "田中"]),
        ("utf-16", ["田中", "José"]),
    ],
)
def test_an_encoding_is_found_however_late_it_shows_and_a_guess_is_named(tmp_path, encoding, texts):
    lines = ["note,liked", *["plain,0"] * 30_000, *(f"{text},1" for text in texts * 50)]
    (tmp_path / "t.csv").write_bytes("\r\n".join(lines).encode(encoding))
    notes = []
    assert (
        reading.read_table(tmp_path / "t.csv", ["liked"], notes)["note"].tolist()[-len(texts) :]
        == texts
    )
    assert [encoding in note for note in notes] == ([True] if encoding.startswith("cp") else [])


@pytest.mark.parametrize(
    ("cells", "beside", "expected"),
    [
        (["999", "1.036"], "0,5", [999, 1036]),
        (["999", "1,036"], "0.5", [999, 1036]),
        (["1,036", "2,5"], "1", [1.036, 2.5]),
        (["1.036", "2"], "1", [1.036, 2]),
        (["1,779.55", "0.50", "1,200"], "1", [1779.55, 0.5, 1200]),
        (["1.779,55 €", "-0,5 €"], "1", [1779.55, -0.5]),
        (["1\u00a0779,5", "12 000"], "1", [1779.5, 12000]),
        (["1'779.5", "−2"], "1", [1779.5, -2]),
        (["12,34,567", "5"], "1", [1234567, 5]),
        (["$3.50", "-$1.25", "($2.00)"], "1", [3.5, -1.25, -2]),
        (["12%", "7,5 %", "0"], "1", [0.12, 0.075, 0]),
        (["999", "1.036"], "1", None),
        (["999", "1,036"], "1", None),
        (["0.5", "0,5"], "1", None),
    ],
)
def test_formatted_numbers_are_read_or_refused_but_never_guessed(cells, beside, expected):
    table = pd.DataFrame({"a": cells, "b": beside}, dtype="str")
    if expected is None:
        with pytest.raises(StudyError, match="may mark decimals or thousands"):
            as_numbers(table, Path("t.csv"), ["a"])
    else:
        assert as_numbers(table, Path("t.csv"), ["a"])[0]["a"].tolist() == pytest.approx(expected)


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5), st.booleans())
def test_grouped_amounts_read_back_under_either_convention(cents, european):
    cells = [f"{amount / 100:,.2f}" for amount in cents]
    if european:
        cells = [cell.translate(str.maketrans(",.", ".,")) for cell in cells]
    values, _ = as_numbers(pd.DataFrame({"a": cells}, dtype="str"), Path("t.csv"))
    assert values["a"].tolist() == [amount / 100 for amount in cents]


def test_late_yeses_categories_and_a_long_cell_are_read(tmp_path):
    table = clean_table().assign(
        flag=[""] * 120 + ["yes", "No"] * 36,
        sex=["F", "M"] * 96,
        mood=["neg", "pos", "neutral"] * 64,
    )
    table.loc[0, "note"] = "x" * 200_000
    table.to_csv(tmp_path / "t.csv", index=False)
    corpus, _ = load_table(request(tmp_path / "t.csv"), "t", Settings())
    assert corpus.inputs["flag"].tolist()[119:122] == pytest.approx([np.nan, 1, 0], nan_ok=True)
    assert "Categories, with how many values users share: sex (2), mood (3)." in corpus.notes


def test_the_user_may_name_the_positive_label(tmp_path):
    table = clean_table()
    table.assign(liked=table["liked"].map({0: "dog", 1: "cat"})).to_csv(
        tmp_path / "t.csv", index=False
    )
    corpus, _ = load_table(request(tmp_path / "t.csv"), "t", Settings(positive_label="Cat"))
    assert corpus.rating.tolist() == table["liked"].tolist()


def test_a_quote_that_swallows_rows_is_named_and_a_text_of_several_lines_is_not(tmp_path):
    lines = ["warmth\ttweet", "1\tfine", '2\t"so tired', "3\tgood", '4\tmy screen is 27"', "5\tok"]
    (tmp_path / "t.tsv").write_text("\n".join(lines))
    with pytest.raises(StudyError, match="opens a cell on line 3 closes only on line 5"):
        reading.read_table(tmp_path / "t.tsv", ["tweet"])
    (tmp_path / "t.csv").write_text('warmth,tweet\n1,"dear you,\nwell, well\nyours, me"\n2,ok\n')
    assert len(reading.read_table(tmp_path / "t.csv", ["tweet"])) == 2


def test_a_broken_workbook_or_a_stray_cell_gets_one_line(tmp_path):
    path = tmp_path / "t.xlsx"
    clean_table().to_excel(path, index=False)
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    stray = openpyxl.load_workbook(path)
    stray.active["XFD1000000"] = "oops"
    stray.save(path)
    with pytest.raises(StudyError, match="row 193 after the header, has more cells"):
        reading.read_table(path, ["liked"])

    sheet = "xl/worksheets/sheet1.xml"
    for members in parts | {sheet: parts[sheet][:5000]}, {"notes.txt": b"no workbook"}, None:
        with zipfile.ZipFile(path, "w") as book:
            for name, content in (members or {}).items():
                book.writestr(name, content)
        if members is None:
            path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))  # an xls file, renamed
        with pytest.raises(StudyError, match="is no xlsx workbook"):
            reading.read_table(path, ["liked"])


def test_an_empty_record_is_a_row_to_predict_and_a_blank_line_is_not(tmp_path):
    frame = pd.DataFrame({"text": ["a", None, "b"]})
    frame.assign(n=[1, None, 2]).to_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.csv").write_text(csv(frame).replace("b", "\nb"))
    for name, gaps in ("t.parquet", 0), ("t.csv", 1):
        (chunk,) = reading.read_chunks(tmp_path / name, ["text"], notes := [])
        assert (chunk["text"].tolist(), len(notes)) == (["a", "", "b"], gaps)
        assert len(reading.read_table(tmp_path / name, ["text"])) == 2


def test_a_file_never_takes_the_name_and_published_scores_of_a_corpus(tmp_path):
    clean_table().to_csv(tmp_path / "hazumi1902.csv", index=False)
    assert prepare(request(tmp_path / "hazumi1902.csv")).dataset == "hazumi1902.csv"


def test_a_file_past_a_limit_is_refused(tmp_path, monkeypatch):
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
