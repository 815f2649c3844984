from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import XLMRobertaConfig, XLMRobertaModel

from trainables.datasets.demo_encoder import demo_checkpoint
from trainables.datasets.demo_texts import demo_texts
from trainables.text import encoder
from trainables.text.backbone import Backbone
from trainables.text.encoder import VOCABULARY, join_texts
from trainables.text.feeder import Feeder
from trainables.text.inference import predict as predict_texts
from trainables.text.settings import Settings
from trainables.text.tokens import TokenisedTexts, tokenize
from trainables.text.trainer import clipped_step, fine_tune

CONFIG = {"loss": "mse", "gamma": 0, "encoder_lr": 1e-2, "head_lr": 3e-2, "epochs": 4}
CONFIG |= {"weight_decay": 0.1, "layer_decay": 1, "head_first": 0}
TEXTS, LABELS = (demo_texts()[0][name][:6].to_numpy() for name in ("text", "label"))
EVERY = np.arange(len(TEXTS))


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setattr(encoder, "has_bf16", lambda device: False)


def both(**settings):
    """Return our backbone and feeder, with the cut vocabulary, and the stock model and its ids."""
    demo = demo_checkpoint()
    config = demo.config | {
        "num_hidden_layers": 3,
        "hidden_dropout_prob": 0.0,
        "initializer_range": 0.2,
    }
    torch.manual_seed(0)
    stock = XLMRobertaModel(XLMRobertaConfig.from_dict(config)).double()
    weights = {name: t.numpy().copy() for name, t in stock.state_dict().items()}
    tokens = tokenize(demo.tokenizer, TEXTS)
    texts = TokenisedTexts.of(tokens, demo.padding_id)
    backbone = Backbone.of(config, weights, texts.vocabulary, Settings(**settings), LABELS)
    ids = pad_sequence([torch.tensor(t).long() for t in tokens], True, 1)
    assert len(texts.vocabulary) < config["vocab_size"]
    return backbone, Feeder(texts), stock, ids


def train(model, feeder, config, device="cpu", batch_size=8, pauses=1):
    options = {"batch_size": batch_size, "seed": 0, "device": device, "pauses": pauses}
    return fine_tune(model, feeder, EVERY, LABELS, config, **options)


def in_float32(backbone):
    return replace(backbone, weights={n: a.astype("f4") for n, a in backbone.weights.items()})


def stock_predictions(stock, head, ids, pooling):
    out, mask = stock(ids, ids != 1), (ids != 1)[..., None]
    mean = (out.last_hidden_state * mask).sum(1) / mask.sum(1)
    return (
        head(out.pooler_output if pooling == "pooler" else mean)[:, 0] * LABELS.std()
        + LABELS.mean()
    )


@pytest.mark.parametrize("pooling", ["pooler", "mean"])
@pytest.mark.parametrize(("frozen", "filler"), [(0, 1), (0, 64), (2, 1)])
def test_outputs_and_gradients_equal_the_stock_models(pooling, frozen, filler):
    backbone, feeder, stock, ids = both(pooling=pooling, frozen=frozen)
    used = feeder.texts.vocabulary
    model = backbone.new_model(0, "cpu").double()
    feeder.inputs(model, EVERY[1::2], "cpu")  # some of the frozen layers' outputs are now cached
    inputs = feeder.inputs(model, EVERY, "cpu")
    if filler > 1:  # as on a GPU
        inputs = {"joined": join_texts([feeder.texts[k] for k in EVERY], 1, filler)}
    ours, expected = (
        model(texts=8, **inputs)[:6],
        stock_predictions(stock, model.head, ids, pooling),
    )
    torch.testing.assert_close(ours, expected)
    (ours.square().sum() + expected.square().sum()).backward()
    grads = {name: p.grad for name, p in model.named_parameters() if p.requires_grad}
    assert (VOCABULARY in grads) == ("encoder.layer.1.output.dense.weight" in grads) == (not frozen)
    for name, p in stock.named_parameters():
        if name in grads:
            torch.testing.assert_close(grads[name], p.grad[used] if name == VOCABULARY else p.grad)


