"""A second model of the cores, with no clocks: it really runs their pipes in a random order.

A program is a list of (op, x, y, z), as in generated.asc. A slot of UB or GM holds one number.
"""

from collections import Counter

END, LOAD, STORE, ADD, GET, SET, SET_FLAG, WAIT_FLAG, BARRIER, SYNC_ALL, AWAIT = range(11)
S, V, MTE2, MTE3, ALL = range(5)
LOCAL_SLOTS, GLOBAL_SLOTS, SEEN, POLL_FLAG = 6, 32, 5, 7


class Transfer:
    """An instruction that reads at one moment, and writes at a later one."""

    def __init__(self, read, memory, slot):
        self.read, self.memory, self.slot, self.value = read, memory, slot, None

    def step(self):
        """Return whether it has finished."""
        if self.value is None:
            self.value = self.read() % 2**32
            return False
        self.memory[self.slot] = self.value
        return True


class ModelCore:
    """S issues in order. The other pipes keep order only at their flags and barriers."""

    def __init__(self, number, program, gm, barrier):
        self.gm, self.barrier = gm, barrier
        self.ub = [10 * number + slot + 1 for slot in range(LOCAL_SLOTS)]
        self.queues = [[], [], [], []]  # S's holds its writes, which others see only later
        self.flags = Counter()
        self.issuing = self._issue(program)
        self.may_issue = lambda: True

    def _scalar_read(self, slot):
        pending = [w.read() for w in self.queues[S] if isinstance(w, Transfer) and w.slot == slot]
        return pending[-1] % 2**32 if pending else self.ub[slot]

    def _is_drained(self):
        return not any(self.queues)

    def _wait(self, flag):
        if flag[1] != S:
            self.queues[flag[1]].append((WAIT_FLAG, flag))
            return
        yield lambda: self.flags[flag]
        self.flags[flag] -= 1

    def _issue(self, program):
        """Yield, before each step, the condition on which S goes on."""
        ub, gm, queues, total, barriers = self.ub, self.gm, self.queues, 1, 0
        for op, x, y, z in program:
            yield lambda: True
            if op == LOAD:
                queues[MTE2].append(Transfer(lambda y=y: gm[y], ub, x))
            elif op == STORE:
                queues[MTE3].append(Transfer(lambda y=y: ub[y], gm, x))
            elif op == ADD:
                queues[V].append(Transfer(lambda y=y, z=z: ub[y] + ub[z], ub, x))
            elif op == GET:
                total = 3 * total + self._scalar_read(x)
            elif op == SET:
                total += 1
                queues[S].append(Transfer(lambda total=total: total, ub, x))
            elif op == SET_FLAG:
                queues[x].append((SET_FLAG, (x, y, z)))
            elif op == WAIT_FLAG:
                yield from self._wait((x, y, z))
            elif op == BARRIER and x != ALL:
                queues[x].append((BARRIER, None))
            elif op in (BARRIER, SYNC_ALL):
                yield self._is_drained
            if op == SYNC_ALL:
                barriers += 1
                self.barrier[self] = barriers
                yield lambda barriers=barriers: min(self.barrier.values()) >= barriers
            while op == AWAIT:
                queues[MTE2] += [
                    Transfer(lambda x=x: gm[x], ub, SEEN),
                    (SET_FLAG, (MTE2, S, POLL_FLAG)),
                ]
                yield from self._wait((MTE2, S, POLL_FLAG))
                if self._scalar_read(SEEN):
                    break

    def moves(self):
        """Yield each (pipe, entry) that can act now. S's own next step is (ALL, None)."""
        if self.may_issue and self.may_issue():
            yield ALL, None
        for pipe, queue in enumerate(self.queues):
            for place, entry in enumerate(queue[:1] if pipe == S else queue):
                if isinstance(entry, Transfer):
                    yield pipe, entry
                elif entry[0] == WAIT_FLAG:
                    if self.flags[entry[1]]:
                        yield pipe, entry
                    break
                elif place == 0:
                    yield pipe, entry
                if not isinstance(entry, Transfer) and entry[0] == BARRIER:
                    break

    def act(self, pipe, entry):
        if entry is None:
            self.may_issue = next(self.issuing, None)
        elif not isinstance(entry, Transfer):
            self.flags[entry[1]] += 1 if entry[0] == SET_FLAG else -1
            self.queues[pipe].remove(entry)
        elif entry.step():
            self.queues[pipe].remove(entry)


def final_gm(programs, chance):
    """Run the cores once, with some pipes far slower than others, and return GM."""
    gm, barrier = [0] * GLOBAL_SLOTS, {}
    cores = [ModelCore(number, program, gm, barrier) for number, program in enumerate(programs)]
    barrier.update(dict.fromkeys(cores, 0))
    speeds = {(core, pipe): 6 ** chance.randrange(3) for core in cores for pipe in range(5)}
    while moves := [(core, *move) for core in cores for move in core.moves()]:
        ((core, pipe, entry),) = chance.choices(moves, [speeds[move[:2]] for move in moves])
        core.act(pipe, entry)
    return tuple(gm)
