"""Runs these tests for another processor, if $CCUTOOL_TEST_EMULATOR names its qemu-user.

$CXX must then be the cross-compiler.
"""

import os
import platform
import shlex
import subprocess

import pytest

from ccutool.source.host.threads import ProgramThreads

FUTEX_CALLS = {"x86_64": 202, "aarch64": 98}


@pytest.fixture(autouse=True, scope="module")
def emulated():
    emulator, start = shlex.split(os.environ.get("CCUTOOL_TEST_EMULATOR", "")), subprocess.Popen

    def start_emulated(command, **options):
        is_built = str(command[0]).endswith(".program")
        return start([*emulator, *command] if is_built else command, **options)

    with pytest.MonkeyPatch.context() as patch:
        if emulator:
            patch.setattr(subprocess, "Popen", start_emulated)
            # /proc shows the emulator's own system calls.
            own_futex = property(lambda _: FUTEX_CALLS[platform.machine()], lambda *_: None)
            patch.setattr(ProgramThreads, "futex_call", own_futex, raising=False)
        yield
