"""The GPU that Ray gave this worker, and whether torch can use it."""

import ray
import torch

from trainables.errors import StudyError

CARD_LABEL = "ray.io/accelerator-type"  # Ray sets it where it has found a real card


def card_bytes() -> int | None:
    """Run a kernel on the card, and return its memory, or None if Ray was only told of one."""
    try:
        torch.ones(8, device="cuda").sum().item()
    except (AssertionError, RuntimeError) as error:  # the first, from a build with no CUDA
        card = ray.get_runtime_context().get_node_labels().get(CARD_LABEL)
        if not card:
            return None
        cause = str(error).strip().partition("\n")[0][:100]
        raise StudyError(
            f"torch {torch.__version__} cannot use the {card} ({cause}). Install a build for this "
            "card and its driver (pytorch.org/get-started), or add --gpus-per-trial 0"
        ) from None
    return int(torch.cuda.get_device_properties(0).total_memory)
