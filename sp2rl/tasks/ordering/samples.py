"""Built-in data: the sentences of the parser's synthetic treebank."""

from sp2rl.search.files import Examples
from sp2rl.tasks.parsing import samples as treebank


def sentences(split: str) -> Examples:
    """Each sentence's words in alphabetical order, and the sentence."""
    Y = [[word for word, _ in tokens] for tokens in treebank.parsed(split)[0]]
    return list(map(sorted, Y)), Y
