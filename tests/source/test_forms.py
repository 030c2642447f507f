from hypothesis import given
from hypothesis import strategies as st

from ccutool.formats.ccu.readable import parse_instruction
from ccutool.source.ccu.forms import instruction_of

FORMS = [
    "x{} = {:#x}",
    "g{} = {}",
    "x{} = arg{}",
    "g{} = g{} + x{}",
    "jump x{} if x{} != {}",
    "wait cke{}:{:#x} (by clear)",
    "set cke{}:{:#x}",
    "notify ch{}.cke{} <- cke{}:{:#x}",
    "send ch{}.x{} <- x{} signal=cke{}:{:#x}",
    "copy ch{}[g{}, x{}] <- [g{}, x{}] len=x{} set=cke{}:{:#x} reduce=max:uint32",
    "copy ms{} <- ch{}[g{}, x{}] len=x{} set=cke{}:{:#x}",
    "add ms{}, ms{}, ms{} dtype=fp8e4m3 cast=bf16 len=x{} set=cke{}:{:#x}",
    "group {} with x{}, x{}",
    "loop {}..{} with x{}",
]


@given(st.sampled_from(FORMS), st.lists(st.integers(0, 32767), min_size=8, max_size=8))
def test_the_fast_path_gives_what_the_parser_does(form, numbers):
    text = form.format(*numbers)
    assert instruction_of(text) == parse_instruction(text)
