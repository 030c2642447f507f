"""Seeded mixtures of everything that a job may log, and the answers to them.

To renew decisions.txt after a deliberate change: python tests/diagnosis/mixtures.py
"""

import random
import tempfile
from pathlib import Path

from answers import CORE_EXCEPTION, SYNC_TIMEOUT, check_failed, cqe, exit_report, link_timeout
from jobs import Job

import ccutool

DECISIONS = Path(__file__).with_name("decisions.txt")
SEEDS = {"job": range(900), "console": range(1100)}
SECONDS = [20, 250, 590, 600, 885, 899, 900, 905, 930, 1000, 1300]
CCU = "CCU Launch task error status={}, subStatus={}, device_id=0,"
LINES = {
    "error": "the doorbell page is unmapped",
    "coded-error": "the doorbell failed, runtime result = 507899",
    "no-memory": "NPU out of memory. Tried to allocate 2 GiB",
    "allocation": "rtMalloc execute failed, reason=[driver error:out of memory]",
    "exception": CORE_EXCEPTION,
    "zero-exception": CORE_EXCEPTION.replace("0x800000", "0"),
    "core-timeout": "retCode=0x25, [aicore timeout]",
    "matmul": "Aicore kernel execute failed, fault kernel_name=MatMulV2_ab_1, ",
    "dispatch": "Aicore kernel execute failed, fault kernel_name=MoeDistributeDispatchV2_a, ",
    "aiv": "Aicore kernel execute failed, fault kernel_name=aiv_all_gather_half, ",
    "sync": SYNC_TIMEOUT,
    "copy": "fftsplus sdma error",
    "bare-cqe": "error cqe status: 0x15",
    "aicpu": "sync failed, runtime result = 507018",
    "hbm": "sync failed, runtime result = 507054",
    "ccu-ack": CCU.format("0x5", "0"),
    "ccu-local": CCU.format("0x2", "0x1"),
    "ccu-killed": CCU.format("0x9", "0x2"),
    "ccu-polls": "[InstrId[9]: CcuErrorType[CcuErrorType::DEFAULT]]",
    "ccu-waits": "[InstrId[9]: Wait, Use sem[1], semValue[0x0], mask[0x1], rankId[1]]",
    "ccu-group": "[InstrId[9]: Wait Group, Use sem[1], semValue[0x1], mask[0x6], rankIds[1,2]]",
    "device-wait": "type:NOTIFY WAIT, localRank:0, remoteRank:1, taskId:7",
    "bad-table": "load file[/job/ranks.json] to json fail",
    "port-down": "RoCE link status is down",
    "port-used": "socket type[0], listen on ip[a] and specific port[16666] fail",
    "root-waits": "topo exchange server get socket timeout! timeout[120 s]",
    "shut-out": "topo exchange agent get socket timeout! timeout[120 s]",
    "root-lists": 'TopoDetect ERROR occur fault_type[1], fault_info["[1,]"]',
    "unwinding": "[HcclAllReduce]call trace: hcclRet -> 4",
    "small-buffer": "min required HCCL_BUFFSIZE (a) = 300MB, actual HCCL_BUFFSIZE = 200MB",
}


def traceback(error, first="/job/train.py", function="<module>"):
    frame = f'  File "{first}", line 3, in {function}\n    main()\n'
    return f"Traceback (most recent call last):\n{frame}{error}\n"


def caught(error):
    return traceback(error, "/venv/site-packages/plugins.py", "load")


def output(count):
    return "".join(f"loaded {'x' * n}\n" for n in range(1, count))


LINK = "\nDuring handling of the above exception, another exception occurred:\n\n"
MESSAGES = {
    "uncaught": traceback("ValueError: the shape is wrong"),
    "other-uncaught": traceback("KeyError: 'labels'"),
    "bare": traceback("ValueError"),
    "cut": traceback(""),
    "caught": caught("OSError: the hub is busy"),
    "chain": caught("KeyError: 'inner'") + LINK + traceback("TypeError: outer"),
    "thread": "Exception in thread Thread-1:\n" + caught("OSError: no socket"),
    "ignored": "Exception ignored in: <function __del__>\n" + caught("NameError: gone"),
    "record": "2026-03-14 09:09:00 ERROR could not upload\n",
    "fatal-record": "F0314 09:09:00.1 7 a.cc:1] the table is full\n",
    "logged": "ERROR 03-14 09:09:00 [a.py:1] Traceback (most recent call last):\n"
    "ERROR 03-14 09:09:00 [a.py:1] IndexError: past the end\n",
    "warned": "[W314 09:09:00.1 a.cpp:1] Warning: NPU warning\nEE9999: it is wrong[FUNC:A]\n",
    "warned-timeout": f"[W314 09:09:00.1 a.cpp:1] Warning: a\nEE1002: {SYNC_TIMEOUT}\n",
    "no-memory": traceback("RuntimeError: NPU out of memory."),
    "caught-no-memory": caught("RuntimeError: NPU out of memory."),
    "refused": traceback("RuntimeError: HCCL function error: HcclAllGather, error code is 1"),
    "peer-result": traceback("RuntimeError: OPS function error: HcclAllGather, error code is 6"),
    "gloo": traceback("RuntimeError: [gloo/pair.cc:1] Connection closed by peer"),
    "watchdog": "Watchdog caught collective operation timeout: WorkHCCL(SeqNum=7, OpType=A)\n",
    "next-watchdog": "Watchdog caught collective operation timeout: WorkHCCL(SeqNum=8, OpType=A)\n",
    "store": traceback("RuntimeError: retrieving hcclUniqueId from [0]"),
    "relay": traceback("RuntimeError: Worker failed with error 'no gate', please check"),
    "child": traceback("RuntimeError: Engine core initialization failed."),
    "pipe": caught("BrokenPipeError: 32"),
    "crash": 'Fatal Python error: Segmentation fault\n  File "/job/a.py", line 1 in f\n',
    "abort": "terminate called after throwing an instance\n  what():  vector::at\n",
    "signed": "[ERROR] 2026-03-14-09:09:50 (PID:1001, Device:1, RankID:1) ERR99999 UNKNOWN\n",
    "step": "step 7 loss 2.5\n",
    "steps": "step 7 loss 2.5\n" * 4,
    "little-output": output(14),
    "much-output": output(50),
    "result": "Training completed.\n",
    "shutdown": "INFO:     Shutting down\n",
    "ctrl-c": traceback("KeyboardInterrupt"),
    "sigterm": traceback("SignalException: Process 900 got signal: 15"),
    "banner": "W0314 11:00:00.0 900 run.py:1] Setting OMP_NUM_THREADS environment variable\n",
    "early-banner": "W0314 08:00:00.0 900 run.py:1] Setting OMP_NUM_THREADS environment variable\n",
    "opening": "the job for two models begins\n",
    "killed": "run.sh: line 9:  3102 Killed                  python train.py\n",
    **{f"exit{status}": exit_report(1, status) for status in (1, -6, -9, -11, -15)},
}


