"""Neural taggers, and the training loop that they share."""
