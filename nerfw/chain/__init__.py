"""Linear-chain CRFs, on arrays alone.

A chain gives each token of a sentence one tag. A path y = (y[0], ..., y[n-1]) has the score

    s(y) = start[y[0]] + Σ_t emissions[t, y[t]] + Σ_t transitions[y[t-1], y[t]] + end[y[n-1]]

and the probability exp(s(y)) / Z, where Z sums exp(s) over the legal paths. A scheme may have
several independent chains, whose tags stand side by side in the columns of one emission matrix.

    scores       the emissions and transitions that a model gives
    spans        entities as token numbers
    tagset       a chain's tags, and how they spell entities
    graph        which transitions are legal, and which weight scores each
    lanes        the layout that runs 16 sentences at once
    viterbi      the best path
    lattice      forward-backward: log Z and its gradient
    marginals    the probability of an entity
    gold         what is known of the right path
    loss         the negative log-likelihood, also of partial labels
    calibration  weighted sums of several models' scores
"""
