from collections import Counter

import pytest
import torch
import transformers

import nerfw

SIZES = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_attention_heads": 2,
    "num_hidden_layers": 3,
    "max_position_embeddings": 34,
}
QUICK = {"learning_rate": 0.01, "max_epochs": 1, "min_updates": 1, "warmup": 2, "device": "cpu"}


@pytest.fixture(scope="session")
def encoders(corpus, tmp_path_factory):
    """Tiny encoders with random weights, one for each common kind of tokenizer."""
    texts = [document.text for document in corpus[0]]
    words = Counter(word.strip(".,") for text in texts for word in text.split())
    letters = sorted(set("".join(texts)) - {" "})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{x}" for x in letters)]
    pieces += [word for word, count in words.items() if count > 1 and len(word) > 1]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    byte_pairs = transformers.RobertaTokenizer().train_new_from_iterator(texts, 500)
    tokenizers = {
        "bert": transformers.BertTokenizer(vocabulary, do_lower_case=False),
        "roberta": byte_pairs,
        "modernbert": byte_pairs,
        "longformer": byte_pairs,
    }
    folder = tmp_path_factory.mktemp("encoders")
    torch.manual_seed(0)
    for kind, tokenizer in tokenizers.items():
        config = transformers.AutoConfig.for_model(
            kind, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, **SIZES
        )
        if kind == "longformer":
            config.attention_window = [8] * 3
        transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder / kind)
        tokenizer.save_pretrained(folder / kind)
    return folder


@pytest.fixture(scope="session")
def tiny(encoders):
    return {"encoder": str(encoders / "bert"), **QUICK}


@pytest.fixture(scope="session")
def train_tiny(corpus, tiny):
    def train(options=None, features=(), **arguments):
        tagger = {"use": "transformer", **tiny, **(options or {})}
        return nerfw.train(corpus[0], "en", tagger=tagger, features=features, jobs=1, **arguments)

    return train


@pytest.fixture(scope="session")
def model(train_tiny):
    return train_tiny({"max_epochs": 3, "min_updates": 50})
