"""The packed trainer beside a stock transformers loop: all of XLM-R base, on MINT, at batch 16."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
import torch
import transformers

from benchmarks.timing import Row, rate
from trainables.hardware import best_device, has_bf16
from trainables.intimacy.corpus import Columns, find_mint, read_texts
from trainables.intimacy.findings import METHOD
from trainables.intimacy.setup import prepare
from trainables.request import Request

BATCH = 16


def run(data: Path) -> Iterator[Row]:
    device = best_device()
    warm_up, steps = (60, 200) if device == "cuda" else (1, 6)
    task = prepare(Request("mint", data, space="paper"), bool)
    texts, labels = task.rows.text[task.training], task.rows.label[task.training]
    config = {name: p.value for name, p in task.space.methods[METHOD].items()} | {"epochs": 1}
    model = task.workbench.new_model(0, device)
    training = task.workbench.fine_tune(
        model, texts, labels, config, 0, device, len(texts) // BATCH
    )
    ours = BATCH * rate(training.__next__, warm_up, steps)

    # The same batches, each padded to its longest text: a stock loop's fastest setting.
    order = task.training[np.random.default_rng(0).permutation(len(texts))]
    table, starts = read_texts(find_mint(data), Columns()).iloc[order], count(0, BATCH)
    tokenizer = transformers.AutoTokenizer.from_pretrained(task.settings.encoder)
    stock = transformers.AutoModelForSequenceClassification.from_pretrained(
        task.settings.encoder, num_labels=1
    )
    optimiser = torch.optim.AdamW(stock.to(device).train().parameters(), 4e-5, fused=True)
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans again for each length

    def step() -> None:
        rows = table[(start := next(starts)) : start + BATCH]
        batch = tokenizer(
            list(rows["text"]), padding=True, truncation=True, max_length=128, return_tensors="pt"
        )
        label = torch.tensor(rows["label"].to_numpy("f4"), device=device)
        with torch.autocast(device, torch.bfloat16, has_bf16(device)):
            loss = stock(**batch.to(device), labels=label).loss
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(stock.parameters(), 1)
        optimiser.step()

    yield Row("XLM-R base", ours, "tweets/s", BATCH * rate(step, warm_up, steps))
