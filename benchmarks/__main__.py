"""Time and score this project on the hardware at hand, beside what a user would otherwise run."""

import argparse
import importlib
import platform
from pathlib import Path

from trainables.core.commands import short_errors

COMPARED = ("metadacnn", "xlmr")
TIMED = (*COMPARED, "driver", "cluster", "tables", "ratings", "commands")
ON_PUBLIC_TABLES = (
    "scores",
    "deadlines",
    "portfolio",
    "texts",
)  # which run only when they are named


def main() -> None:
    command = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = command.add_argument
    add("--data", type=Path, metavar="DIR", help="holds the corpora (default: synthetic data)")
    add("--quick", action="store_true", help="short runs of the comparisons alone; no download")
    add("--only", choices=(*TIMED, *ON_PUBLIC_TABLES), action="append", help="may be repeated")
    given = command.parse_args()
    if given.quick and given.data:
        command.error("--quick runs on synthetic data, so it takes no --data")

    from benchmarks.inputs import Options  # not before --help has answered

    print(_hardware(), "Real data." if given.data else "Synthetic data.", flush=True)
    with short_errors():
        for part in given.only or (COMPARED if given.quick else TIMED):
            module = importlib.import_module(f"benchmarks.{part}")
            for row in module.run(Options(given.data, given.quick)):
                print(row, flush=True)


def _hardware() -> str:
    import psutil
    import torch

    from benchmarks.measure import cores
    from trainables.core.hardware import best_device, has_bf16

    device, memory = best_device(), psutil.virtual_memory().total / 1e9
    return (
        f"{torch.cuda.get_device_name() if device == 'cuda' else 'No GPU'}; {cores()} cores of "
        f"{platform.machine()} ({torch.backends.cpu.get_cpu_capability()}); {memory:.0f} GB; "
        f"{'bf16' if has_bf16(device) else 'float32'}; torch {torch.__version__}."
    )


if __name__ == "__main__":
    main()
