from hypothesis import given
from hypothesis import strategies as st

from ccutool.sim.ccu.lanes import LaneClock, Lanes

CLOCKS = 4
MOVES = st.tuples(
    st.integers(0, CLOCKS - 1),
    st.sampled_from(["release", "transfer", "learn"]),
    st.integers(0, 99),
)


@given(st.lists(MOVES, min_size=30, max_size=80), st.sampled_from([0, 10_000, 100_000]))
def test_a_clock_knows_exactly_the_events_that_lead_to_it(moves, unused_lanes):
    """With many lanes a snapshot lists other snapshots, in place of a copy of its array."""
    lanes = Lanes(unused_lanes)
    clocks, known, snapshots = (
        [LaneClock(lanes) for _ in range(CLOCKS)],
        [set() for _ in range(CLOCKS)],
        [],
    )
    for who, move, choice in moves:
        if move != "learn":
            transfer = clocks[who].begin_transfer() if move == "transfer" else None
            known[who].add(clocks[who].now)
            snapshots.append((clocks[who].release(transfer), known[who] | {transfer} - {None}))
        elif snapshots:
            snapshot, events = snapshots[-1 - choice % min(len(snapshots), 6)]
            clocks[who].learn([snapshot])
            known[who] |= events
        every_event = {event for _, events in snapshots for event in events}
        assert set(filter(clocks[who].knows, every_event)) == known[who]
