"""Writes the plog folders of made-up jobs."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

BEGIN = datetime(2026, 3, 14, 9)


@dataclass
class Job:
    """Hosts of `per_host` ranks. Each host is one group, and so is each column across hosts."""

    hosts: int = 2
    per_host: int = 2
    start: float = 0
    first_pid: int = 1000
    offsets: dict = field(default_factory=dict)
    joins: bool = True  # false if the test writes the start itself
    lines: dict = field(default_factory=dict)

    def __post_init__(self):
        self.ranks = list(range(self.hosts * self.per_host))
        self.groups = {f"world_{self.start:.0f}": self.ranks}
        for host in range(self.hosts):
            self.groups[f"tp{host}"] = self.ranks[host * self.per_host :][: self.per_host]
        for column in range(self.per_host):
            self.groups[f"dp{column}"] = self.ranks[column :: self.per_host]
        for rank in self.ranks:
            self.log(
                rank, 0, "[HCCL_ENV] HCCL_EXEC_TIMEOUT set by environment to [300.00]s", "INFO"
            )
            for step, name in enumerate(self.groups_of(rank) if self.joins else ()):
                self.enter(rank, 1 + 2 * step, name)
                members = self.groups[name]
                done = f"take time [8]us, rankNum[{len(members)}], rank[{members.index(rank)}]"
                self.log(rank, 2 + 2 * step, f"HcclCommInitRootInfoInner success, {done}", "INFO")

    @property
    def world(self):
        return next(iter(self.groups))

    def enter(self, rank, second, group=None):
        """The rank begins to join a group."""
        group = group or self.world
        members = self.groups[group]
        entry = (
            f"ranks[{len(members)}], rank[{members.index(rank)}], identifier[{group}], "
            f"deviceLogicId[{rank % self.per_host}]"
        )
        self.log(rank, second, f"Entry-HcclCommInitRootInfoInner:{entry}", "INFO")

    def with_addresses(self):
        """Every rank logs its host's and its device's address."""
        for rank in self.ranks:
            server, _, device = self.location(rank).partition("/")
            own = f"devicePhyId[{device}] server[{server}] deviceIp[{self.address(rank)}]"
            self.log(rank, 1, f"[LocalRank Key Info]userRank[{rank}] {own}", "INFO")
        return self

    def location(self, rank):
        return f"192.0.2.{1 + rank // self.per_host}/{rank % self.per_host}"

    def address(self, rank):
        return f"198.51.100.{rank}"

    def report(self, reporter, suspect, state, second):
        """A line of the heartbeat."""
        own, other = self.location(reporter), self.location(suspect)
        body = f"local rank [{own}]: crimer rank [{other}] status[{state}] by informer rank [{own}]"
        self.log(reporter, second, body, "INFO")

    def groups_of(self, rank):
        return {name: members for name, members in self.groups.items() if rank in members}

    def clock(self, rank, second):
        offset = self.offsets.get(rank // self.per_host, 0)
        return BEGIN + timedelta(seconds=self.start + second + offset)

    def log(self, rank, second, body, level="ERROR"):
        pid, when = self.first_pid + rank, self.clock(rank, second)
        line = (
            f"[{level}] HCCL({pid},python3):{when:%Y-%m-%d-%H:%M:%S}.000.000 [a.cc:1] "
            f"[{pid}]{body}\n"
        )
        self.lines.setdefault((rank, "run" if level == "INFO" else "debug"), []).append(
            (second, line)
        )

    def time_out(self, rank, peer, second=900, group=None, call="AllReduce", data="", called=None):
        """The rank waits for `peer` in their smallest group. With None, the lines name no peer."""
        shared = [name for name, members in self.groups_of(rank).items() if peer in members]
        group = group or min(shared, key=lambda name: len(self.groups[name]), default=self.world)
        members = self.groups[group]
        remote = members.index(peer) if peer in members else peer or "unknown"
        parts = [
            f"base information is taskType[Notify Wait], tag[{call}_{group}].",
            f"para information is notify id:[0x1], stage:[0], remote rank:[{remote}].",
            f"groupRank information is group:[{group}], rankSize[{len(members)}], "
            f"rankId[{members.index(rank)}].",
        ]
        if called is not None:
            data += f" timeStamp:[{self.clock(rank, called):%Y-%m-%d-%H:%M:%S}.000.000],"
        for part in parts + [f"opData information is {data}"] * bool(data):
            self.log(rank, second, f"Task run failed, {part}")

    def wait(self, waits, **options):
        """`waits` maps each rank that times out to its peer."""
        for rank, peer in waits.items():
            self.time_out(rank, peer, **options)
        return self

    def hang(self, culprit):
        """Its host waits for it, and every other rank for the one in its column on that host."""
        home = culprit - culprit % self.per_host
        for rank in self.ranks:
            neighbour = home + rank % self.per_host
            if rank != culprit:
                self.time_out(rank, culprit if neighbour == rank else neighbour)
        return self

    def write(self, folder):
        for (rank, kind), lines in self.lines.items():
            name = f"plog-{self.first_pid + rank}_{self.clock(rank, 0):%Y%m%d%H%M%S}000.log"
            path = folder / f"node{rank // self.per_host}" / kind / "plog" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(line for _, line in sorted(lines, key=lambda item: item[0])))
        return folder
