"""Scores a transformer model, and times its tagging beside a plain Transformers loop."""

from pathlib import Path
from time import perf_counter

import click
import numpy as np
import torch
from measuring import NERFW, measure
from transformers import AutoModelForTokenClassification, AutoTokenizer

import nerfw


def plain_loop(encoder, sentences):
    """The seconds that the whole encoder takes, in padded batches of like length."""
    tokenizer = AutoTokenizer.from_pretrained(encoder, add_prefix_space=True)
    network = AutoModelForTokenClassification.from_pretrained(encoder, dtype=torch.bfloat16)
    sentences, start = sorted(sentences, key=len), perf_counter()
    with torch.inference_mode():
        for first in range(0, len(sentences), 16):
            inputs = tokenizer(
                sentences[first : first + 16],
                is_split_into_words=True,
                padding=True,
                truncation=True,
                return_tensors="pt",
            )
            network(**inputs).logits.argmax(-1)
    return perf_counter() - start


@click.command(help=__doc__)
@click.argument("folder", metavar="MODEL", type=Path)
@click.argument("test", type=Path)
@click.option("--peer", metavar="ENCODER", help="Also time this encoder in the plain loop.")
def main(folder, test, peer):
    torch.set_num_threads(1)
    start_up = measure(NERFW, "tag", folder, "--text", "No pain.", "--jobs", 1)
    click.echo(f"one sentence: {start_up.seconds:.1f} s, {start_up.megabytes:.0f} MB")
    model, gold = nerfw.load(folder, jobs=1), nerfw.read(test)
    model.tag("No pain.")
    batch, start = model.pipeline.batch(gold), perf_counter()
    found = list(model.tag_many(gold))
    seconds = perf_counter() - start
    click.echo(f"F1 {100 * nerfw.score(gold, found).f1:.1f}, {len(batch) / seconds:,.0f} tokens/s")
    if peer:
        words = np.array(batch.layer("word").strings(), object)
        sentences = [each.tolist() for each in np.split(words, batch.sentence_bounds[1:-1])]
        plain = plain_loop(peer, sentences)
        click.echo(f"plain loop: {len(batch) / plain:,.0f} tokens/s; {plain / seconds:.1f}x")


if __name__ == "__main__":
    main()
