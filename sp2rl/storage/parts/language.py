"""Parsing, transduction and word ordering."""

from sp2rl.storage.part import Part

PARTS = [
    Part("parsing", "sp2rl.tasks.parsing:Parsing"),
    Part("transduction", "sp2rl.tasks.transduction:Transduction"),
    Part("rewrites", "sp2rl.features.rewrites:Rewrites"),
    Part("ordering", "sp2rl.tasks.ordering:WordOrdering"),
    Part("lexicon", "sp2rl.features.lexicon:Lexicon"),
    Part("ngrams", "sp2rl.features.ngrams:NGrams"),
]
