import json

import nerfw
from nerfw import Document, Entity

VECTORS = {"gout": "1 0 0", "rash": ".9 .3 0", "acne": ".8 .5 0", "has": "0 0 1"}


def test_a_saved_model_lists_its_prototypes(tmp_path, cli):
    lines = [f"{len(VECTORS)} 3", *map(" ".join, VECTORS.items())]
    (vectors := tmp_path / "vectors.txt").write_text("\n".join(lines) + "\n")
    words = ["gout", "gout", "gout", "rash"]
    notes = [
        Document(str(number), f"has {word} {'!' * number}", [Entity.at("Problem", 4, 8)])
        for number, word in enumerate(words)
    ]
    choices = {"embeddings": vectors, "features": "protoemb", "settings": {"scheme": "bio"}}
    nerfw.train(notes, "en", jobs=1, **choices).save(tmp_path / "model")

    def listed(*words):
        return json.loads(
            cli(["neighbors", tmp_path / "model", *words, "--prototypes", "--json"]).stdout
        )

    assert listed() == {"O": ["has"], "B-Problem": ["gout", "rash"]}
    assert listed("acne") == {"acne": ["rash", "gout"]}
