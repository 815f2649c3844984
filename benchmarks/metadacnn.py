"""The fused trainer beside the loop that the paper describes: one model, a user at a time."""

from collections.abc import Callable, Iterator
from itertools import pairwise, permutations
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmarks.timing import Row, rate
from trainables.hardware import best_device
from trainables.request import Request
from trainables.sentiment.batches import USERS
from trainables.sentiment.method import Member
from trainables.sentiment.network import CLASSIFIER, ENCODER, reverse_gradient
from trainables.sentiment.pool import Pool
from trainables.sentiment.setup import prepare

STEPS = 40


def run(data: Path) -> Iterator[Row]:
    """On a CPU, one core: a study runs a pack on each."""
    device, threads = best_device(), torch.get_num_threads()
    task = prepare(Request("hazumi1902", data, space="paper"))
    _, pool = task.cohort.training_side(task.training_users("fold-1"), 0)
    config = {name: p.value for name, p in task.space.methods["metadacnn"].items()}
    torch.set_num_threads(1)
    peer = rate(_plain_step(pool, device), 3, STEPS)
    for size in (256,) if device == "cuda" else (1, 4):
        members = [Member(config | {"steps": range(1, STEPS + 4)}, k) for k in range(size)]
        ours = size * rate(
            task.methods["metadacnn"].fit(pool, members, 0, device).__next__, 3, STEPS
        )
        yield Row(f"MetaDACNN, {size} at once", ours, "model-steps/s", peer)
    torch.set_num_threads(threads)


def _network(*widths: int) -> nn.Sequential:
    layers = [part for i, o in pairwise(widths) for part in (nn.Linear(i, o), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def _plain_step(pool: Pool, device: str) -> Callable[[], None]:
    x, y = torch.tensor(pool.rows(1)[1], device=device), torch.tensor(pool.label, device=device)
    queries = [np.r_[episode.real, episode.synthetic] for (episode,) in pool.episodes]
    users = [
        (x[e.support], y[e.support], x[query], y[query])
        for (e,), query in zip(pool.episodes, queries, strict=True)
    ]
    parts = _network(x.shape[1], *ENCODER), _network(*CLASSIFIER), _network(ENCODER[-1], 32, 16)
    encoder, classifier, head = parts
    optimiser = torch.optim.Adam(nn.ModuleList(parts).to(device).parameters(), 1e-4, fused=True)
    rng, shared = np.random.default_rng(0), dict(classifier.named_parameters())

    def one_user(xs: Tensor, ys: Tensor, xq: Tensor, yq: Tensor) -> tuple[Tensor, ...]:
        zs, zq = encoder(torch.cat([xs, xq])).relu().split([len(xs), len(xq)])
        local = F.cross_entropy(classifier(zs), ys)
        grads = torch.autograd.grad(local, list(shared.values()), create_graph=True)
        own = {name: p - 1e-5 * g for (name, p), g in zip(shared.items(), grads, strict=True)}
        loss = F.cross_entropy(torch.func.functional_call(classifier, own, zq), yq)
        e = F.normalize(head(reverse_gradient(zq)))
        peers = (yq[:, None] == yq).fill_diagonal_(False)
        return loss, e, yq, (e @ e.T / 0.5).masked_fill(~peers, -1e4).logsumexp(1, True)

    def step() -> None:
        batch = [one_user(*users[k]) for k in rng.permutation(len(users))[:USERS]]
        pairs = [
            loss + other_loss - 0.1 * ((e @ other.T / 0.5 - norm) * (ya[:, None] == yb)).mean()
            for (loss, e, ya, norm), (other_loss, other, yb, _) in permutations(batch, 2)
        ]
        optimiser.zero_grad()
        torch.stack(pairs).mean().backward()
        optimiser.step()

    return step
