"""Spelling to sounds in French and Dutch (SIGMORPHON 2021, task 1)."""

from harness import Page, data_folder
from whole_runs import METHOD, SPLITS, find, learner_rows

COLUMNS = {"wrong words, %": "sequence_error_rate", "phone errors, %": "token_error_rate"}
LANGUAGES = {"fre": ("French", "8.5"), "dut": ("Dutch", "14.7")}
"""With the wrong words of the shared task's neural baseline."""

if __name__ == "__main__":
    page, folder = Page("Transduction"), data_folder() / "g2p-sigmorphon2021"
    for code, (language, published) in LANGUAGES.items():
        files = {split: find(folder, f"{code}_{split}.tsv") for split in SPLITS}
        baseline = {
            "learner": "neural baseline (published, not run here)",
            "wrong words, %": published,
        }
        page.table(
            f"{language}, test split",
            f"8,000 training words and 1,000 test words. {METHOD}",
            [*learner_rows("transduction", files, COLUMNS, len), baseline],
        )
