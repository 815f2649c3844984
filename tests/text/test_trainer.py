import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import XLMRobertaConfig, XLMRobertaModel

from trainables.datasets.demo_encoder import demo_checkpoint
from trainables.datasets.demo_texts import demo_texts
from trainables.encoders import networks
from trainables.encoders.checkpoint import VOCABULARY, Checkpoint
from trainables.encoders.tokens import join_texts, tokenize
from trainables.labels.kinds import Graded
from trainables.text.backbone import Backbone
from trainables.text.regressor import Architecture
from trainables.text.trainer import Lesson, clipped_step, fine_tune, new_optimiser

CONFIG = {"loss": "mse", "gamma": 0, "encoder_lr": 1e-2, "head_lr": 3e-2, "epochs": 4}
CONFIG |= {"weight_decay": 0.1, "layer_decay": 1, "head_first": 0}
TEXTS, LABELS = (demo_texts()[0][name][:6].to_numpy() for name in ("text", "label"))
EVERY = np.arange(len(TEXTS))


@pytest.fixture(autouse=True)
def double(monkeypatch):
    monkeypatch.setattr(networks, "has_bf16", lambda device: False)
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def both(frozen=0):
    """Return our backbone, with the cut vocabulary, and the stock model and its ids."""
    demo = demo_checkpoint()
    config = demo.config | {
        "num_hidden_layers": 3,
        "hidden_dropout_prob": 0.0,
        "initializer_range": 0.2,
    }
    torch.manual_seed(0)
    stock = XLMRobertaModel(XLMRobertaConfig.from_dict(config))
    weights = {name: t.numpy().copy() for name, t in stock.state_dict().items()}
    checkpoint = Checkpoint(config, demo.tokenizer, weights)
    backbone = Backbone.of(
        f"three layers {stock.dtype}", checkpoint, list(TEXTS), frozen, tuned=True
    )
    ids = pad_sequence([torch.tensor(t).long() for t in tokenize(demo.tokenizer, TEXTS)], True, 1)
    assert len(backbone.tokens.vocabulary) < config["vocab_size"]
    return backbone, stock, ids


def new_model(backbone, pooling="pooler", device="cpu", rank=0):
    scale = LABELS.mean(), LABELS.std()
    architecture = Architecture(backbone.config, pooling, backbone.frozen, *scale, rank=rank)
    return backbone.new_model(architecture, 0, device)


def train(model, backbone, config, device="cpu", batch_size=8, pauses=1):
    lesson = Lesson(EVERY, LABELS[None], Graded(), config["epochs"] * len(TEXTS), batch_size, 0)
    return fine_tune(model, backbone, lesson, config, device, pauses)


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
    backbone, stock, ids = both(frozen)
    used, model = backbone.tokens.vocabulary, new_model(backbone, pooling)
    inputs = {"joined": join_texts([backbone.tokens[k] for k in EVERY], filler)}  # 64 on a GPU
    ours = model(texts=8, **inputs)[0, :6]
    expected = stock_predictions(stock, model.head, ids, pooling)
    torch.testing.assert_close(ours, expected)
    cached = backbone.scores(model, EVERY[::-1], "cpu")[0, ::-1]  # in half precision
    np.testing.assert_allclose(cached, expected.detach(), atol=1e-4)
    (ours.square().sum() + expected.square().sum()).backward()
    grads = {name: p.grad for _, name, p in model.trained_by_depth()}
    assert "encoder.layer.2.output.dense.weight" in grads
    assert (VOCABULARY in grads) == ("encoder.layer.1.output.dense.weight" in grads) == (not frozen)
    for name, p in stock.named_parameters():
        if name in grads:
            torch.testing.assert_close(grads[name], p.grad[used] if name == VOCABULARY else p.grad)


def test_training_equals_stock_adamw_on_the_whole_vocabulary():
    backbone, stock, ids = both()
    used, model, head = backbone.tokens.vocabulary, new_model(backbone), new_model(backbone).head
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
    list(train(model, backbone, CONFIG, batch_size=len(TEXTS)))
    close = {"atol": 1e-5, "rtol": 0}
    torch.testing.assert_close(model.encoder.named_weights()[VOCABULARY], whole[used], **close)
    expected = stock_predictions(stock, head, ids, "pooler").detach().numpy()
    np.testing.assert_allclose(backbone.scores(model, EVERY, "cpu")[0], expected, **close)
    assert set(np.flatnonzero((whole != before).any(1))) <= set(used)


def test_head_first_holds_the_encoder_still_and_layer_decay_slows_lower_layers():
    backbone, *_ = both()
    start, model = new_model(backbone).state_dict(), new_model(backbone)
    config = CONFIG | {"head_first": 0.5, "layer_decay": 0.1, "epochs": 8}
    training = train(model, backbone, config, pauses=2)

    def moved(name):
        return (model.state_dict()[name] - start[name]).abs().max()

    top, bottom = (f"encoder.model.encoder.layer.{k}.output.dense.weight" for k in (2, 0))
    next(training)
    assert moved(top) == 0 < moved("head.1.weight")
    next(training)
    assert 50 < moved(top) / moved(bottom) < 200


def test_adapters_start_as_nothing_and_train_without_moving_a_shared_weight():
    backbone, stock, ids = both(frozen=1)
    model = new_model(backbone, "mean", rank=2)
    pretrained = stock_predictions(stock, model.head, ids, "mean").detach()
    np.testing.assert_allclose(backbone.scores(model, EVERY, "cpu")[0], pretrained, atol=1e-4)
    list(train(model, backbone, CONFIG | {"head_lr": 0, "epochs": 30, "encoder_lr": 0.05}))
    scores, trained = backbone.scores(model, EVERY, "cpu"), model.trained_weights()
    assert np.abs(scores - LABELS).mean() < 0.9 * np.abs(pretrained.numpy() - LABELS).mean()
    assert {name.split(".")[2] for name in trained if "adapter" in name} == {"1", "2"}
    assert all("adapter" in name or name.startswith("head.") for name in trained)
    again = new_model(backbone, "mean", rank=2)
    np.testing.assert_allclose(backbone.scores(again, EVERY, "cpu")[0], pretrained, atol=1e-4)


def test_a_rate_of_0_is_a_float_as_cudas_adam_needs():
    groups = new_optimiser(new_model(both()[0]), CONFIG | {"encoder_lr": 0}, "cpu").param_groups
    assert all(group["lr"].is_floating_point() for group in groups)


@pytest.mark.gpu
@pytest.mark.parametrize(("frozen", "rank"), [(0, 0), (1, 2)])
def test_cuda_graphs_give_the_cpus_result(frozen, rank):
    torch.set_default_dtype(torch.float32)
    (backbone, *_), predictions = both(frozen), []
    for device in ("cpu", "cuda"):
        model = new_model(backbone, device=device, rank=rank)
        list(train(model, backbone, CONFIG, device))
        predictions.append(backbone.scores(model, EVERY, device))
    np.testing.assert_allclose(*predictions, atol=0.02)


def test_bf16_stays_near_float32(monkeypatch):
    torch.set_default_dtype(torch.float32)
    predictions = []
    for bf16 in (False, True):
        monkeypatch.setattr(networks, "has_bf16", lambda device, bf16=bf16: bf16)
        backbone, *_ = both(frozen=1)
        model = new_model(backbone)
        list(train(model, backbone, CONFIG | {"encoder_lr": 1e-4}))
        predictions.append(backbone.scores(model, EVERY, "cpu"))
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
