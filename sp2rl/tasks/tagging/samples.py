"""Built-in data: sentences of an invented language, with their parts of speech."""

from sp2rl.search.files import Examples
from sp2rl.tasks.common.sentences import invented_sentences


def tagged(split: str) -> Examples:
    """Tokens (word,) with their true POS."""
    sentences = invented_sentences(split)
    X = [[(token.word,) for token in sentence] for sentence in sentences]
    return X, [[token.pos for token in sentence] for sentence in sentences]
