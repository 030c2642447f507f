"""A diagnosis as the API and `--json` give it."""

from ccutool.core.findings import SCHEMA, Record
from ccutool.core.values import first_known
from ccutool.diagnosis.diagnose import Judgement
from ccutool.diagnosis.identify.process import Process
from ccutool.diagnosis.queues.verdict import GroupVerdict
from ccutool.logs.clock import stamp_text
from ccutool.logs.events import FAILURES, Kind
from ccutool.report.excerpts import code_excerpts
from ccutool.report.signature import (
    former_signature_of,
    former_signatures_of,
    signature_of,
    signature_parts,
)
from ccutool.report.stacks import stack_groups
from ccutool.report.timeline import timeline_of
from ccutool.report.why import reasons_of


def _process_record(process: Process) -> Record:
    errors = [event for event in process.events if event.known.kind in FAILURES]
    first = next((event.time for event in errors if event.dated), None)
    return {
        "host": process.host,
        "pid": process.pid,
        "device": process.device,
        "rank": process.rank,
        "own_device": process.number("own_device"),
        "shown_rank": process.number("shown_rank"),
        "groups": {name: own.rank for name, own in process.groups.items()},
        "codes": process.values_of(Kind.CODE, "code"),
        "kernels": process.values_of(Kind.KERNEL, "kernel"),
        "failed": bool(errors),
        "first_error_time": None if first is None else stamp_text(first + process.clock_offset),
    }


def _error_devices(process: Process) -> list[int]:
    stated = [int(device) for device in process.values_of(Kind.IDENTITY, "device")]
    fallback = first_known(process.number("own_device"), process.folder_device)
    return stated or ([] if fallback is None else [fallback])


class Diagnosis(Judgement):
    """The verdict on a job's logs and dumps, with its findings."""

    @classmethod
    def of(cls, judgement: Judgement) -> "Diagnosis":
        return cls(**vars(judgement))

    @property
    def groups(self) -> list[GroupVerdict]:
        return [group for result in self.results for group in result.groups]

    @property
    def runs(self) -> list[Record]:
        return [run.record() for run in self.all_runs if run.number]

    @property
    def timeline(self) -> list[Record]:
        return [milestone.record() for milestone in timeline_of(self.results[0])]

    @property
    def signature(self) -> str | None:
        return signature_of(self.results[0])

    @property
    def logs(self) -> Record:
        records = [_process_record(process) for process in self.processes]
        failed = [p for p, record in zip(self.processes, records, strict=True) if record["failed"]]
        summaries = (
            event
            for process in failed
            for event in process.of(Kind.SUSPECT)
            if "summary" in event.values
        )
        return {
            "codes": sorted({code for record in records for code in record["codes"]}),
            "kernels": sorted({kernel for record in records for kernel in record["kernels"]}),
            "devices": sorted({device for process in failed for device in _error_devices(process)}),
            "ranks": sorted({p.logged_rank for p in failed if p.logged_rank is not None}),
            "suspects": sorted({event.values["suspect"] for event in summaries}),
            "processes": records,
        }

    def record(self, why: bool = False) -> Record:
        """The record of `--json`; with `why`, that of `--why --json`."""
        signature = self.signature
        return {
            "schema": SCHEMA,
            "verdict": self.verdict.value,
            "findings": [finding.record() for finding in self.findings],
            "logs": self.logs,
            "groups": [group.record() for group in self.groups],
            "waits": [each for r in self.results for each in r.graph.records(bool(r.moe))],
            "unreadable": [str(failure) for failure in self.errors],
            "stacks": stack_groups(self.results[0]),
            "moe": self.results[0].moe and self.results[0].moe.record(),
            "signature": signature,
            "former_signature": former_signature_of(self.results[0]),
            "former_signatures": former_signatures_of(self.results[0]),
            "signature_parts": signature and signature_parts(self.results[0]),
            "runs": self.runs,
            "timeline": self.timeline,
            "instructions": [excerpt.record() for excerpt in code_excerpts(self.results[0])],
        } | (reasons_of(self.results[0]) if why else {})
