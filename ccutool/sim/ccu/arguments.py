"""A task's argument, written as arithmetic: `out@ch1 + 256*((rank+1)%4)`."""

import operator
import re
from collections.abc import Callable

from ccutool.core.errors import CcuToolError
from ccutool.core.values import integer, is_integer
from ccutool.core.wording import quote

_TOKEN = re.compile(r"//|[-+*/%()]|[^-+*/%()]+")
_SUMS = {"+": operator.add, "-": operator.sub}
_PRODUCTS = {"*": operator.mul, "%": operator.mod, "/": operator.floordiv, "//": operator.floordiv}
_MOST_TOKENS = 500


class Arithmetic:
    """Evaluates an integer expression. `value_of` gives the value of a name."""

    def __init__(self, text: str, value_of: Callable[[str], int]) -> None:
        self._text, self._value_of = text, value_of
        self._tokens = _TOKEN.findall("".join(text.split()))[::-1]

    def _refusal(self, why: str) -> CcuToolError:
        return CcuToolError(f"the arg {quote(self._text)} {why}")

    def _next_is(self, *choices: str) -> bool:
        return bool(self._tokens) and self._tokens[-1] in choices

    def _factor(self) -> int:
        if not self._tokens or self._next_is(")", *_PRODUCTS):
            raise self._refusal("lacks a number or a name")
        token = self._tokens.pop()
        if token in _SUMS:
            return int(_SUMS[token](0, self._factor()))
        if token != "(":
            return integer(token, "an arg") if is_integer(token) else self._value_of(token)
        value = self._sum()
        if not self._next_is(")"):
            raise self._refusal("lacks a closing bracket")
        self._tokens.pop()
        return value

    def _product(self) -> int:
        value = self._factor()
        while self._next_is(*_PRODUCTS):
            value = _PRODUCTS[self._tokens.pop()](value, self._factor())
        return value

    def _sum(self) -> int:
        value = self._product()
        while self._next_is(*_SUMS):
            value = _SUMS[self._tokens.pop()](value, self._product())
        return value

    def value(self) -> int:
        if len(self._tokens) > _MOST_TOKENS or self._tokens.count("(") > _MOST_TOKENS // 10:
            raise self._refusal("is too long")
        try:
            value = self._sum()
        except ZeroDivisionError:
            raise self._refusal("divides by zero") from None
        if self._tokens:
            raise self._refusal(f"lacks an operator before {quote(self._tokens[-1])}")
        return value
