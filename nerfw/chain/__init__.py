"""Linear chains, on arrays alone: tag sets, Viterbi, forward-backward and marginals."""
