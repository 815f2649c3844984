"""The machines that Ray has or can start, and how a study shares them out."""

import time
from dataclasses import replace
from pathlib import Path

import ray
import yaml

from trainables.core.task import WorkerNeeds
from trainables.errors import StudyError
from trainables.search.allocation import Allocation, Resources, gpu_allocation
from trainables.search.cards import card_bytes
from trainables.search.cluster import is_private

NOMINAL_CARD = 16 * 2**30  # when Ray is told of a GPU that is not there
LAUNCHER_CONFIG = "~/ray_bootstrap_config.yaml"  # `ray up` leaves it on the head


def live_nodes() -> list[Resources]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def promised_nodes() -> list[Resources]:
    """List the workers that this cluster's autoscaler may start, up to its cap."""
    path = Path(LAUNCHER_CONFIG).expanduser()
    if is_private() or not path.exists():
        return []
    config = yaml.safe_load(path.read_bytes())
    nodes = [
        kind.get("resources", {})
        for kind in config["available_node_types"].values()
        for _ in range(kind.get("max_workers", 0))
    ]
    return nodes[: config["max_workers"]]


def uses_gpu(gpus_per_trial: float | None) -> bool:
    if gpus_per_trial is None:
        return any(node.get("GPU") for node in [*live_nodes(), *promised_nodes()])
    return gpus_per_trial > 0


def check_request(gpus_per_trial: float | None, patience: float) -> None:
    """Tune would wait for ever for a request that no node can meet."""
    nodes, least = _known_nodes(patience), Allocation(1, gpus_per_trial or 0, 1)
    if not least.slots(nodes):
        cpus, gpus = (sum(node.get(kind, 0) for node in nodes) for kind in ("CPU", "GPU"))
        raise StudyError(
            f"each trial asks for {least} on one machine, but the cluster has, or can start, "
            f"{gpus:g} GPUs and {cpus:g} CPU cores"
        )


def _known_nodes(patience: float) -> list[Resources]:
    """A lab's machines declare nothing until they have joined, so wait for the first."""
    deadline = time.monotonic() + patience
    while True:
        nodes = [*live_nodes(), *promised_nodes()]
        if all(nodes) or any(node.get("CPU") for node in nodes):
            return nodes
        if time.monotonic() > deadline:
            raise StudyError(f"no worker joined the cluster within {patience:.0f} s (see --wait)")
        time.sleep(1)


def allocate(
    needs: WorkerNeeds, jobs: int, gpus_per_trial: float | None, patience: float
) -> Allocation:
    if uses_gpu(gpus_per_trial):
        card = _ask_for_card_bytes(patience)
        cards = max(int(sum(node.get("GPU", 0) for node in live_nodes())), 1)
        allocation = gpu_allocation(needs, card, gpus_per_trial, jobs // cards)
    else:
        sizes = [int(node["CPU"]) for node in live_nodes() if node.get("CPU")]
        allocation = Allocation(
            min(sizes, default=1) if needs.whole_machine else 1, 0, needs.cpu_pack
        )
    return replace(allocation, promised=allocation.slots(promised_nodes()))


def _ask_for_card_bytes(patience: float) -> int:
    """Ask a worker, since the head may have no GPU. Asking also wakes the autoscaler."""
    try:
        size = ray.get(ray.remote(num_gpus=0.01)(card_bytes).remote(), timeout=patience)
    except ray.exceptions.GetTimeoutError:
        raise StudyError(f"no GPU worker joined within {patience:.0f} s (see --wait)") from None
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None  # without the worker's traceback in its message
    return int(size or NOMINAL_CARD)
