"""CPI with a PyTorch network as its classifier, on handwritten digits that ship with scikit-learn.

A classifier needs only `fit` and `predict`. It is shown a pair of actions, as the difference of
their features in a SciPy matrix, and says whether the first is the cheaper.
"""

import tempfile

import torch
from sklearn.base import BaseEstimator

import sp2rl
from sp2rl.tasks import Multiclass


def margins(X, first, second):
    hidden = torch.nn.functional.embedding_bag(
        torch.tensor(X.indices),
        first,
        torch.tensor(X.indptr),
        mode="sum",
        per_sample_weights=torch.tensor(X.data).float(),
        include_last_offset=True,
    )
    return hidden.tanh() @ second


class PairNetwork(BaseEstimator):
    """One hidden layer over sparse input. Without biases it is odd: swapping a pair flips its sign."""

    def __init__(self, hidden=16, epochs=4, random_state=None):
        self.hidden, self.epochs, self.random_state = hidden, epochs, random_state

    def fit(self, X, y, sample_weight=None):
        torch.manual_seed(self.random_state)
        first = (0.01 * torch.randn(X.shape[1], self.hidden)).requires_grad_()
        second = (torch.randn(self.hidden) / self.hidden**0.5).requires_grad_()
        optimiser = torch.optim.Adam([first, second], lr=0.01)
        targets = torch.tensor(y).float()
        weights = (
            torch.ones(len(y)) if sample_weight is None else torch.tensor(sample_weight).float()
        )
        for _ in range(self.epochs):
            for rows in torch.randperm(len(y)).split(256):
                loss = torch.nn.functional.binary_cross_entropy_with_logits(
                    margins(X[rows.numpy()], first, second), targets[rows], weights[rows]
                )
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
        # A model file holds NumPy's arrays, but not PyTorch's objects.
        self.layers_ = [first.detach().numpy(), second.detach().numpy()]
        return self

    def decision_function(self, X):
        return margins(X, *map(torch.tensor, self.layers_)).numpy()

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


torch.set_num_threads(1)
task = Multiclass()
X, Y = task.sample_data("train")
model = sp2rl.CPI(task, classifier=PairNetwork(), max_iter=2).fit(X[:300], Y[:300])
with tempfile.TemporaryDirectory() as folder:
    model.save(f"{folder}/digits.sp2rl")
    model = sp2rl.load(f"{folder}/digits.sp2rl", trusted=[PairNetwork])
scores = model.evaluate(*task.sample_data("test"))
print(f"accuracy {scores['accuracy']:.3f}   mean loss {scores['loss']:.3f}")
