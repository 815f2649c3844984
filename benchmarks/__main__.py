"""Time this project on the hardware at hand, beside a plain implementation where there is one."""

import argparse
import importlib
import os
from pathlib import Path

import torch

from trainables.errors import short_errors
from trainables.hardware import best_device, has_bf16

PARTS = ("metadacnn", "xlmr", "scaling", "bookkeeping")


def main() -> None:
    command = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    command.add_argument("--data", type=Path, help="the folder that holds Hazumi1902 and mint")
    command.add_argument("--only", choices=PARTS, action="append", help="may be repeated")
    options, device = command.parse_args(), best_device()
    hardware = (
        torch.cuda.get_device_name()
        if device == "cuda"
        else torch.backends.cpu.get_cpu_capability()
    )
    print(f"{hardware}, {os.cpu_count()} cores, {'bf16' if has_bf16(device) else 'float32'}")
    with short_errors():
        for part in options.only or PARTS:
            for row in importlib.import_module(f"benchmarks.{part}").run(options.data):
                peer = f"   plain: {row.peer:.3g}   {row.ours / row.peer:.1f}×" if row.peer else ""
                print(f"{row.work:50}{row.ours:10,.2f} {row.unit}{peer}", flush=True)


if __name__ == "__main__":
    main()
