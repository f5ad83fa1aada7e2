"""What the source promises its readers, and the programs written for the first release."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path
from pkgutil import resolve_name

import grimp
import pytest

ROOT = Path(__file__).parents[2]
RELEASED = {
    "demo": "read_demo",
    "evaluation.analysis": "analyze_predictions",
    "evaluation.report": "write_report",
    "plugin.annotators": "Annotator",
    "plugin.arrays": "Floats",
    "plugin.batch": "Batch Layer",
    "plugin.clusters": "Clusterer",
    "plugin.corpus": "Corpus Vocabulary",
    "plugin.embeddings": "Combiner EmbeddingSource unit_rows",
    "plugin.executors": "Executor Outcome RemoteExecutor Responder WorkerLostError",
    "plugin.features": "Features TokenFeatures ValueFeatures WordFeatures",
    "plugin.formats": "FolderFormat Format",
    "plugin.language": "language_pack",
    "plugin.offsets": "annotate",
    "plugin.part": "Context State",
    "plugin.schemes": "Scheme Transitions",
    "plugin.scorers": "Outcome",
    "plugin.taggers": "Tagger",
    "plugin.tokenizers": "Tokenizer",
    "testing": "check_component",
}


@pytest.mark.parametrize(("module", "names"), RELEASED.items())
def test_the_names_in_the_released_manual_stay(module, names):
    assert all(resolve_name(f"nerfw.{module}:{name}") for name in names.split())


def test_every_public_class_has_a_docstring():
    paths = [path for folder in ("nerfw", "plugins") for path in (ROOT / folder).rglob("*.py")]
    bare = [
        f"{path.name}: {node.name}"
        for path in paths
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.ClassDef) and node.name[0] != "_" and not ast.get_docstring(node)
    ]
    assert len(paths) > 100 and bare == []


def test_no_module_imports_itself_through_others():
    graph = grimp.build_graph(
        "nerfw", "nerfw_plugins", exclude_type_checking_imports=True, cache_dir=None
    )
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len([*TopologicalSorter(imports).static_order()]) == len(imports) > 100
