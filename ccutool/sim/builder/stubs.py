"""Writes `lines.pyi`. Run `python -m ccutool.sim.builder.stubs` after changing a `Call` class."""

import textwrap
from inspect import Parameter
from pathlib import Path

from ccutool.sim.builder.signatures import LineMethod, line_methods

STUB = Path(__file__).with_name("lines.pyi")

_WIDTH = 100  # the stub is laid out as `ruff format` would
_HEADER = """\
# Generated from the `Call` classes by `python -m ccutool.sim.builder.stubs`. Do not edit.

from ccutool.sim.builder.argument_types import Address, Key, Number, Numbers
from ccutool.sim.builder.recorder import Recorder

"""


def _parameter(parameter: Parameter) -> str:
    text = f"{parameter.name}: {parameter.annotation}"
    if parameter.kind is Parameter.VAR_POSITIONAL:
        return f"*{text}"
    if parameter.default is None:
        return f"{text} | None = None"
    return text if parameter.default is Parameter.empty else f"{text} = {parameter.default}"


def _method(method: LineMethod) -> str:
    parts = [_parameter(parameter) for parameter in method.parameters]
    kinds = [parameter.kind for parameter in method.parameters]
    if Parameter.KEYWORD_ONLY in kinds and Parameter.VAR_POSITIONAL not in kinds:
        parts.insert(kinds.index(Parameter.KEYWORD_ONLY), "*")
    parts.insert(0, "self")
    head = f"    def {method.name}({', '.join(parts)}) -> str:"
    if len(head) > _WIDTH:
        rows = "".join(f"        {part},\n" for part in parts)
        head = f"    def {method.name}(\n{rows}    ) -> str:"
    paragraphs = [textwrap.fill(text, _WIDTH - 14) for text in method.doc.split("\n\n")]
    doc = "\n\n".join(paragraphs)
    doc = f'"""{doc}\n"""' if "\n" in doc else f'"""{doc}"""'
    return f"{head}\n{textwrap.indent(doc, ' ' * 8)}\n"


def stub_text() -> str:
    methods = "\n".join(map(_method, line_methods()))
    return f"{_HEADER}class LineMethods(Recorder):\n{methods}"


if __name__ == "__main__":
    STUB.write_text(stub_text(), encoding="utf-8")
