"""Bytes on disk: sources, delimited files, the atomic commit, saved state and the cache."""
