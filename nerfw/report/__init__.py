"""How results are shown: tables, charts and pages. It knows nothing of what they mean."""
