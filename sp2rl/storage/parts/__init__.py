"""Every class of sp2rl that a model file may hold, with the migrations of its state.

A base class is listed where its subclasses, users' own included, store state that it defines.
"""

from sp2rl.storage.parts import (
    classification,
    language,
    learning,
    ranking,
    taggers,
    token_features,
    vector_features,
)

_AREAS = classification, language, learning, ranking, taggers, token_features, vector_features

BY_TAG = {part.tag: part for area in _AREAS for part in area.PARTS}
BY_TARGET = {part.target: part for part in BY_TAG.values()}
