"""A support vector classifier. At c = 1 and gamma = 1 it has scikit-learn's defaults."""

from collections.abc import Iterator, Sequence

import numpy as np
import sklearn.svm
import torch

from trainables.people.distances import distances
from trainables.people.method import Member
from trainables.people.methods.kernel import KernelMethod, KernelSums
from trainables.people.oversampling import oversample
from trainables.people.rows import TrainingSet


class SVC(KernelMethod):
    most_rows = 15_000  # the kernel matrix grows as their square
    holds_rows = True

    def fit(
        self, training: TrainingSet, members: Sequence[Member], seed: int, device: str
    ) -> Iterator[KernelSums]:
        oversampled = training.once(oversample)
        used, features = oversampled.rows(max(member.config["smote_ratio"] for member in members))
        x = torch.tensor(features, device=device)
        # libsvm works out a kernel row by row. One matrix product is many times faster.
        squared = distances(x, x).cpu()
        # A graded target becomes a side of what a score of 0 predicts, and a weight. Several
        # classes get a machine each, against the rest.
        shape = training.kind.shape
        lean = 2 * (oversampled.target[..., used] - training.kind.link(np.zeros((*shape, 1))))
        coefficients = np.zeros((len(members), *shape, len(x)))
        gammas, biases = [], np.zeros((len(members), *shape))
        for k, member in enumerate(members):
            rows = np.flatnonzero(oversampled.rank[used] <= member.config["smote_ratio"])
            gammas.append(member.config["gamma"] / float(features[rows].var()))
            kernel = squared[rows][:, rows].mul_(-gammas[-1]).exp_().double().numpy()
            for output in np.ndindex(shape):
                weights, biases[k, *output] = _machine(
                    kernel, lean[output][rows], member.config["c"]
                )
                coefficients[k, *output][rows] = weights
        yield KernelSums(x, x.new_tensor(coefficients), x.new_tensor(gammas), x.new_tensor(biases))


def _machine(kernel: np.ndarray, lean: np.ndarray, c: float) -> tuple[np.ndarray, float]:
    """Return each row's coefficient, and the bias."""
    weights = np.zeros(len(lean))
    if not (lean > 0).any():  # a rare class, which no training user has
        return weights, -1.0
    with sklearn.config_context(assume_finite=True):
        machine = sklearn.svm.SVC(C=c, kernel="precomputed")
        machine.fit(kernel, lean > 0, sample_weight=np.abs(lean).clip(1e-6))
    weights[machine.support_] = machine.dual_coef_[0]
    return weights, float(machine.intercept_[0])
