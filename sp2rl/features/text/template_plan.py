"""Sort a sequence task's templates into those hashed before the search and those hashed in it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sp2rl.arrays import Array, Longs
from sp2rl.features.hashing import hash_strings
from sp2rl.features.templates import sequence_templates
from sp2rl.features.text.history import History
from sp2rl.features.text.windows import Conjunctions, conjunctions


class TemplatePlan(NamedTuple):
    """A list of templates as arrays, which serve for any corpus.

    Attributes
    ----------
    attributes
        The word attributes that any template reads.
    static
        The templates that read words alone.
    contexts
        The distinct groups of word atoms in the other templates.
    here, at_span, factors
        Those other templates, as `History` takes them.
    """

    attributes: list[str]
    static: Conjunctions
    contexts: Conjunctions
    here: Longs
    at_span: Longs
    factors: Array

    def history(self, keys: Longs, first_id: int, size: int) -> History:
        """The features of earlier decisions, for a corpus in which `contexts` have these `keys`."""
        return History(
            keys=keys,
            here=self.here,
            at_span=self.at_span,
            factors=self.factors,
            first_id=first_id,
            size=size,
            reads_span=bool(self.at_span.any()),
            reads_last_span=bool(self.factors[:, 0].any()),
        )


@lru_cache(maxsize=32)
def plan_templates(
    texts: tuple[str, ...], n_columns: int, history: int, spans: bool
) -> TemplatePlan:
    """Cached, because every call of `predict` needs the plan again."""
    templates = sequence_templates(texts, n_columns, spans)
    dynamic = [template for template in templates if template.has_history]
    attributes = sorted(
        {atom.attribute for template in templates for atom in template.here + template.at_span}
    )
    contexts = list(
        dict.fromkeys(
            [(), *(group for template in dynamic for group in (template.here, template.at_span))]
        )
    )
    used = np.zeros((len(dynamic), history + 1), np.int64)
    for row, template in zip(used, dynamic, strict=True):
        row[0], row[list(template.tags)] = template.previous_span, 1
    return TemplatePlan(
        attributes=attributes,
        static=conjunctions(
            [template.here for template in templates if not template.has_history], attributes
        ),
        contexts=conjunctions(contexts, attributes),
        here=np.array([contexts.index(template.here) for template in dynamic], np.int64),
        at_span=np.array([contexts.index(template.at_span) for template in dynamic], np.int64),
        factors=(
            used * (hash_strings([f"memory {place}" for place in range(history + 1)]) | 1)
        ).view(np.uint64),
    )
