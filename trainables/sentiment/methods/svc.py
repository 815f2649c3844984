"""A support vector classifier. At c = 1 and gamma = 1 it has scikit-learn's defaults."""

from collections.abc import Iterator, Sequence

import numpy as np
import sklearn.svm
import torch

from trainables.sentiment.method import Member, State
from trainables.sentiment.methods.kernel import KernelMethod, distances
from trainables.sentiment.pool import Pool


class SVC(KernelMethod):
    most_rows = 15_000  # the kernel matrix grows as their square
    holds_rows = True

    def fit(
        self, pool: Pool, members: Sequence[Member], seed: int, device: str
    ) -> Iterator[tuple[int, State]]:
        used, features = pool.rows(max(member.config["smote_ratio"] for member in members))
        x = torch.tensor(features, device=device)
        # libsvm works out a kernel row by row. One matrix product is many times faster.
        squared = distances(x, x).cpu()
        coefficients, gammas, biases = np.zeros((len(members), len(x))), [], []
        for k, member in enumerate(members):
            rows = np.flatnonzero(pool.rank[used] <= member.config["smote_ratio"])
            gammas.append(member.config["gamma"] / float(features[rows].var()))
            kernel = squared[rows][:, rows].mul_(-gammas[-1]).exp_().double().numpy()
            lean = 2 * pool.target[used[rows]] - 1  # a graded target becomes a side and a weight
            with sklearn.config_context(assume_finite=True):
                machine = sklearn.svm.SVC(C=member.config["c"], kernel="precomputed")
                machine.fit(kernel, lean > 0, sample_weight=np.abs(lean).clip(1e-6))
            coefficients[k, rows[machine.support_]] = machine.dual_coef_[0]
            biases.append(float(machine.intercept_[0]))
        state = {"coefficients": coefficients, "gamma": gammas, "bias": biases}
        yield 0, {"centres": x} | {name: x.new_tensor(values) for name, values in state.items()}
