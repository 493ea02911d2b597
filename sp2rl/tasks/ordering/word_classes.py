"""Classes of words that keep the same company, which stand in for parts of speech."""

import numpy as np

from sp2rl.arrays import Ints

_ROUNDS = 24
_SMOOTHING = 0.1


def word_classes(text: Ints, n_words: int, n_classes: int) -> Ints:
    """A class for each word id in `text`, by clustering on the classes of the words' neighbours.

    The commonest words start in classes of their own. Each round moves words to the class whose
    neighbours are most like their own, a third of them at a time, or some would swap places for ever.
    """
    from scipy.sparse import csr_array

    after = csr_array((np.ones(len(text) - 1), (text[:-1], text[1:])), shape=(n_words, n_words))
    before = after.T.tocsr()
    ranks = np.argsort(np.argsort(-np.bincount(text, minlength=n_words), kind="stable"))
    classes = np.minimum(ranks, n_classes - 1)
    for turn in range(_ROUNDS):
        members = csr_array((np.ones(n_words), (np.arange(n_words), classes)), (n_words, n_classes))
        fit = np.zeros((n_words, n_classes))
        for neighbours in (before, after):
            company = neighbours @ members
            profiles = (members.T @ company).toarray() + _SMOOTHING
            fit += company @ np.log(profiles / profiles.sum(axis=1, keepdims=True)).T
        classes = np.where(ranks % 3 == turn % 3, fit.argmax(axis=1), classes)
    return classes.astype(np.int32)
