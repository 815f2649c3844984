"""The packed trainer beside a stock transformers loop: the paper's XLM-R base, at batch 16.

Weights are random, since they do not change the speed. Both sides get the same batches.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch
from transformers import XLMRobertaConfig, XLMRobertaModel

from benchmarks.inputs import XLMR_BASE, Options, tweets
from benchmarks.measure import Measured, Row, Stepper, cores, step_rates
from benchmarks.stock import xlmr as stock
from search_spaces import load_space
from trainables.hardware import best_device
from trainables.intimacy.checkpoint import workbench_for
from trainables.intimacy.findings import METHOD
from trainables.intimacy.settings import Settings

BATCH = 16
STOCK_BYTES, OUR_BYTES = 8e9, 5e9  # of a GPU, for each process


def run(options: Options) -> Iterator[Row]:
    tokens, gpu = tweets(options), best_device() == "cuda"
    warm_up, steps = (100, 200) if gpu else (2, 5 if options.quick else 20)

    def rates(stepper: Stepper, size: float, most: int) -> list[Measured]:
        """Alone, and then sharing the machine."""
        crowds = [1, min(cores(), 2)]
        if gpu:
            fit = int(torch.cuda.get_device_properties(0).total_memory // size)
            wanted = (1, most) if options.quick else (1, most // 2, most)
            crowds = [max(min(n, fit, cores()), 1) for n in wanted]
        return [
            replace(rate, value=BATCH * rate.value)
            for n in dict.fromkeys(crowds)
            for rate in step_rates(stepper, [[tokens]], n, warm_up, steps)
        ]

    ours, peer = rates(_our_step, OUR_BYTES, 4), rates(_stock_step, STOCK_BYTES, 8)
    yield Row("XLM-R base, one run", "tweets/s", ours[0], peer[0])
    best = (max(found, key=lambda rate: rate.value) for found in (ours, peer))
    yield Row("XLM-R base, the best sharing of the machine", "tweets/s", *best)


def _our_step(tokens: list[np.ndarray]) -> Callable[[], object]:
    device, config = best_device(), XLMRobertaConfig.from_dict(XLMR_BASE)
    with torch.device(device):
        weights = {n: t.cpu().numpy() for n, t in XLMRobertaModel(config).state_dict().items()}
    labels = np.random.default_rng(0).random(len(tokens))
    bench, _ = workbench_for(
        config.to_dict(), weights, Settings.parse({"batch_size": BATCH}), tokens, labels
    )
    paper = load_space("intimacy", "paper", settings=Settings.model_fields).methods[METHOD]
    values = {name: p.value for name, p in paper.items()} | {"epochs": 1}
    texts, steps = np.arange(len(tokens)), -(-len(tokens) // BATCH)
    return bench.fine_tune(
        bench.new_model(0, device), texts, labels, values, 0, device, steps
    ).__next__


def _stock_step(tokens: list[np.ndarray]) -> Callable[[], None]:
    order = np.random.default_rng(0).permutation(len(tokens))  # as `fine_tune` draws it
    return stock.stepper(XLMR_BASE, tokens, iter(np.split(order, range(BATCH, len(order), BATCH))))
