import ast
import re
from pathlib import Path

import likeus.lab

LAB = Path(likeus.lab.__file__).parent
SQL = re.compile(r"\b(SELECT|INSERT|UPDATE|DELETE FROM|CREATE|PRAGMA|WHERE)\s")


def touches_sql(node):
    match node:
        case ast.Constant(value=str(text)):
            return bool(SQL.search(text))
        case ast.Attribute(attr="_sql") | ast.ImportFrom(module="sqlite3"):
            return True
        case ast.alias(name="sqlite3"):
            return True
    return False


def test_all_sql_is_in_the_store():
    folders = {
        file.parent
        for file in LAB.rglob("*.py")
        if any(map(touches_sql, ast.walk(ast.parse(file.read_text(encoding="utf-8")))))
    }
    assert folders == {LAB / "store"}
