"""A second, plain model of the CCU, in which whatever is sent lands at a random later time.

It knows nothing of ordering rules. Each rank launches its kernel twice, and uses its buffers for
other work before and after, so a kernel that is unsafe shows it here under some seeds.
"""

from collections import defaultdict

from ccutool.formats.ccu.readable import parse_instruction

PIECE = 8
SEND, RECV = 0x1000, 0x2000


class LateMachine:
    def __init__(self, lines, ranks, args_of, chance):
        self.code = [parse_instruction(line) for line in lines]
        self.ranks, self.args_of, self.chance = ranks, args_of, chance
        self.x, self.g, self.flags, self.memory = (
            [defaultdict(int) for _ in range(ranks)] for _ in range(4)
        )
        self.results = []
        self.running = [self.host(rank) for rank in range(ranks)]

    def host(self, rank):
        for launch in range(2):
            yield True
            self.memory[rank] = defaultdict(int, {SEND: (launch, rank)})
            for instruction in self.code:
                yield from self.step(rank, instruction.name, instruction.fields)
            got = [self.memory[rank][RECV + PIECE * peer] for peer in range(self.ranks)]
            self.results.append(got == [(launch, peer) for peer in range(self.ranks)])
            self.memory[rank] = defaultdict(int, {SEND: "other work"})
            yield True
            self.results.append(not any(map(self.memory[rank].get, range(RECV, RECV + 64))))

    def step(self, rank, name, f):
        x, g, flags = self.x[rank], self.g[rank], self.flags[rank]
        mask, peer = f.get("waitCKEMask", 0), (rank + f.get("channelId", 0)) % self.ranks
        while mask and flags[f["waitCKEId"]] & mask != mask:
            yield False
        if name == "LoadSqeArgsToGSA":
            g[f["gsaId"]] = self.args_of(rank)[f["sqeArgsId"]]
        elif name == "LoadImdToXn":
            x[f["xnId"]] = f["immediate"]
        elif name == "SetCKE":
            flags[f["setCKEId"]] |= f["setCKEMask"]
        elif name == "ClearCKE":
            flags[f["clearCKEId"]] &= ~f["clearMask"]
        elif name == "SyncCKE":
            bits = flags[f["locCKEId"]] & f["locCKEMask"]
            self.running.append(self.land(peer, f["rmtCKEId"], bits))
        else:
            to, source = (g[value] for key, value in f.items() if key.endswith("GSAId"))
            owners = [peer if side == "Rmt" else rank for side in (name[13:16], name[5:8])]
            self.running.append(self.copy(rank, owners, to, source, x[f["lengthXnId"]], f))
        if mask and f["clearType"]:
            flags[f["waitCKEId"]] &= ~mask
        yield True

    def land(self, rank, cke, bits):
        yield True
        self.flags[rank][cke] |= bits

    def copy(self, rank, owners, to, source, length, f):
        value = self.memory[owners[1]][source]
        yield True
        if length:
            self.memory[owners[0]][to] = value
        yield from self.land(rank, f["setCKEId"], f["setCKEMask"])

    def is_harmed(self):
        """Runs to the end. Some actors are made far slower than others."""
        speeds, blocked = defaultdict(lambda: self.chance.choice([1, 30, 1000])), set()
        while ready := [actor for actor in self.running if actor not in blocked]:
            (actor,) = self.chance.choices(ready, [speeds[actor] for actor in ready])
            moved = next(actor, None)
            if moved is None:
                self.running.remove(actor)
            blocked = blocked | {actor} if moved is False else set()
        return bool(self.running) or not all(self.results)
