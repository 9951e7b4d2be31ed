"""The table of ops in docs/operators.md, as the built library reports it. Run this file to rewrite the table."""

import itertools
import re

from onnx import defs, helper
from onnxruntime.capi._pybind_state import get_all_operator_schema

import kiln
from tiny_models import ROOT, value

PAGE = ROOT / "docs/operators.md"
TABLE = re.compile(r"(?<=operator_table.py -->\n).*(?=<!-- End of the table)", re.DOTALL)
MICROSOFT = "com.microsoft"


def is_known(runtime, op, domain=""):
    """A node with no operands is seldom valid, but the refusal says so only if the op exists."""
    graph = helper.make_graph([helper.make_node(op, [], ["y"], domain=domain)], op, [], [value("y", None)])
    opsets = [helper.make_opsetid("", defs.onnx_opset_version()), helper.make_opsetid(MICROSOFT, 1)]
    try:
        runtime.load(helper.make_model(graph, opset_imports=opsets).SerializeToString())
    except kiln.Error as error:
        return "unsupported op" not in str(error)
    return True


def row(title, ops):
    return f"| {title} | {' '.join(f'`{op}`' for op in ops)} |\n" if ops else ""


def table():
    standard = sorted({schema.name for schema in defs.get_all_schemas() if not schema.domain}, key=str.lower)
    contributed = sorted({schema.name for schema in get_all_operator_schema() if schema.domain == MICROSOFT})
    runtime = kiln.Runtime("cpu")
    known = [op for op in standard if is_known(runtime, op)]
    rows = [row(initial, list(ops)) for initial, ops in itertools.groupby(known, key=lambda op: op[0])]
    rows.append(row(MICROSOFT, [op for op in contributed if is_known(runtime, op, MICROSOFT)]))
    rows.append(row("**Not supported**", [op for op in standard if op not in known]))
    return "| | Ops |\n| --- | --- |\n" + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(TABLE.sub(table(), PAGE.read_text()))
