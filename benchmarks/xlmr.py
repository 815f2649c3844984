"""Our text trainer beside a stock transformers loop: the paper's XLM-R base, at batch 16.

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
from trainables.core.hardware import best_device
from trainables.encoders.checkpoint import VOCABULARY
from trainables.encoders.embedding import Wanted
from trainables.encoders.tokens import TokenisedTexts
from trainables.labels.kinds import Graded
from trainables.text.backbone import Backbone
from trainables.text.methods import WHOLE
from trainables.text.regressor import Architecture
from trainables.text.setup import text_space
from trainables.text.trainer import Lesson, fine_tune

BATCH = 16
STOCK_BYTES, OUR_BYTES = 8e9, 5e9  # of a GPU, for each process


def run(options: Options) -> Iterator[Row]:
    tokens, gpu = tweets(options), best_device() == "cuda"
    warm_up, steps = (100, 200) if gpu else (2, 5 if options.quick else 20)

    def rates(stepper: Stepper, size: float, most: int) -> list[Measured]:
        """Time it alone, and then sharing the machine."""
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
    best = (max(side, key=lambda rate: rate.value) for side in (ours, peer))
    yield Row("XLM-R base, the best sharing of the machine", "tweets/s", *best)


def _our_step(tokens: list[np.ndarray]) -> Callable[[], object]:
    device, config = best_device(), XLMRobertaConfig.from_dict(XLMR_BASE)
    with torch.device(device):
        weights = {n: t.cpu().numpy() for n, t in XLMRobertaModel(config).state_dict().items()}
    tokenised = TokenisedTexts.of(tokens, XLMR_BASE["pad_token_id"])
    weights[VOCABULARY] = weights[VOCABULARY][tokenised.vocabulary]
    backbone = Backbone("random", config.to_dict(), weights, [], tokenised, 0, Wanted(()))
    model = backbone.new_model(Architecture(backbone.config, "pooler", 0, 0.5, 0.3), 0, device)
    target = np.random.default_rng(0).random((1, len(tokens)))
    lesson = Lesson(np.arange(len(tokens)), target, Graded(), len(tokens), BATCH, seed=0)
    values = {name: p.value for name, p in text_space("paper").methods[WHOLE].items()}
    pauses = -(-len(tokens) // BATCH)  # one at every step
    return fine_tune(model, backbone, lesson, values, device, pauses).__next__


def _stock_step(tokens: list[np.ndarray]) -> Callable[[], None]:
    order = np.random.default_rng(0).permutation(len(tokens))  # as `fine_tune` draws it
    return stock.stepper(XLMR_BASE, tokens, iter(np.split(order, range(BATCH, len(order), BATCH))))
