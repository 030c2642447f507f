"""Launches that behave as they do on a device, but not as their author meant."""

from collections.abc import Iterator
from dataclasses import replace

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Severity, warning
from ccutool.core.wording import counted
from ccutool.formats.ccu.kernel import CcuKernel
from ccutool.formats.ccu.tags import hash_text
from ccutool.rules.kernels import check_kernel
from ccutool.sim.launch.backend import RegisteredKernel
from ccutool.sim.launch.request import Launch


def reuse_traps(launch: Launch, die: int, cached: RegisteredKernel) -> Iterator[Finding]:
    """Yield a warning for each way in which a launch differs from the kernel cached for it."""
    tag = f"Tag {hash_text(launch.cache_tag)} is cached"
    for what, first, now in (
        ("kernel", cached.name, launch.kernel),
        ("die", cached.die, die),
        ("instance", cached.instance, launch.instance),
    ):
        if first != now:
            text = f"{tag} for {what} {first}: that is launched silently, not {what} {now}"
            yield warning(Code.TAG_REUSED, text, expected=now, found=first)
    if (
        cached.name == launch.kernel
        and cached.code
        and launch.code
        and cached.code.code != launch.code.code
    ):
        yield warning(Code.TAG_REUSED, f"{tag} for other instructions: those are launched silently")
    if cached.arg_count != (count := launch.arg_count):
        effect = (
            "the extra words are dropped"
            if count > cached.arg_count
            else "a device reads past the buffer for the rest (zeros here)"
        )
        text = f"{tag} with {cached.arg_count} arguments, and {count} are given: {effect}"
        yield warning(Code.TAG_ARG_COUNT, text, expected=cached.arg_count, found=count)
    if cached.device != launch.device:
        text = (
            f"{tag} for device {cached.device}: on device {launch.device} its handle "
            "finds nothing, or another kernel (unconfirmed)"
        )
        yield warning(Code.TAG_OTHER_DEVICE, text, expected=launch.device, found=cached.device)


def kept_after_failure(launch: Launch, spoiled: bool) -> Finding:
    tag = f"Tag {hash_text(launch.cache_tag)}"
    if spoiled:
        return warning(Code.TAG_SPOILED, f"{tag} now fails for the life of the process")
    return warning(Code.TAG_KEPT, f"{tag} stays cached although the launch failed")


def registered_again(launch: Launch, times: int) -> Finding:
    text = f"With tag 0, kernel {launch.kernel} is now registered {times} times; none is released"
    return warning(Code.TAG_ZERO, text, found=times)


def program_doubts(launch: Launch, code: CcuKernel) -> Iterator[Finding]:
    """Yield warnings about a kernel's instructions, which the real launch does not check."""
    if (given := len(launch.args or ())) < code.arg_count:
        text = (
            f"The kernel loads {counted(code.arg_count, 'argument')}, and {given} are given: a "
            f"device reads past the buffer (zeros here)"
        )
        yield warning(Code.ARGUMENT_COUNT, text, expected=code.arg_count, found=given)
    for at, findings in check_kernel(code).items():
        yield from (
            replace(each, severity=Severity.WARNING).at(code.places[at]) for each in findings
        )
