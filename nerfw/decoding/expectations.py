"""What training a linear-chain CRF needs: the log-sum over paths, and its gradient."""

from nerfw.decoding.lattice import Factors, Lattice, sweep
from nerfw.plugin.arrays import Floats, Ints, kernel
from nerfw.plugin.simd import LANES, filled, load, store, store_first


@kernel
def expectations(
    scores: Floats,
    column: int,
    sentence_bounds: Ints,
    factors: Factors,
    lattice: Lattice,
    crossings: Floats,
) -> float:
    """Give the sentences' summed log-sums, and overwrite the chain's scores with marginals.

    `crossings * factors.onward` gains the expected count of each transition.
    """
    tags, stride = factors.tags, scores.shape[1]
    alpha, beta, ahead = lattice.alpha, lattice.beta, lattice.ahead
    width = alpha.shape[1]
    log_sum = 0.0
    for sentence in range(len(sentence_bounds) - 1):
        position = sentence_bounds[sentence] * stride + column
        length = sentence_bounds[sentence + 1] - sentence_bounds[sentence]
        log_sum += sweep(scores, position, stride, length, factors, lattice)
        for token in range(length):
            for block in range(0, tags, LANES):
                here = token * width + block
                marginals = load(alpha, here) * load(beta, here)
                store_first(scores, position + token * stride + block, marginals, tags - block)
        for block in range(0, tags, LANES):
            for tag in range(0, tags, 4):
                a = b = c = d = filled(alpha, 0.0)
                for token in range(length - 1):
                    worth = load(ahead, (token + 1) * width + block)
                    a = a + worth * alpha[token, tag]
                    b = b + worth * alpha[token, tag + 1]
                    c = c + worth * alpha[token, tag + 2]
                    d = d + worth * alpha[token, tag + 3]
                for row, gained in enumerate((a, b, c, d)):
                    here = (tag + row) * width + block
                    store(crossings, here, load(crossings, here) + gained)
    return log_sum
