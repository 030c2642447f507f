"""Makes one benchmark input: `python inputs.py KIND SIZE PATH`. All are seeded."""

import json
import random
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import ccutool

MIB = 1 << 20
CALLS = ("allreduce op=sum", "allgather", "reduce_scatter op=max", "alltoall")


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(chunks)


def _repeated(block: bytes, size: int) -> Iterator[bytes]:
    for start in range(0, size, len(block)):
        yield block[: size - start]


def _area() -> bytes:
    lines = ["allreduce send=0x1000 recv=0x2000 count=8 dtype=fp16 commit", "finalize"]
    return ccutool.simulate({"kind": "hccl", "ranks": 1, "programs": {"all": lines}}).areas[0].data


def dump(mib: int, path: Path) -> None:
    """Random and zero mebibytes in turn, then one area at an odd offset."""
    chance = random.Random(1)
    halves = (bytes(MIB) if index % 2 else chance.randbytes(MIB) for index in range(mib))
    _write(path, halves)
    with path.open("ab") as file:
        file.write(b"odd" + _area())


def messages(count: int, path: Path) -> None:
    """Good messages of every version, with no two neighbours alike."""
    chance = random.Random(2)
    calls = [
        f"{chance.choice(CALLS)} send={chance.getrandbits(46) + 1} "
        f"recv={chance.getrandbits(46) + 1} "
        f"count={chance.randrange(1, 1 << 22)} dtype=fp16 repeat={chance.randrange(1, 5)} "
        f"handle={index % 63} seq={index % 256} state={chance.choice(('pending', 'consumed'))} "
        + chance.choice(("", "version=1 tiling=0x12c000200000", "tiling=0x440"))
        for index in range(5003)
    ]
    _write(path, _repeated(ccutool.encode(*calls), 64 * count))


def xxd(count: int, path: Path) -> None:
    """That many messages, as xxd prints them."""
    messages(count, path)
    data = path.read_bytes()
    with path.open("w") as file:
        file.writelines(
            f"{at:08x}: {data[at : at + 16].hex(' ', 2)}  {'.' * 16}\n"
            for at in range(0, len(data), 16)
        )


def _log_block(chance: random.Random, pid: int) -> bytes:
    """INFO lines, with one WARNING in 2,000."""
    lines = (
        f"[{'INFO' if index % 2000 else 'WARNING'}] RUNTIME({pid},python3):2026-03-14-09:"
        f"{index // 600 % 60:02}:{index // 10 % 60:02}.{index % 1000:03}.250 "
        f"[api_impl.cc:{chance.randrange(4000)}]{pid} KernelLaunch:launch kernel, device_id=3, "
        f"stream_id={index % 64}, task_id={index % 65536}, hash={chance.getrandbits(63)}\n"
        for index in range(6000)
    )
    return "".join(lines).encode()


def logs(megabytes: int, path: Path) -> None:
    """Eight ranks' logs. Each ends in a queue dump, and rank 5 misses a commit."""
    hang(8, path)
    chance = random.Random(3)
    for rank in range(8):
        log, block = path / f"rank{rank}.log", _log_block(chance, 1000 + rank)
        queue_dump = log.read_bytes()
        _write(log, [block] * round(megabytes * 10**6 / 8 / len(block)) + [queue_dump])
        (path / f"rank{rank}.bin").unlink()


def _error_log(rank: int, ranks: int, p2p: bool) -> str:
    """A wait for the rank before, then noise, up to 300 ERROR lines."""
    peer = rank - 1
    bodies = [
        "Task run failed, base information is taskType[Notify Wait], tag[AllReduce_g].",
        f"Task run failed, para information is notify id:[0x58], stage:[0], remote rank:[{peer}].",
        f"Task run failed, groupRank information is group:[g], rankSize[{ranks}], rankId[{rank}].",
    ]
    if p2p:
        bodies = [
            f"[Wait][P2PConnected]connected p2p timeout, timeout:120 s. local "
            f"logicDevid:{rank % 8}, remote physic id:{peer % 8}."
        ]
    noise = (
        "GetError:Stream Synchronize failed, stream_id={0}, retCode=0x7020004, [notify wait "
        "failed], please look at the log above it",
        "ReportErrorInfo:model execute error, retCode=0x91, stream_id={0}, task_id={1}, "
        "flip_num=0, the task is dropped from its queue",
        "rtStreamSynchronizeWithTimeout:ErrCode=107020, desc=[task timeout], InnerCode=0x7150025, "
        "stream_id={0}, task_id={1}, retry={0}",
    )
    bodies += [noise[at % 3].format(at % 64, at) for at in range(300 - len(bodies))]
    return "".join(
        f"[ERROR] HCCL({9000 + rank},python3):2026-03-14-10:00:{at // 100:02}.{at % 100:03}.250 "
        f"[task_exception_handler.cc:{at % 3}] [{9000 + rank}]{body}\n"
        for at, body in enumerate(bodies)
    )


