"""What one worker gets: its cores, its share of a card, and the size of its packs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trainables.core.names import counted
from trainables.core.task import WorkerNeeds
from trainables.errors import StudyError

Resources = Mapping[str, float]

MOST_PER_GPU = 4  # a fused pack keeps a card busy; more processes only cover each other's pauses
USABLE = 0.85  # of a share: each process also holds a CUDA context


@dataclass(frozen=True)
class Allocation:
    """Each worker gets these cores and this fraction of a card, and trains packs of this size."""

    cpus: int
    gpus: float
    pack: int
    promised: int = 0  # slots on workers that the autoscaler can start

    def slots(self, nodes: Sequence[Resources]) -> int:
        def on(node: Resources) -> int:
            by_cpu = int(node.get("CPU", 0) // self.cpus)
            if not self.gpus:
                return by_cpu
            return min(by_cpu, int(node.get("GPU", 0)) * int(1 / self.gpus + 1e-6))

        return sum(map(on, nodes))

    def __str__(self) -> str:
        cores = counted(self.cpus, "CPU core", "CPU cores")
        return f"{self.gpus:.3g} GPU and {cores}" if self.gpus else cores


def gpu_allocation(
    needs: WorkerNeeds, card: int, fraction: float | None, jobs_per_card: int = MOST_PER_GPU
) -> Allocation:
    """Find the least fraction that holds a full pack, or else the largest pack that it holds.

    Ray fills one card before it starts on the next, so few jobs get larger fractions.
    """
    if fraction is None:
        full = needs.base_bytes + needs.gpu_pack * needs.bytes_per_trial
        sharers = max(min(int(card * USABLE // full), MOST_PER_GPU, jobs_per_card), 1)
        fraction = math.floor(10_000 / sharers) / 10_000  # Ray counts in ten-thousandths
    room = (card * fraction * USABLE - needs.base_bytes) // needs.bytes_per_trial
    if room < 1:
        needed = (needs.base_bytes + needs.bytes_per_trial) / USABLE
        raise StudyError(
            f"a trial needs about {needed / 2**30:.1f} GiB, but {fraction:g} of this GPU is "
            f"{card * fraction / 2**30:.1f} GiB. Raise --gpus-per-trial, or use a larger card."
        )
    return Allocation(1, fraction, int(min(room, needs.gpu_pack)))
