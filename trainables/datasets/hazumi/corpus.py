"""Read a Hazumi corpus (Komatani and Okada, doi:10.32130/rdata.4.1)."""

import io
import re
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.datasets.hazumi.extras import Dialogues
from trainables.datasets.hazumi.source import RELEASES, cached, fetch, find, read_files
from trainables.errors import StudyError
from trainables.labels.kinds import Binary
from trainables.people.data.corpus import Block, Columns, Corpus

START, RATING = "start(exchange)[ms]", "SS"
LOWEST_POSITIVE = 5  # on a scale of 1 to 7
OBSERVERS = [f"TS{k}" for k in range(1, 6)]
TIERS = ("user_utterance", "sys_utterance")

_SIGNALS = ["pcm_RMSenergy_sma{}", *(f"pcm_fftMag_mfcc_sma{{}}[{k}]" for k in range(1, 13))]
_SIGNALS += ["pcm_zcr_sma{}", "voiceProb_sma{}", "F0_sma{}"]
_STATISTICS = (
    "max min range maxPos minPos amean linregc1 linregc2 linregerrQ stddev skewness kurtosis"
)
AUDIO = tuple(
    f"{signal.format(delta)}_{statistic}"
    for delta in ("", "_de")
    for signal in _SIGNALS
    for statistic in _STATISTICS.split()
)

_POINTS = "17 21 22 26 36 39 42 45 48 51 54 57 HandLeft HandRight Head ShoulderLeft ShoulderRight"
_MOTIONS = ("acceleration_max", "velocity_max", "velocity_mean", "velocity_std")
_ACTION_UNITS = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 28, 45)
VIDEO = (
    *(f"{point}_{motion}" for point in _POINTS.split() for motion in _MOTIONS),
    *(f"AU{unit:02}_c_mean" for unit in _ACTION_UNITS),
)

SYSTEM_UTTERANCE = Block("linguistic", TIERS[1:], text=True)
BLOCKS = (
    Block("audio", AUDIO),
    Block("linguistic", TIERS[:1], text=True),
    SYSTEM_UTTERANCE,
    Block("video", VIDEO),
)


def load_hazumi(name: str, data: Path | None) -> Dialogues:
    release = RELEASES[name]
    path = find(release, data) if data else fetch(release)
    if path is None:
        raise StudyError(f"{data} holds no {release.name} zip or folder")
    return read_corpus(name, path)


def load_sister(name: str, data: Path | None) -> Dialogues:
    """Read the other corpus, from beside `data` or the cache. Only with no `data` is it fetched."""
    sister = RELEASES[name].sister
    release = RELEASES[sister]
    if data is not None:
        itself = find(RELEASES[name], data) == data
        if path := find(release, data.absolute().parent if itself else data):
            return read_corpus(sister, path)
        if not cached(release).exists():
            raise StudyError(f"there is no {release.name} beside {data}")
    return read_corpus(sister, fetch(release))


def read_corpus(name: str, path: Path) -> Dialogues:
    files = read_files(path)
    users = [Path(file).stem for file in files if file.startswith("dumpfiles/")]
    if not users:
        raise StudyError(f"{path} has no dumpfiles/*.csv")
    if strangers := [user for user in users if re.match(r"\d{4}", user) and user[:4] != name[-4:]]:
        raise StudyError(f"{path} is not {RELEASES[name].name}: it holds user {strangers[0]}")
    tables = []
    for user in users:
        dump, elan = f"dumpfiles/{user}.csv", f"elan/{user}.eaf"
        if elan not in files:
            raise StudyError(f"{path} has {dump} but no {elan}")
        table = _read_dump(files[dump], f"{path}: {dump}")
        spoken = _read_transcripts(files[elan], table[START].to_numpy(), f"{path}: {elan}")
        tables.append(pd.concat([table, pd.DataFrame(spoken | {"user": user})], axis=1))
    rows = pd.concat(tables, ignore_index=True)
    corpus = Corpus(
        name=name,
        user=rows["user"].to_numpy(str),
        rating=rows[RATING].to_numpy(),
        kind=Binary(LOWEST_POSITIVE),
        inputs=rows[[column for block in BLOCKS for column in block.columns]],
        blocks=BLOCKS,
        columns=Columns(label=RATING, order=START),
    )
    return Dialogues(corpus, rows[OBSERVERS].mean(axis=1).to_numpy(), SYSTEM_UTTERANCE)


def _read_dump(content: bytes, where: str) -> pd.DataFrame:
    columns = [START, RATING, *OBSERVERS, *AUDIO, *VIDEO]
    try:
        table = pd.read_csv(
            io.BytesIO(content), usecols=set(columns).__contains__, skip_blank_lines=False
        )
    except ValueError as error:
        raise StudyError(f"{where} cannot be read: {error}") from None
    if missing := [column for column in columns if column not in table]:
        raise StudyError(f"{where} has no column {missing[0]}")
    cells = table[columns].to_numpy()
    lines = np.flatnonzero(~pd.isna(cells).all(1))
    cells = cells[lines]
    values = pd.to_numeric(cells.ravel(), errors="coerce").reshape(cells.shape).astype(float)
    if not len(values):
        raise StudyError(f"{where} has no rows")
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise StudyError(
            f"{where}, line {lines[row] + 2}: {columns[column]} is "
            f"{cells[row, column]}, not a finite number"
        )
    return pd.DataFrame(values, columns=columns).sort_values(START, ignore_index=True)


def _read_transcripts(content: bytes, starts: np.ndarray, where: str) -> dict[str, list[str]]:
    """Join them to the dump by start time, since many ELAN files have more exchanges than it."""
    try:
        document = ET.fromstring(content)
    except ET.ParseError as error:
        raise StudyError(f"{where} is not XML: {error}") from None
    times = {s.get("TIME_SLOT_ID"): s.get("TIME_VALUE", "inf") for s in document.iter("TIME_SLOT")}
    spoken = {}
    for tier in TIERS:
        notes = document.findall(f"TIER[@TIER_ID='{tier}']/*/ALIGNABLE_ANNOTATION")
        if not notes:
            raise StudyError(f"{where} has no tier {tier}")
        begins = np.array([times.get(note.get("TIME_SLOT_REF1"), "inf") for note in notes], float)
        gaps = np.abs(starts[:, None] - begins)
        unmatched = starts[gaps.min(1) > 1]
        if len(unmatched):
            raise StudyError(
                f"{where} has no {tier} for the exchange that starts at {unmatched[0]:.0f} ms"
            )
        spoken[tier] = [notes[k].findtext("ANNOTATION_VALUE", "").strip() for k in gaps.argmin(1)]
    return spoken
