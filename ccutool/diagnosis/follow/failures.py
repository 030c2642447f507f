"""Candidates from the ranks' own failures: errors, exits and heartbeat reports."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

from ccutool.core import thresholds
from ccutool.core.codes import Code
from ccutool.diagnosis.follow.candidate import Candidate, Ground
from ccutool.diagnosis.follow.graph import WaitGraph
from ccutool.diagnosis.follow.sightings import other_threads
from ccutool.diagnosis.identify.process import Party, processes_in
from ccutool.diagnosis.state.case import Case
from ccutool.diagnosis.state.facts import Exited, Failed, Reported
from ccutool.diagnosis.state.witnesses import REPORTED_STATES
from ccutool.diagnosis.statement import Statement, own_sentence, say
from ccutool.logs.clock import time_text
from ccutool.logs.events import Fate, Kind
from ccutool.rules.stacks import Activity

_SIGKILL, _SIGABRT = -9, -6
_SIGNALS = {1: "SIGHUP", 3: "SIGQUIT", 4: "SIGILL", 6: "SIGABRT", 8: "SIGFPE", 11: "SIGSEGV"}
_SIGNALS |= {7: "SIGBUS, often a full /dev/shm", 9: "SIGKILL, usually the host's OOM killer"}
_SIGNALS |= {15: "SIGTERM"}


def _looks_harmless(case: Case, failure: Failed) -> bool:
    """True if a plog error looks harmless: it has no code, and the process lived on or joined."""
    process, log = failure.who, case.process_logs[failure.who]
    if not process.has_own_files or failure.line.message or log.of(Kind.CODE):
        return False
    lived_on = process.span and process.span[1] > failure.time + thresholds.NEAR_A_RUN
    return bool(lived_on) or any(own.joined for own in process.groups.values())


def _doubt(case: Case, failure: Failed, others_wait: bool) -> Statement | None:
    """Return the reason why this failure alone proves no fault, or None if there is none."""
    if not failure.has_reason and (failure.peer_can_cause or not others_wait):
        return say("doubt-no-reason")
    if failure.who.has_own_files and case.roster.is_outsider(failure.who):
        return say("doubt-outsider")
    if failure.fatal:
        return None
    if failure.line.fate == Fate.CUT and (others_wait or failure.who.groups):
        return say("doubt-gap", gap="that line is cut short")
    if others_wait:
        return say("doubt-timed-out-later") if case.ranks[failure.who].timeouts else None
    known = failure.line.known
    is_grave = known.at_start or known.code == Code.PROCESS_DIED
    is_slight = failure.line.fate == Fate.DOUBTFUL and not is_grave
    is_harmless = (is_slight and not (case.exits or case.has_a_wrapper)) or _looks_harmless(
        case, failure
    )
    return say("doubt-may-be-harmless") if is_harmless else None


def _failure(case: Case, failures: list[Failed], others_wait: bool) -> Candidate:
    first, writers = failures[0], processes_in(failure.who for failure in failures)
    # A rank often prints its error twice, once without its name.
    writers = [writer for writer in writers if not writer.is_nameless] or writers
    doubt = _doubt(case, first, others_wait)
    if doubt:
        ground = Ground.SUSPICION
    elif first.has_reason and any(failure.fatal for failure in failures):
        ground = Ground.PROOF
    else:
        ground = Ground.POSITION if case.is_stale(first) else Ground.ERROR
    accused = writers if first.blames is None else first.blames
    accused = () if first.peer_can_cause and not first.has_reason else accused
    waiters = [rank.process for rank in case.timed_out if not rank.failures]
    verbs = " or ".join(dict.fromkeys(case.ranks[waiter].verb for waiter in waiters))
    values = {**first.statement.values, "writers": writers, "waiters": waiters}
    values["before"] = f"before the others {verbs}" if waiters and not doubt else None
    statement, support = first.statement._replace(values=values), [first.line, *first.also]
    if (seen := case.sightings.get(first.who)) and seen.activity == Activity.EXITING:
        threads, line = other_threads(seen), own_sentence(first.line)
        statement, support = say("lingers", line=line, threads=threads), [*support, seen.line]
    whole_job = first.blames is not None
    return Candidate(statement, accused, support, None, ground, first.time, whole_job, doubt=doubt)


def own_failures(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    """Yield one candidate for each distinct failure. Ranks that failed alike share one."""
    alike: dict[Hashable, list[Failed]] = defaultdict(list)
    for failure in case.failures:
        # An old error, or one that its rank waited after, says nothing of the incident.
        is_old = case.is_stale(failure) and failure.who not in graph.waiters
        is_past = is_old or (not failure.fatal and bool(case.ranks[failure.who].timeouts))
        if not failure.is_joint:
            alike[failure.alike, is_past].append(failure)
    yield from (_failure(case, each, bool(graph.waiting)) for each in alike.values())


def _came_before(failure: Failed, fact: Exited) -> bool:
    """True if the failure is the ended process's own, or that of a worker of a killed launcher."""
    line, seen_by_a_shell = failure.line, fact.party is None and "signal" in fact.line.values
    is_earlier = line.file == fact.line.file and line.line < fact.line.line
    is_own_error = failure.has_reason and not failure.peer_can_cause
    return failure.who is fact.party or (seen_by_a_shell and is_earlier and is_own_error)


