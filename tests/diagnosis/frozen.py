"""Writes what `collect` would take of a made-up frozen job, for the tests and the benchmark."""

import json
import pickle

MAIN = ["main (train.py:90)", "<module> (train.py:117)"]


def waiting(call="all_reduce", line=64):
    return [
        f"{call} (torch/distributed/distributed_c10d.py:3252)",
        f"sync (train.py:{line})",
        *MAIN,
    ]


LOADING = ["read_shard (train.py:23)", "fetch (torch/utils/data/_utils/fetch.py:54)", *MAIN]


def py_spy(pid, frames, title="python train.py"):
    lines = [f"Process {pid}: {title}", "Python v3.11.7 (/usr/bin/python3)", ""]
    lines += [f'Thread {pid} (idle): "MainThread"', *(f"    {frame}" for frame in frames)]
    return "\n".join(lines) + "\n"


def parts(frame):
    name, _, place = frame.rpartition(" (")
    file, _, line = place[:-1].partition(":")
    return name, file, int(line or 0)


def py_spy_json(pid, frames, source=""):
    listed = [dict(zip(("name", "filename", "line"), parts(f), strict=True)) for f in frames]
    thread = {"pid": pid, "thread_id": 1, "thread_name": "MainThread", "frames": listed}
    return json.dumps([thread | {"source": source}])


def faulthandler(thread, frames):
    listed = "".join('  File "{1}", line {2} in {0}\n'.format(*parts(frame)) for frame in frames)
    return f"Current thread 0x{thread:016x} (most recent call first):\n{listed}"


def write_job(folder, stacks, samples=3, host="node0", first_rank=0, size=None, **figures):
    """`stacks` has each rank's frames, or a function of the sample that gives them.

    Each of `figures` maps a rank to its value in processes.json, or to such a function.
    """
    (folder / "stacks").mkdir(parents=True, exist_ok=True)
    table = []
    for sample in range(samples):
        rows = []
        for rank, frames in enumerate(stacks, first_rank):
            environment = {"RANK": str(rank), "WORLD_SIZE": str(size or len(stacks))}
            row = {"pid": 100 + rank, "ppid": 99, "state": "S", "env": environment, "wchar": 0}
            own = {key: values[rank] for key, values in figures.items() if rank in values}
            rows.append(row | {k: v(sample) if callable(v) else v for k, v in own.items()})
            if frames is not None:
                text = py_spy(100 + rank, frames(sample) if callable(frames) else frames)
                (folder / f"stacks/rank{rank}.{sample + 1}.txt").write_text(text)
        table.append({"host": host, "time": 1e9 + 2 * sample, "processes": rows})
    (folder / "processes.json").write_text(json.dumps(table))
    return folder


def recorder(calls, members="[0, 1, 2, 3]", group="group_name_0"):
    """torch_npu's pickle. Each call is its name, its input's size, and whether it finished."""
    entries = [
        {
            "process_group": (group, ""),
            "collective_seq_id": number,
            "profiling_name": "",
            "frames": [{"name": name, "filename": "distributed_c10d.py", "line": 1}],
            "input_sizes": [[size]],
            "input_dtypes": ["Float"],
            "state": "completed" if finished else "scheduled",
            "is_p2p": name == "send",
        }
        for number, (name, size, finished) in enumerate(calls, 1)
    ]
    data = {"version": "2.4", "pg_config": {group: {"ranks": members}}, "entries": entries}
    return pickle.dumps(data, 2)


TIMED_OUT = "RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:78] Timed out waiting 25000ms"
PEER_LOST = "RuntimeError: [gloo/transport/tcp/pair.cc:553] Connection closed by peer [::1]:9"


def traceback(rank, frames, error=TIMED_OUT):
    """What a rank prints when it gives up with these frames."""
    listed = ['  File "{1}", line {2}, in {0}'.format(*parts(frame)) for frame in reversed(frames)]
    lines = ["Traceback (most recent call last):", *listed, error]
    return "".join(f"[rank{rank}]: {line}\n" for line in lines)


def torchrun_ends(size, failed, first_rank=0):
    """torchrun's last lines, once these ranks have exited. It ends the others with SIGTERM."""
    prefix, first = "0314 09:10:00.000000 99 api.py:1]", failed[0]
    others = [rank for rank in range(first_rank, first_rank + size) if rank not in failed]

    def entry(rank):
        own = f"  rank      : {rank} (local_rank: {rank - first_rank})\n"
        return f"[1]:\n{own}  exitcode  : 1 (pid: {100 + rank})\n"

    return "".join(
        [
            *(f"W{prefix} Sending process {100 + r} closing signal SIGTERM\n" for r in others),
            f"E{prefix} failed (exitcode: 1) local_rank: {first - first_rank} ",
            f"(pid: {100 + first}) of binary: python\n",
            'Traceback (most recent call last):\n  File "/bin/torchrun", line 8, in <module>\n',
            "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \nFailures:\n",
            *map(entry, failed[1:]),
            f"Root Cause (first observed failure):\n{entry(first)}",
        ]
    )
