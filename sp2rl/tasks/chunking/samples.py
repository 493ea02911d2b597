"""Built-in data: sentences of an invented language, with their chunks."""

from sp2rl.search.files import Examples
from sp2rl.tasks.common.sentences import invented_sentences


def chunked(split: str) -> Examples:
    """Tokens (word, noisy POS) with IOB2 tags."""
    sentences = invented_sentences(split)
    X = [[(token.word, token.noisy_pos) for token in sentence] for sentence in sentences]
    return X, [[token.chunk for token in sentence] for sentence in sentences]
