"""Studies: many trainings, compared in one table."""
