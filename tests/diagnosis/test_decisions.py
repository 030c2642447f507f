"""No decision changes unnoticed.

decisions.txt holds the answers to seeded mixtures of lines. It is ccutool's own output, so it shows
a change and not a truth: the jobs in test_causes.py and test_choices.py say what is right.
"""

import pytest
from mixtures import DECISIONS, decision

LINES = DECISIONS.read_text().splitlines()
PARTS = [*range(4), *(pytest.param(part, marks=pytest.mark.slow) for part in range(4, 12))]


@pytest.mark.parametrize("part", PARTS)
def test_the_answers_to_mixed_jobs_stay(part):
    for line in LINES[part :: len(PARTS)]:
        kind, seed, _ = line.split(" ", 2)
        assert decision(kind, int(seed)) == line
