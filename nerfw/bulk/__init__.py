"""Work at scale: tagging files of any size, on every core or on a cluster."""

from nerfw.bulk.execution import open_executor

__all__ = ["open_executor"]
