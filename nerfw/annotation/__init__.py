"""Less annotating: which notes to annotate next, and which annotations to look at again.

doubts       how unsure a model is of each word of a note
copies       which notes are near-copies
shortlist    the best notes of a stream so far, and the choice among them
selection    `select`
folds        probabilities from models that never saw the note
candidates   the spans that are or might be entities, and how like spans were annotated
suspects     `find_suspects`
"""
