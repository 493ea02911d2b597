"""Dependency parsing of UD English EWT with gold tags."""

from harness import Page, data_folder
from whole_runs import METHOD, SPLITS, find, learner_rows

COLUMNS = {"LAS": "las", "LAS, universal": "las_universal", "UAS": "uas"}
PUBLISHED = {
    "learner": "UDPipe 1 (published, not run here)",
    "UAS": "88.1",
    "LAS, universal": "86.2",
}

if __name__ == "__main__":
    folder = data_folder() / "ud-english-ewt"
    files = {split: find(folder, f"en_ewt-ud-{split}.conllu") for split in SPLITS}
    Page("Dependency parsing").table(
        "UD English EWT, test split",
        f"Gold tokens, UPOS, XPOS and FEATS; punctuation counts. {METHOD}",
        [*learner_rows("parsing", files, COLUMNS, lambda X: sum(map(len, X))), PUBLISHED],
    )
