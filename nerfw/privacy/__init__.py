"""Keeps people out of what is learned. Parts reach it through `context.privacy`."""