def _victims_end_so(fact: Exited) -> bool:
    return fact.status > 0 or fact.status == _SIGABRT


def _exit(case: Case, fact: Exited) -> Candidate:
    parties: list[Party] = [fact.party] if fact.party else []
    local_rank = fact.line.get("local_rank")
    nameless = f"local rank {local_rank}" if local_rank else "a process"
    name = "killed" if fact.status < 0 else "exited"
    statement = say(
        "killed-for-memory" if fact.status == _SIGKILL else name,
        subject=parties or nameless,
        pid=fact.pid,
        found=fact.status,
        signal=_SIGNALS.get(-fact.status, f"signal {-fact.status}"),
        waiters=case.how_they_waited(rank.process for rank in case.timed_out),
    )
    if fact.line.get("reporter"):
        statement = say("tool-reports", line=own_sentence(fact.line).strip("= "))
    if _victims_end_so(fact):
        doubt = say("doubt-only-a-status")
        candidate = Candidate(statement, parties, [fact.line], None, Ground.SUSPICION, doubt=doubt)
        candidate.suspects = parties if case.timed_out else ()
        return candidate
    # The OOM killer strikes with no warning; any other signal may follow an error.
    died_of_error = any(f.fatal and _came_before(f, fact) for f in case.failures)
    time = -math.inf if fact.status == _SIGKILL and not died_of_error else math.inf
    return Candidate(statement, parties, [fact.line], time=time, whole_job=True)


def exits(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    # A bare status may be that of a process which waited, unless each of those is known.
    waiters_are_known = all(rank.process.rank is not None for rank in case.timed_out)
    for fact in case.exits:
        if not (case.timed_out and _victims_end_so(fact)) or (fact.party and waiters_are_known):
            yield _exit(case, fact)
    event = next((event for _, event in case.lines(Kind.STOP) if event.get("signal")), None)
    if event and not graph.waiting:  # else the job had hung before
        name = _SIGNALS.get(event.number("signal") or 0, event.values["signal"])
        yield Candidate(say("signal-from-outside", signal=name), (), [event])


def _first_reports(reports: list[Reported]) -> list[Reported]:
    """Return one report per suspect, with the first wave's gravest and most reported first."""
    reports = sorted(reports, key=lambda report: (report.time, report.suspect))
    named_by = {(report.suspect, report.line.get("reporter")) for report in reports}
    reporters = Counter(suspect for suspect, _ in named_by)
    wave = [r for r in reports if not r.time > reports[0].time + thresholds.SAME_WAVE]
    wave.sort(key=lambda r: (REPORTED_STATES.index(r.state), -reporters[r.suspect]))
    firsts: dict[str, Reported] = {}
    for report in wave + reports:
        firsts.setdefault(report.suspect, report)
    return list(firsts.values())


def reports(case: Case, graph: WaitGraph) -> Iterator[Candidate]:
    named_by = {(report.suspect, report.line.get("reporter")) for report in case.reports}
    began = min((report.time for report in case.reports), default=math.inf)
    ground = Ground.PROOF
    for report in _first_reports(case.reports):
        reporter, parties = report.line.get("reporter"), list(filter(None, [report.party]))
        is_mutual = reporter != report.suspect and (reporter, report.suspect) in named_by
        statement = say(
            "reported" if parties else "reported-stranger",
            found=report.suspect,
            time=time_text(report.time) if report.time < math.inf else None,
            state=say(f"reported-{report.state}"),
            mutual=reporter if is_mutual else None,
        )
        # A stranger may be any rank here, whose own error says more. No later report does.
        ground = ground if parties else Ground.ERROR
        candidate = Candidate(statement, parties, [report.line], None, ground, began, True)
        if report.state == "stuck" and report.party and graph.is_held_up(report.party):
            candidate.ground, candidate.doubt = Ground.SUSPICION, say("doubt-waits-too")
        yield candidate
