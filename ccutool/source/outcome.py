"""The verdict and findings of a program that has been served."""

from collections.abc import Iterator

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Verdict, by_severity, error, warning
from ccutool.sim.ccu.halt import Halt
from ccutool.sim.engine.result import Simulation
from ccutool.source.conclusion import join_tracks, queues_result
from ccutool.source.serving import ProgramRun


def _unused_input_findings(run: ProgramRun) -> Iterator[Finding]:
    """Yield findings for what an error-free run left unused: no launch, or unread params.

    Raises CcuToolError if `expect` was given but never applied.
    """
    if run.world.has_work:
        run.services.expectation.require_applied()
    else:
        text = "The program ended, and launched or copied nothing"
        yield error(Code.NOTHING_LAUNCHED, text, is_fatal=True)
    for name in sorted(run.values.params.keys() - run.services.driver.params_read):
        text = f"The driver never reads the param {name}"
        yield warning(Code.NOT_CHECKED, text, advice="Check its name.")


def _simulated(run: ProgramRun) -> Simulation:
    machine, batches = run.world.machine, run.world.batches
    halt = Halt(machine, run.is_stuck)
    stalls = []
    if run.is_stuck:
        stalls += [*run.services.communicators.stalls(), *run.services.driver.stalls()]
    if run.is_stuck or (run.services.cores.records.has_error and not run.process.status):
        stalls += run.services.cores.records.stalls()
    result = queues_result(batches.queues, halt, run.programs, batches.busy, stalls)
    halt.add_state(result, list(machine.dies.values()) if batches.runs else [])
    result.extra["instructions_run"] += batches.instructions_run
    result.extra["syncs"] = batches.runs
    join_tracks(result)
    run.services.cores.add_to(result, run.is_stuck)
    result.findings += batches.relaunch_findings.values()
    return result


def result_of(run: ProgramRun) -> Simulation:
    result, complaints = _simulated(run), run.world.complaints
    has_ended_well = not (run.has_error or run.overrun) and result.verdict == Verdict.OK
    # In a program that was cut short, a peer may have been about to acquire its end.
    is_complete = run.process.status == 0 or (run.is_stuck and not run.overrun)
    if is_complete and not complaints.has_error:
        run.services.channels.report_one_sided()
    findings = [
        *complaints.findings(),
        *result.findings,
        *run.replaced_results[-1:],
    ]
    if has_ended_well:
        findings += run.services.expectation.findings or []
    if failure := run.overrun or run.services.lifecycle.failure():
        failure.consequence = any(finding.is_error for finding in findings)
        findings.append(failure)
    if not any(finding.is_error for finding in findings):
        for finding in _unused_input_findings(run):
            run.world.allowances.apply(finding)
            findings.append(finding)
    for finding in findings:
        finding.places = finding.places or []
    result.findings = by_severity(findings)
    if result.verdict == Verdict.OK and any(finding.is_error for finding in findings):
        result.verdict = Verdict.ERROR
    return result
