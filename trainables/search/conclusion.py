"""Score a finished study and export its model, or read back what an earlier run found."""

import json
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from trainables.core.files import replacing, write_json
from trainables.core.stamps import Stamp
from trainables.core.summary import read_summary
from trainables.core.task import AS_FILES, Findings, Task
from trainables.search.schedule import Schedule
from trainables.tables.spreadsheets import predictions_as_file

FINDINGS = "findings"  # among the study's arrays


def conclude(task: Task[Any], schedule: Schedule) -> Findings:
    out = schedule.folder.path
    kept = out / "arrays" / FINDINGS
    outputs = [out / name for name in ("summary.json", "model")]
    outputs += [out / f"{name}.csv" for name in AS_FILES]
    inputs = joblib.hash([task.particulars(), task.space, task.budget, schedule.choices()])
    stamp = Stamp(kept.with_suffix(".stamp"), inputs, [*outputs, kept])
    if stamp.holds():
        return _read(out, kept)

    findings = task.conclude(schedule.results(), out / "model")
    write_json(out / "summary.json", findings.summary.stored())
    for name, file in findings.files.items():
        with replacing(out / file) as partial:
            predictions_as_file(findings.tables[name]).to_csv(partial, index=False)
    schedule.folder.remove(FINDINGS)
    for name, table in findings.tables.items():
        with replacing(kept / f"{name}.parquet") as partial:
            table.to_parquet(partial)
    stamp.write()
    return findings


def _read(out: Path, kept: Path) -> Findings:
    summary = read_summary(json.loads((out / "summary.json").read_bytes()))
    return Findings(summary, {path.stem: pd.read_parquet(path) for path in kept.glob("*.parquet")})
