"""A fast way from our own instruction text to an Instruction: each form is parsed only once."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from ccutool.formats.ccu.instruction import Instruction
from ccutool.formats.ccu.readable import parse_instruction

# A number that stands alone or ends an id. The digits of a dtype's name are neither.
_NUMBER = re.compile(r"(?:\b|(?<=\b[xg])|(?<=\b(?:ms|ch))|(?<=\b(?:cke|arg)))(0x[0-9a-f]+|\d+)\b")
_FIRST_MARK = 100  # above any field's value that a form implies


class InstructionForm(NamedTuple):
    """An instruction's text without its numbers."""

    example: Instruction
    fields: list[str]  # that the numbers go to, in order


@cache
def _form(words: tuple[str, ...]) -> InstructionForm:
    """Parse the form with a mark for each number, and see in which field each mark lands."""
    marks = range(_FIRST_MARK, _FIRST_MARK + len(words) - 1)
    text = "".join(f"{word}{mark}" for word, mark in zip(words, marks, strict=False)) + words[-1]
    example = parse_instruction(text)
    field_of = {value: name for name, value in example.fields.items()}
    return InstructionForm(example, [field_of[mark] for mark in marks])


@lru_cache(maxsize=1 << 16)  # the ranks' kernels are much alike
def instruction_of(text: str) -> Instruction:
    """Return what `parse_instruction` would, for text whose numbers fit their fields."""
    pieces = _NUMBER.split(text)
    example, fields = _form(tuple(pieces[::2]))
    return example.changed({name: int(n, 0) for name, n in zip(fields, pieces[1::2], strict=True)})
