"""transformers' own model, padded to each batch's longest text, with fused AdamW."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import XLMRobertaConfig, XLMRobertaForSequenceClassification

from trainables.core.hardware import best_device, has_bf16


def stepper(
    config: Mapping[str, Any], tokens: Sequence[np.ndarray], batches: Iterator[np.ndarray]
) -> Callable[[], None]:
    device, padding = best_device(), config["pad_token_id"]
    with torch.device(device):
        model = XLMRobertaForSequenceClassification(
            XLMRobertaConfig.from_dict({**config, "num_labels": 1})
        )
    optimiser = torch.optim.AdamW(model.train().parameters(), 4e-5, fused=True)
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans again for each length

    def step() -> None:
        texts = [torch.from_numpy(tokens[k]).long() for k in next(batches)]
        ids = pad_sequence(texts, True, padding).to(device)
        with torch.autocast(device, torch.bfloat16, has_bf16(device)):
            loss = model(ids, ids != padding, labels=torch.rand(len(ids), device=device)).loss
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()

    return step
