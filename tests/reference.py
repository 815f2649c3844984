"""Each neural method's loss for one model, as its paper writes it: user by user, pair by pair."""

from itertools import permutations

import torch
import torch.nn.functional as F


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, h):
        return h.clone()

    @staticmethod
    def backward(ctx, grad):
        return -grad


def net(layers, h):
    for depth, (weight, bias) in enumerate(layers):
        h = F.linear(h.relu() if depth else h, weight, bias)
    return h


def encode(w, x):
    return net(w["encoder"], x).relu()


def predict(w, x):
    return net(w["classifier"], encode(w, x))


def entropy(logits, target):
    return F.cross_entropy(logits, torch.stack([1 - target, target], 1))


def local_update(w, parts, x, label, alpha):
    if not len(x):
        return w
    flat = [p for part in parts for layer in w[part] for p in layer]
    grads = iter(torch.autograd.grad(entropy(predict(w, x), label), flat, create_graph=True))
    return w | {
        part: [[p - alpha * next(grads) for p in layer] for layer in w[part]] for part in parts
    }


def equation_5(e, y, other_e, other_y, tau):
    total = 0
    for i in range(len(e)):
        peers = [k for k in range(len(e)) if k != i and y[k] == y[i]]
        if peers:
            denominator = (F.cosine_similarity(e[i], e[peers]) / tau).exp().sum()
            numerators = (F.cosine_similarity(e[i], other_e[other_y == y[i]]) / tau).exp()
            total = total - (numerators / denominator).log().sum() / len(other_e) / len(e)
    return total


def meta_loss(method, w, users, h):
    """`users` holds (support x, support label, query x, query label, query target, number)."""
    parts = ["encoder", "classifier"] if method == "maml" else ["classifier"]
    losses, encodings = [], []
    for xs, ys, xq, _, target, _ in users:
        losses.append(entropy(predict(local_update(w, parts, xs, ys, h["alpha"]), xq), target))
        encodings.append(Reverse.apply(encode(w, xq)))
    if method == "maml":
        return sum(losses) / len(users)
    if method == "metadann":
        guesses = [net(w["discriminator"], z) for z in encodings]
        whose = [
            F.cross_entropy(g, torch.full([len(g)], u[5]))
            for g, u in zip(guesses, users, strict=True)
        ]
        return (sum(losses) + h["lambda"] * sum(whose)) / len(users)
    e = [net(w["projection"], z) for z in encodings]
    pairs = [
        losses[a]
        + losses[b]
        + h["lambda"] * equation_5(e[a], users[a][3], e[b], users[b][3], h["tau"])
        for a, b in permutations(range(len(users)), 2)
    ]
    return sum(pairs) / len(pairs)


def row_loss(method, w, x, target, user, h, critic):
    z = encode(w, x)
    logits = net(w["classifier"], z)
    labels = entropy(logits, target)
    if method == "vnn":
        return labels
    if method == "dann":
        return labels + h["lambda"] * F.cross_entropy(
            net(w["discriminator"], Reverse.apply(z)), user
        )
    if method == "mada":
        p = logits.softmax(1).detach()
        return labels + h["lambda"] * sum(
            F.cross_entropy(net(w[head], Reverse.apply(p[:, [c]] * z)), user)
            for c, head in enumerate(["side-0", "side-1"])
        )
    guess = net(w["discriminator"], z)
    if method == "man-nll":
        whose = F.cross_entropy(guess, user)
        return whose if critic else labels - h["lambda"] * whose
    aim = F.one_hot(user, guess.shape[1]) if critic else 1 / guess.shape[1]
    error = (guess.softmax(1) - aim).square().sum(1).mean()
    return error if critic else labels + h["lambda"] * error