def errors(ranks: int, path: Path, p2p: bool = False) -> None:
    """Hosts of eight ranks, all but the first of which time out."""
    for rank in range(ranks):
        file = (
            path
            / f"node{rank // 8}"
            / "debug"
            / "plog"
            / f"plog-{9000 + rank}_20260314090000000.log"
        )
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(_error_log(rank, ranks, p2p) if rank else "")


def p2p(ranks: int, path: Path) -> None:
    errors(ranks, path, p2p=True)


def _collectives(count: int) -> list[str]:
    return [
        line
        for handle in range(count)
        for line in (
            f"{CALLS[handle % 4]} send=0x1000 recv=0x9000 count={handle + 1} dtype=fp16",
            f"commit {handle}",
            f"wait {handle}",
        )
    ]


def hang(ranks: int, path: Path) -> None:
    """Areas and queue dumps of 32 collectives, the last of which rank 5 never commits."""
    good = [*_collectives(32), "finalize"]
    programs = {"all": good, "rank5": [line for line in good if line != "commit 31"]}
    scenario = json.dumps({"kind": "hccl", "ranks": ranks, "programs": programs})
    command = [sys.executable, "-m", "ccutool", "simulate", "-", "--out", path, "--logs", "--json"]
    done = subprocess.run(command, input=scenario.encode(), stdout=subprocess.PIPE, check=False)
    assert json.loads(done.stdout)["verdict"] == "deadlock"


def queue(ranks: int, path: Path) -> None:
    programs = {"all": [*_collectives(63), "finalize"]}
    path.write_text(json.dumps({"kind": "hccl", "ranks": ranks, "programs": programs}))


def kernel(tiles: int, path: Path) -> None:
    """8 ranks of 25 mixed blocks: cubes feed vectors, which fill the tile that is reduced."""
    piece, tile = 256, 50 * 256
    cube = [
        line
        for at in range(tiles)
        for line in (
            f"write mm {at * tile} {2 * piece} per_core={2 * piece}",
            "cross_set 2 0",
            "cross_wait 1",
        )
    ]

    def vector(leads: bool) -> list[str]:
        lines = [f"allreduce send=x recv=y count={tile // 2} repeat={tiles}"] * leads
        for at in range(tiles):
            own = f"{at * tile} {piece} per_core={piece}"
            lines += [
                "cross_wait 0",
                f"read mm {own}",
                f"write x {own}",
                "cross_set 2 1",
                "sync_all",
            ]
            lines += ["commit 0"] * leads
        lines += ["wait 0"] * tiles * leads + ["sync_all"]
        lines += [f"read y {at * tile} {piece} per_core={piece}" for at in range(tiles)]
        return lines + ["finalize"] * leads

    buffers = {name: {"dtype": "fp16", "size": tiles * tile} for name in ("mm", "x", "y")}
    programs = {"all": {"aic": cube, "aiv": vector(False), "aiv0": vector(True)}}
    scenario = {"kind": "hccl", "ranks": 8, "mode": "mix", "blocks": 25}
    path.write_text(json.dumps(scenario | {"buffers": buffers, "programs": programs}))


def ccu(turns: int, path: Path) -> None:
    """Four ranks pass a block round a ring, with an answer each turn: 10 instructions a turn."""
    code = f"""
        g1 = arg0
        g2 = arg1
        x1 = 256
        x2 = 1
        x3 = 0
        set cke0:0xffff
        notify ch3.cke4 <- cke0:0x1
        wait cke4:0x1
        top: copy ch1[g2, x0] <- [g1, x0] len=x1 set=cke1:0x1
        wait cke1:0x1
        notify ch1.cke2 <- cke0:0x1
        copy ms0 <- [g2, x0] len=x1 wait=cke2:0x1 set=cke1:0x1
        wait cke1:0x1
        notify ch3.cke3 <- cke0:0x1
        wait cke3:0x1
        x3 = x3 + x2
        x4 = top
        jump x4 if x3 != {turns}"""
    programs = {"all": {"code": code, "channels": "ring", "args": ["a", "b"]}}
    path.write_text(
        json.dumps(
            {"kind": "ccu", "ranks": 4, "buffers": {"a": 256, "b": 256}, "programs": programs}
        )
    )


