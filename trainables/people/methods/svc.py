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
        # A graded target becomes a side of what a score of 0 predicts, and a weight.
        lean = 2 * (oversampled.target[used] - training.kind.link(np.zeros(1)))
        coefficients, gammas, biases = np.zeros((len(members), len(x))), [], []
        for k, member in enumerate(members):
            rows = np.flatnonzero(oversampled.rank[used] <= member.config["smote_ratio"])
            gammas.append(member.config["gamma"] / float(features[rows].var()))
            kernel = squared[rows][:, rows].mul_(-gammas[-1]).exp_().double().numpy()
            with sklearn.config_context(assume_finite=True):
                machine = sklearn.svm.SVC(C=member.config["c"], kernel="precomputed")
                machine.fit(kernel, lean[rows] > 0, sample_weight=np.abs(lean[rows]).clip(1e-6))
            coefficients[k, rows[machine.support_]] = machine.dual_coef_[0]
            biases.append(float(machine.intercept_[0]))
        yield KernelSums(x, x.new_tensor(coefficients), x.new_tensor(gammas), x.new_tensor(biases))
