import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import XLMRobertaConfig, XLMRobertaModel

from trainables.intimacy import encoder
from trainables.intimacy.checkpoint import tokenize, workbench_for
from trainables.intimacy.corpus import clean
from trainables.intimacy.demo import demo_checkpoint, demo_texts
from trainables.intimacy.encoder import VOCABULARY, pack
from trainables.intimacy.losses import regression_loss
from trainables.intimacy.settings import Settings

CONFIG = {"loss": "mse", "gamma": 0, "encoder_lr": 1e-2, "head_lr": 3e-2, "epochs": 4}
CONFIG |= {"weight_decay": 0.1, "layer_decay": 1, "head_first": 0}
TEXTS, LABELS = (demo_texts()[0][name][:6].to_numpy() for name in ("text", "label"))
EVERY = np.arange(len(TEXTS))


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setattr(encoder, "has_bf16", lambda device: False)


def both(**settings):
    """Our workbench with its cut vocabulary, and the stock model with the whole one."""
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
    bench, used = workbench_for(config, weights, Settings(batch_size=8, **settings), tokens, LABELS)
    ids = pad_sequence([torch.tensor(t).long() for t in tokens], True, 1)
    assert len(used) < config["vocab_size"]
    return bench, used, stock, ids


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
    bench, used, stock, ids = both(pooling=pooling, frozen=frozen)
    model = bench.new_model(0, "cpu").double()
    bench.inputs(model, EVERY[1::2], "cpu")  # some of the frozen layers' outputs are now cached
    inputs = bench.inputs(model, EVERY, "cpu")
    if filler > 1:  # as on a GPU
        inputs = {"packed": pack(np.split(bench.tokens, bench.starts[1:-1]), 1, filler)}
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
    bench, used, stock, ids = both()
    bench.batch_size = len(TEXTS)
    model, head = bench.new_model(0, "cpu").double(), bench.new_model(0, "cpu").double().head
    whole = stock.embeddings.word_embeddings.weight
    before = whole.detach().clone()
    optimiser = torch.optim.AdamW(
        {"params": [p], "lr": rate, "weight_decay": 0.1 * (p.ndim > 1 and "embeddings" not in name)}
        for module, rate in ((stock, 1e-2), (head, 3e-2))
        for name, p in module.named_parameters()
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda at: (1 - (at + 0.5) / 4) / 0.9)
    for _ in range(4):
        optimiser.zero_grad()
        error = (
            stock_predictions(stock, head, ids, "pooler") - torch.tensor(LABELS)
        ) / LABELS.std()
        error.square().mean().backward()
        assert torch.nn.utils.clip_grad_norm_([*stock.parameters(), *head.parameters()], 1) > 0
        optimiser.step()
        schedule.step()
    list(bench.fine_tune(model, EVERY, LABELS, CONFIG, 0, "cpu"))
    close = {"atol": 1e-5, "rtol": 0}
    torch.testing.assert_close(model.state_dict()[VOCABULARY], whole[used].detach(), **close)
    expected = stock_predictions(stock, head, ids, "pooler").detach().numpy()
    np.testing.assert_allclose(bench.predict(model, EVERY, "cpu"), expected, **close)
    assert set(np.flatnonzero((whole != before).any(1))) <= set(used)


def test_head_first_holds_the_encoder_still_and_layer_decay_slows_lower_layers():
    bench, *_ = both()
    start, model = (
        bench.new_model(0, "cpu").double().state_dict(),
        bench.new_model(0, "cpu").double(),
    )
    config = CONFIG | {"head_first": 0.5, "layer_decay": 0.1, "epochs": 8}
    training = bench.fine_tune(model, EVERY, LABELS, config, 0, "cpu", pauses=2)

    def moved(name):
        return (model.state_dict()[name] - start[name]).abs().max()

    top, bottom = (f"encoder.layer.{k}.output.dense.weight" for k in (2, 0))
    next(training)
    assert moved(top) == 0 < moved("head.1.weight")
    next(training)
    assert 50 < moved(top) / moved(bottom) < 200


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_graphs_give_the_cpus_result():
    bench, found = both()[0], []
    bench.weights = {name: array.astype("f4") for name, array in bench.weights.items()}
    for device in ("cpu", "cuda"):
        model = bench.new_model(0, device)
        list(bench.fine_tune(model, EVERY, LABELS, CONFIG, 0, device))
        found.append(bench.predict(model, EVERY, device))
    np.testing.assert_allclose(*found, atol=0.02)


PREDICTION, LABEL = torch.tensor([1.0, 4.0, -2.0, 9.0]), torch.tensor([2.0, 1.0, 1.0, 0.0])
PRESENT = torch.tensor([1.0, 1, 1, 0])


@pytest.mark.parametrize("gamma", [0, 1, 2, 5])
def test_the_papers_focal_factor_does_nothing(gamma):
    loss = regression_loss("focal-paper", PREDICTION, LABEL, PRESENT, gamma, 1)
    assert loss == regression_loss("mse", PREDICTION, LABEL, PRESENT, 0, 1) == pytest.approx(19 / 3)


def test_focal_is_mse_at_gamma_0_and_weighs_large_errors_above_it():
    assert regression_loss("focal", PREDICTION, LABEL, PRESENT, 0, 1) == pytest.approx(19 / 3)
    small, large = np.tanh(1 / 2) ** 2, np.tanh(3 / 2) ** 2  # 2·sigmoid(x) - 1 = tanh(x / 2)
    prediction = PREDICTION.clone().requires_grad_()
    loss = regression_loss("focal", prediction, LABEL, PRESENT, 2, 1)
    loss.backward()
    total = small + 2 * large
    assert loss.item() == pytest.approx((small + 18 * large) / total)
    assert prediction.grad[0].item() == pytest.approx(
        -2 * small / total
    )  # the weights are detached


def test_cleaning():
    assert clean(" it&39;s  &gt;&gt; fish &amp; chips\n") == "it's >> fish & chips"
    assert clean("see ?a=1&copy=2, R&D") == "see ?a=1&copy=2, R&D"


def test_bf16_stays_near_float32(monkeypatch):
    bench, found = both(frozen=1)[0], []
    bench.weights = {name: array.astype("f4") for name, array in bench.weights.items()}
    for bf16 in (False, True):
        monkeypatch.setattr(encoder, "has_bf16", lambda device, bf16=bf16: bf16)
        model = bench.new_model(0, "cpu")
        list(bench.fine_tune(model, EVERY, LABELS, CONFIG | {"encoder_lr": 1e-4}, 0, "cpu"))
        found.append(bench.predict(model, EVERY, "cpu"))
    assert 0 < np.abs(found[0] - found[1]).max() < 0.1