def test_training_equals_stock_adamw_on_the_whole_vocabulary():
    backbone, feeder, stock, ids = both()
    used = feeder.texts.vocabulary
    model, head = backbone.new_model(0, "cpu").double(), backbone.new_model(0, "cpu").double().head
    whole = stock.embeddings.word_embeddings.weight
    before = whole.detach().clone()
    optimiser = torch.optim.AdamW(
        {"params": [p], "lr": rate, "weight_decay": 0.1 * (p.ndim > 1 and "embeddings" not in name)}
        for module, rate in ((stock, 1e-2), (head, 3e-2))
        for name, p in module.named_parameters()
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda at: (1 - (at + 0.5) / 4) / 0.9)
    norms = []
    for _ in range(4):
        optimiser.zero_grad()
        error = (
            stock_predictions(stock, head, ids, "pooler") - torch.tensor(LABELS)
        ) / LABELS.std()
        error.square().mean().backward()
        norms.append(torch.nn.utils.clip_grad_norm_([*stock.parameters(), *head.parameters()], 1))
        optimiser.step()
        schedule.step()
    assert max(norms) > 2  # so clipping had work to do
    list(train(model, feeder, CONFIG, batch_size=len(TEXTS)))
    close = {"atol": 1e-5, "rtol": 0}
    torch.testing.assert_close(model.state_dict()[VOCABULARY], whole[used].detach(), **close)
    expected = stock_predictions(stock, head, ids, "pooler").detach().numpy()
    np.testing.assert_allclose(predict_texts(model, feeder, EVERY, "cpu"), expected, **close)
    assert set(np.flatnonzero((whole != before).any(1))) <= set(used)


def test_head_first_holds_the_encoder_still_and_layer_decay_slows_lower_layers():
    backbone, feeder, *_ = both()
    start, model = (
        backbone.new_model(0, "cpu").double().state_dict(),
        backbone.new_model(0, "cpu").double(),
    )
    config = CONFIG | {"head_first": 0.5, "layer_decay": 0.1, "epochs": 8}
    training = train(model, feeder, config, pauses=2)

    def moved(name):
        return (model.state_dict()[name] - start[name]).abs().max()

    top, bottom = (f"encoder.layer.{k}.output.dense.weight" for k in (2, 0))
    next(training)
    assert moved(top) == 0 < moved("head.1.weight")
    next(training)
    assert 50 < moved(top) / moved(bottom) < 200


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_graphs_give_the_cpus_result():
    (backbone, feeder, *_), predictions = both(), []
    backbone = in_float32(backbone)
    for device in ("cpu", "cuda"):
        model = backbone.new_model(0, device)
        list(train(model, feeder, CONFIG, device))
        predictions.append(predict_texts(model, feeder, EVERY, device))
    np.testing.assert_allclose(*predictions, atol=0.02)


def test_bf16_stays_near_float32(monkeypatch):
    (backbone, feeder, *_), predictions = both(frozen=1), []
    backbone = in_float32(backbone)
    for bf16 in (False, True):
        monkeypatch.setattr(encoder, "has_bf16", lambda device, bf16=bf16: bf16)
        model = backbone.new_model(0, "cpu")
        list(train(model, feeder, CONFIG | {"encoder_lr": 1e-4}))
        predictions.append(predict_texts(model, feeder, EVERY, "cpu"))
    assert 0 < np.abs(predictions[0] - predictions[1]).max() < 0.1


@pytest.mark.parametrize(
    ("gradient", "clipped"), [([30, 40], [0.6, 0.8]), ([0.3, 0.4], [0.3, 0.4])]
)
def test_a_gradient_is_clipped_to_a_norm_of_1_over_all_weights(gradient, clipped):
    """Adam's first step has one size whatever the gradient, so its first moment is the witness."""
    layer = torch.nn.Linear(1, 1)
    optimiser = torch.optim.AdamW(layer.parameters(), fused=True)
    for p, value in zip(layer.parameters(), gradient, strict=True):
        p.grad = torch.full_like(p, value)
    clipped_step(optimiser, layer)
    moments = [optimiser.state[p]["exp_avg"].item() for p in layer.parameters()]
    assert moments == pytest.approx([0.1 * value for value in clipped])
