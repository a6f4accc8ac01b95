"""A newcomer can tell where a thing lives."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

import likeus

pytestmark = pytest.mark.slow


def test_no_files_import_one_another_in_a_circle():
    graph = grimp.build_graph("likeus", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    TopologicalSorter(imports).prepare()  # Raises an error that names the circle.


def test_no_two_classes_share_a_name():
    files = Path(likeus.__file__).parent.rglob("*.py")
    bodies = (ast.parse(file.read_text(encoding="utf-8")).body for file in files)
    names = Counter(node.name for body in bodies for node in body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
