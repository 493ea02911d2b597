"""How the CoNLL-2000 script `conlleval` takes its input apart."""


def conlleval_rows(text, delimiter=" "):
    """The first field, the gold tag and the guess of each token, by sentence.

    The script splits at each single delimiter, and stops unless all lines but the empty ones have
    equally many fields. It has no comments and no header. Document marks, which it scores as
    tokens outside any span, are left out here.
    """
    lines = [line.rstrip(delimiter).split(delimiter) for line in text.split("\n") if line]
    assert len(set(map(len, lines))) == 1 and len(lines[0]) > 2
    assert all(fields[-2:] == ["O", "O"] for fields in lines if fields[0] == "-DOCSTART-")
    blocks = [
        [line.split(delimiter) for line in block.split("\n")] for block in text[:-2].split("\n\n")
    ]
    return [
        [(fields[0], *fields[-2:]) for fields in block]
        for block in blocks
        if block[0][0] != "-DOCSTART-"
    ]
