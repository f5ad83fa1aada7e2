"""Named entity recognition for clinical text."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nerfw.bulk.tagging import tag_files as tag_files
    from nerfw.config import Config as Config
    from nerfw.data import Document as Document
    from nerfw.data import Entity as Entity
    from nerfw.errors import NerfwError as NerfwError
    from nerfw.evaluation.analysis import analyze as analyze
    from nerfw.evaluation.checks import check as check
    from nerfw.evaluation.scores import evaluate as evaluate
    from nerfw.evaluation.scores import score as score
    from nerfw.evaluation.statistics import compare as compare
    from nerfw.experiments.experiment import Experiment as Experiment
    from nerfw.experiments.results import Results as Results
    from nerfw.experiments.splits import split as split
    from nerfw.files import read as read
    from nerfw.files import stream as stream
    from nerfw.files import write as write
    from nerfw.model import Model as Model
    from nerfw.model import load as load
    from nerfw.recipes import configure as configure
    from nerfw.registry import Registry as Registry
    from nerfw.registry import default_registry as default_registry
    from nerfw.representations import cluster as cluster
    from nerfw.representations import embed as embed
    from nerfw.representations import load_vectors as load_vectors
    from nerfw.training import train as train

# Names are imported on first use, so that `nerfw --help` loads nothing heavy.
_HOMES = {
    "Config": "nerfw.config",
    "Document": "nerfw.data",
    "Entity": "nerfw.data",
    "Experiment": "nerfw.experiments.experiment",
    "Model": "nerfw.model",
    "NerfwError": "nerfw.errors",
    "Registry": "nerfw.registry",
    "Results": "nerfw.experiments.results",
    "analyze": "nerfw.evaluation.analysis",
    "check": "nerfw.evaluation.checks",
    "compare": "nerfw.evaluation.statistics",
    "cluster": "nerfw.representations",
    "configure": "nerfw.recipes",
    "default_registry": "nerfw.registry",
    "embed": "nerfw.representations",
    "evaluate": "nerfw.evaluation.scores",
    "load": "nerfw.model",
    "load_vectors": "nerfw.representations",
    "score": "nerfw.evaluation.scores",
    "read": "nerfw.files",
    "split": "nerfw.experiments.splits",
    "stream": "nerfw.files",
    "tag_files": "nerfw.bulk.tagging",
    "train": "nerfw.training",
    "write": "nerfw.files",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nerfw' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
