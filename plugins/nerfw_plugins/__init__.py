"""Every bundled method, grouped by hook."""