def tiled(mib: int, path: Path) -> None:
    """An allreduce on 8 ranks, in which a loop group of 128 copies sums tiles of 4 KiB."""
    peers = range(1, 8)
    notifies = "".join(f"notify ch{k}.cke1 <- cke0:{1 << k}\n" for k in peers)
    body = "".join(f"copy ms{k} <- ch{k}[g{k}, x0] set=cke8:{1 << k}\n" for k in peers)
    stores = "".join(f"copy ch{k}[g1{k}, x0] <- ms0 set=cke8:{1 << k}\n" for k in peers)
    loads = "".join(f"g{k} = arg0\ng1{k} = arg1\n" for k in peers)
    code = f"""first: {body}copy ms0 <- [g1, x0] set=cke8:1
        wait cke8:0xff
        add ms0, ms1, ms2, ms3, ms4, ms5, ms6, ms7 dtype=int32 set=cke8:1
        wait cke8:1
        {stores}copy [g11, x0] <- ms0 set=cke8:1
        last: wait cke8:0xff
        .entry
        {loads}set cke0:0xffff
        {notifies}wait cke1:0xfe
        x1 = group(loops=1, clones=127)
        x2 = offsets(cke=1, ms=8, addr=4096)
        x3 = loop(iterations={mib // 4}, step=524288)
        group loops with x1, x2
        x4 = after
        jump x4 if x0 != 1
        loops: loop first..last with x3
        after: {notifies.replace("cke1", "cke2")}wait cke2:0xfe"""
    args = [f"{name} + {mib * MIB // 8}*rank" for name in "ab"]
    scenario = {
        "kind": "ccu",
        "ranks": 8,
        "layout": "same",
        "expect": {"collective": "allreduce", "send": "a", "recv": "b"},
        "buffers": {name: {"size": mib * MIB, "dtype": "int32"} for name in "ab"},
        "programs": {"all": {"code": code, "channels": "ring", "args": args}},
    }
    path.write_text(json.dumps(scenario))


def threads(count: int, path: Path) -> None:
    """A ring in which each thread waits before it records."""
    steps = [f"alloc t{batch}_ engine=cpu count=100 notifies=1" for batch in range(count // 100)]
    names = [f"t{number // 100}_{number % 100}" for number in range(count)]
    programs = {
        name: ["wait 0", f"record {names[number - 1]} 0"] for number, name in enumerate(names)
    }
    path.write_text(json.dumps({"kind": "threads", "steps": steps, "programs": programs}))


def moe(ranks: int, path: Path) -> None:
    """A3 exception dumps of 200 MB, sparse, in which one more rank is awaited."""
    sys.path.append(str(Path(__file__).parent.parent / "tests" / "diagnosis"))
    from dumps import a3_context, header, window

    for rank in range(ranks):
        context = a3_context(rank, ranks + 1, bytes(16 * MIB), window(rank, ranks + 1, [ranks]))
        bulk = (200 * 10**6 - len(context)) // 2
        file = path / f"extra-info/data-dump/{rank}/exception_info.1.2.20260314091500000"
        file.parent.mkdir(parents=True)
        with file.open("wb") as stream:
            stream.write(header([(bulk, 0, [])], [bulk, len(context)]))
            stream.seek(2 * bulk, 1)
            stream.write(context[:4096])
            stream.seek(len(context) - 4096 - MIB, 1)
            stream.write(context[-MIB:])


def stacks(ranks: int, path: Path) -> None:
    """What `collect` takes of a frozen job, eight ranks to a host. Rank 2 is loading data."""
    sys.path.append(str(Path(__file__).parent.parent / "tests" / "diagnosis"))
    from frozen import LOADING, waiting, write_job

    callers = [f"forward (model/layer{depth}.py:{depth + 10})" for depth in range(30)]
    for first in range(0, ranks, 8):
        tops = [LOADING if rank == 2 else waiting() for rank in range(first, first + 8)]
        frames = [[*top[:2], *callers, *top[2:]] for top in tops]
        write_job(path / f"node{first}", frames, host=f"node{first}", first_rank=first, size=ranks)


def library(files: int, path: Path) -> None:
    """Files that each include the language and a header of their own, and register themselves."""
    path.mkdir()
    for number in range(files):
        (path / f"part{number}.h").write_text(f"int Part{number}();\n")
        (path / f"part{number}.cc").write_text(
            f'#include <ccu/ccu_primitives.hpp>\n#include "part{number}.h"\n'
            f"int Part{number}() {{ return std::to_string({number}).size(); }}\n"
            f"static int registered = Part{number}();\n"
        )


MAKERS: dict[str, Callable[[int, Path], None]] = {
    maker.__name__: maker
    for maker in (
        dump,
        messages,
        xxd,
        logs,
        errors,
        p2p,
        hang,
        queue,
        kernel,
        ccu,
        tiled,
        threads,
        moe,
        stacks,
        library,
    )
}

if __name__ == "__main__":
    MAKERS[sys.argv[1]](int(sys.argv[2]), Path(sys.argv[3]))
