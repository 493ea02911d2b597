"""Networks that are small enough for tests. The pretrained ones have random weights."""

import string

import torch
from torch import nn


class Embeddings(nn.Module):
    """Words or symbols with their neighbours. It is smooth, for finite differences."""

    def __init__(self, width=16, gain=1.0):
        super().__init__()
        self.table, self.gain = nn.Embedding(3000, width, padding_idx=0), gain
        self.window = nn.Conv1d(width, width, 3, padding=1)

    def forward(self, ids):
        return self.gain * self.window(self.table(ids).transpose(1, 2)).transpose(1, 2).tanh()


def save_transformer(folder, kind="bert", positions=64):
    """A tokenizer of single letters and a model of one layer, saved as Hugging Face's are."""
    import transformers
    from tokenizers import pre_tokenizers

    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 32, "max_position_embeddings": positions}
    if kind == "bert":
        letters = string.ascii_lowercase + string.digits + string.punctuation
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters]
        pieces += [f"##{letter}" for letter in letters]
        tokenizer = transformers.BertTokenizer(vocab={each: i for i, each in enumerate(pieces)})
        config = transformers.BertConfig(vocab_size=len(pieces), **sizes)
    else:
        pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        pieces += sorted(pre_tokenizers.ByteLevel.alphabet())
        vocabulary = {each: i for i, each in enumerate(pieces)}
        tokenizer = transformers.RobertaTokenizer(vocab=vocabulary, merges=[])
        config = transformers.RobertaConfig(vocab_size=len(pieces), **sizes)
    torch.manual_seed(0)
    tokenizer.save_pretrained(folder)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)
