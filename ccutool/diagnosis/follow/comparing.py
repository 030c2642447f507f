"""Compares the calls of several ranks, whatever evidence they come from."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ccutool.core.wording import joined
from ccutool.diagnosis.identify.process import Party
from ccutool.diagnosis.state.case import Case
from ccutool.rules.compare import vote

# The collectives whose sizes may differ by rank: HCCL's, and then PyTorch's.
_UNEVEN = re.compile(
    r"(?i:vc?$|barrier)|all_to_all|alltoall_base|^_?(?:gather|scatter)|^all_gather$|uneven"
)

Call = Mapping[str, object]  # its fields in the order of comparing; `name` and `size` are special


class Difference(NamedTuple):
    """A field in which ranks differ. With no majority, `odd` are all, and `others` none."""

    field: str
    odd: list[Party]
    others: list[Party]
    values: Mapping[Party, object]

    def words(self, case: Case) -> dict[str, object]:
        """Return the values that its sentences use."""
        if self.others:
            found, expected = self.values[self.odd[0]], self.values[self.others[0]]
            return {"found": found, "expected": expected, "others": self.others}
        camps: dict[object, list[Party]] = defaultdict(list)
        for party, value in self.values.items():
            camps[value].append(party)
        sides = (f"{value} on {case.names.brief(own)}" for value, own in camps.items())
        return {"sides": joined(sides)}

    def blaming(self, odd: list[Party]) -> "Difference":
        blamed = set(odd)
        return self._replace(odd=odd, others=[each for each in self.values if each not in blamed])


def first_difference(calls: Mapping[Party, Call]) -> Difference | None:
    """Return the first field in which the calls differ. An empty value is not compared."""
    first = next(iter(calls.values()))
    for field in first:
        if field == "size" and _UNEVEN.search(str(first["name"])):
            continue
        values = {p: call[field] for p, call in calls.items() if call[field] not in (None, "")}
        compared = {party: str(value).lower() for party, value in values.items()}
        if len(set(compared.values())) > 1:
            return Difference(field, [], [], values).blaming(vote(compared)[0])
    return None
