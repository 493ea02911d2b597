"""Where a task's actions and features have moved, once it has learned more of them."""

from dataclasses import dataclass

from sp2rl.arrays import Array


@dataclass(frozen=True)
class Growth:
    """The new ids of what a task knew before it was extended.

    Parameters
    ----------
    actions, features, shared : array of int, optional
        The new id of each earlier action, state feature and action feature, in order of the old
        ids. None says that the ids are as they were, and that any new ones follow them.
    feature_heirs, shared_heirs : array of shape (2, heirs), optional
        For features that shared a hashed id and now have their own: their ids, then the new ids of
        the features whose weights they start with.
    """

    actions: Array | None = None
    features: Array | None = None
    shared: Array | None = None
    feature_heirs: Array | None = None
    shared_heirs: Array | None = None
