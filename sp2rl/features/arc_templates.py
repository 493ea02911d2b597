"""The parser's default templates. docs/features.md explains the language."""

_TRANSITIONS = """
bias  depth+s0.tag+b0.tag
s0.word  s0.tag  s0.fine  s0.word+s0.tag
s1.word+s1.tag  s1.fine
b0.word  b0.fine  b0.word+b0.tag
b1.word+b1.tag  b1.fine  b2.word

s0.word+b0.word  s0.word+b0.tag  s0.tag+b0.word  s0.tag+b0.tag  s0.fine+b0.fine
s0.word+s0.tag+b0.fine  s0.fine+b0.word+b0.tag
s1.word+s0.word  s1.word+s0.tag  s1.tag+s0.word  s1.tag+s0.tag  s1.fine+s0.fine
b0.word+b1.word  b0.word+b1.tag  b0.tag+b1.word  b0.fine+b1.fine  s1.word+b0.word

s0.tag+b0.tag+b1.tag  s1.tag+s0.tag+b0.tag  s1.fine+s0.fine+b0.fine  s0.fine+b0.fine+b1.fine
s2.tag+s1.tag+s0.tag  s2.tag+s1.tag+s0.tag+b0.tag  s1.tag+s0.tag+b0.tag+b1.tag
s0.tag+b0.tag+b1.tag+b2.tag  b0.tag+b1.tag+b2.tag+b3.tag  b0.fine+b1.fine+b2.fine
s1.tag+s0.tag+b0.word  s1.tag+s0.word+b0.tag  s1.word+s0.tag+b0.tag
s0.tag+b0.word+b1.tag  s0.tag+b0.tag+b1.word  s0.word+b0.tag+b1.tag

s0.gap+s0.tag+b0.tag  s0.gap+s0.word  s0.gap+b0.word
s1.gap+s1.tag+s0.tag  s1.gap+s0.tag+b0.tag
s0.tag+s0n.tag+b0.tag+s0p.tag  s1.tag+s1n.tag+s0p.tag+s0.tag

s0.tag+s0.left_labels+s0.right_labels  s0.tag+s0.left_labels+b0.tag  s1.tag+s0.tag+s0.left_labels
s1.tag+s1.left_labels+s0.tag  s1.tag+s1.right_labels+s0.tag  s0.tag+s0.right_labels+b0.tag
s0.tag+b0.tag+b0.left_labels  s0.fine+b0.fine+b0.left_labels
s0.word+s0.right_labels  s1.word+s1.right_labels  s0.word+s0.n_left

s0.tag+b0.tag+b0l.word  s0.word+b0l.word  s0.word+b0l.label+b0.tag  s0.tag+b0l.word+b0.word
s1.tag+s0.tag+b0l.word  s1.word+b0l.word  s1.tag+s0.tag+b0.tag+b0l.label
s0.tag+b0.tag+b0l.label+b0l2.label  s0.tag+b0l2.word+b0.tag  s0l.word+b0l.word
s0.tag+s0l.label+b0.tag+b0l.label  s0.fine+b0.fine+b0l.fine
s1.tag+s0.tag+s0l.word  s1.word+s0l.word  s0l.word+s0.tag+b0.tag  s0l.word+s0.word
s1.fine+s0.fine+s0l.label  s1.tag+s0.tag+s0l.label+s0l2.label  s1.tag+s0l2.word+s0.tag
s1.tag+s1l.label+s0.tag+s0l.label  s1l.word+s1.tag+s0.tag  s2.tag+s1.tag+s0.tag+s0l.label
s0.tag+s0r.word+b0.tag  s0.tag+s0r.tag+b0.tag+b0l.label  s1.tag+s1r.label+s0.tag+s0l.label
s0.suffix+b0.tag+b0l.word
"""

# `s0` is the dependent, and `s1` its head.
_LABELS = """
bias  s0.word  s0.fine  s0.word+s0.tag+s1.tag  s0.suffix+s0.tag  s1.word+s0.tag  s1.word+s0.word
s0.tag+s1.tag  s0.fine+s1.fine  s0.tag+s1.fine  s1.gap+s0.tag+s1.tag
s0l.word+s0.tag  s0l.word+s1.tag  s0l.word+s1.word  s0l2.word+s0.tag
s0.left_labels+s0.tag  s0.left_labels+s1.tag  s0.right_labels+s0.tag  s0r.word
s1.left_labels+s0.tag+s1.tag  s1.right_labels+s0.tag+s1.tag  s1l.word+s1.fine+s0.tag
s0p.word+s0.tag  s0n.word+s0.tag  s0p.tag+s0.tag+s0n.tag  s0.tag+s1.tag+b0.tag+b1.tag
"""

TRANSITION_TEMPLATES, LABEL_TEMPLATES = _TRANSITIONS.split(), _LABELS.split()