def console(chance, count, ranks=(0, 1, 2)):
    """Its text, and the names of its messages."""
    names, text = [], ""
    for name in chance.choices(list(MESSAGES), k=count):
        rank = chance.choice([None, None, *ranks]) if "exit" not in name else None
        prefix = "" if rank is None else f"[rank{rank}]: "
        text += "".join(prefix + line for line in MESSAGES[name].splitlines(True))
        names.append(name if rank is None else f"{name}@{rank}")
    return text, names


def add_waits(chance, job):
    end, *others = order = chance.sample(job.ranks, len(job.ranks))
    shape = chance.choice(["none", "star", "ring", "tree", "loop", "nameless", "links", "mixed"])
    for position, rank in enumerate([] if shape == "none" else order):
        peer = {"ring": order[position - 1], "tree": chance.choice(order[: position or 1])}
        peer |= {"loop": order[position - 1], "nameless": None}
        peer["mixed"] = chance.choice([None, "local", *(set(order) - {rank})])
        if (rank == end and shape not in ("loop", "mixed")) or chance.random() < 0.1:
            continue
        if shape == "links":
            tls = "DISABLE" if chance.random() < 0.1 else "ENABLE"
            link_timeout(job, rank, chance.choice([end, end, others[0]]), 900, tls)
            continue
        late = 400 * (chance.random() < 0.1)
        data = f"index[{chance.choice([5] * 9 + [6])}], count[{chance.choice([8] * 12 + [9])}],"
        group = chance.choice([None, None, job.world])
        job.time_out(rank, peer.get(shape, end), 900 + late, group, data=data, called=600 + late)
    return end, f"{shape}>{end}"


def add_event(chance, job, end):
    rank, second = chance.choice([end, *job.ranks]), chance.choice(SECONDS)
    peer = chance.choice([each for each in [end, *job.ranks] if each != rank])
    special = ["LOST", "STUCK", "cqe", "check", "call", "joins", "no-run", "no-debug"]
    name = chance.choice([*LINES, *special * 2, "error", "error", "no-memory"])
    if name in LINES:
        job.log(rank, second, LINES[name], "WARNING" if name == "small-buffer" else "ERROR")
    elif name.isupper():
        job.report(peer, rank, name, second)
    elif name == "cqe":
        cqe(job, rank, peer, second)
    elif name == "check":
        check_failed(job, rank, peer, 8, 16)
    elif name == "call":
        entry = f"Entry-HcclAllReduce: tag[AllReduce_tp0], streamId[{second % 2}]"
        job.log(rank, second, entry, "INFO")
    elif name == "joins":
        job.groups["late"] = job.ranks
        for each in job.ranks[: len(job.ranks) - chance.randint(0, 1)]:
            job.enter(each, second if each == rank else 30, "late")
        job.log(0, 150, LINES[chance.choice(["root-waits", "root-lists", "shut-out"])])
    else:
        job.lines.pop((rank, name.removeprefix("no-")), None)
    return f"{name}@{rank}:{second}"


def decision(kind, seed):
    """One line: what was mixed, and who is accused of what on which ground."""
    chance = random.Random(f"{kind}{seed}")
    with tempfile.TemporaryDirectory() as folder:
        text, names = console(chance, chance.randint(1, 5) if kind == "console" else seed % 3)
        if kind == "job":
            job = Job(*chance.choice([(1, 3), (1, 4), (2, 2), (2, 3)])).with_addresses()
            end, shape = add_waits(chance, job)
            names += [shape, *(add_event(chance, job, end) for _ in range(chance.randint(0, 3)))]
            job.write(Path(folder))
        Path(folder, "console.txt").write_text(text + "\n")
        record = ccutool.diagnose(folder).record(why=True)
    candidates = [
        f"{each['code']}{each['ranks']}:{each['ground']}:{each['outcome']}"
        for each in record["candidates"]
    ]
    rules = sorted({each["rule"] for each in record["set_aside"]})
    first = record["findings"][0]
    answer = [record["verdict"], f"{first['code']}:{first['line']}", *candidates, *rules]
    return f"{kind} {seed} {' '.join(names)} => {' '.join(answer)}".replace(", ", ",")


if __name__ == "__main__":
    lines = [decision(kind, seed) for kind, seeds in SEEDS.items() for seed in seeds]
    DECISIONS.write_text("\n".join(lines) + "\n")
