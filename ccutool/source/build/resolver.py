"""Asks binutils what lies at a program's addresses."""

import json
import os
import re
import subprocess
from collections import defaultdict

from ccutool.source.build.linking import CUBE_SUFFIX, SYMBOL_NAME
from ccutool.source.build.program import BuiltProgram


class LineResolver:
    """One addr2line, which stays open. It is slow to read a library, so its answers are cached."""

    def __init__(self, program: BuiltProgram) -> None:
        self._program, self._entry = program, f"{program.path.stem}.lines"
        self._process: subprocess.Popen[bytes] | None = None
        self._rows, self._has_news = self._cached(), False

    def _cached(self) -> dict[str, list[str]]:
        kept = self._program.cache.find(self._entry)
        return json.loads(kept.read_bytes()) if kept else {}

    def _ask(self, address: str) -> list[str]:
        self._process = self._process or subprocess.Popen(
            ["addr2line", "-a", "-i", "-f", "-C", "-e", self._program.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        questions, answers = self._process.stdin, self._process.stdout
        assert questions and answers
        # An answer has no end mark, so the address is asked twice: its second echo is one.
        questions.write(f"{address}\n{address}\n".encode())
        questions.flush()
        echo, rows = answers.readline(), []
        while (row := answers.readline()) and row != echo:
            rows.append(os.fsdecode(row.rstrip(b"\n")))
        for _ in rows:
            answers.readline()
        return rows

    def rows(self, address: int) -> list[str]:
        """Return a function and a FILE:LINE for an address, and for each call inlined there."""
        key = hex(address)
        if key not in self._rows:
            self._rows[key], self._has_news = self._ask(key), True
        return self._rows[key]

    def _symbols(self, *options: str) -> str:
        command = ["nm", *options, str(self._program.path)]
        return os.fsdecode(subprocess.run(command, capture_output=True).stdout)

    def symbol_at(self, address: int) -> str:
        """Return the demangled name of the symbol that starts at an address."""
        symbols = self._symbols("--demangle", "--no-sort")
        found = re.search(rf"(?m)^0*{address:x} . ({SYMBOL_NAME}.*)", symbols)
        return found[1] if found else "a function"

    def cube_copy_of(self, function: int) -> int:
        """Return the address of a function as it is compiled for the cube cores."""
        key = f"{function:#x}{CUBE_SUFFIX}"
        if key not in self._rows:
            addresses: dict[str, list[int]] = defaultdict(list)
            functions = re.findall(rf"(?m)^(\w+) [tTwW] ({SYMBOL_NAME})", self._symbols("-n"))
            for address, name in functions:
                addresses[name].append(int(address, 16))
            # Static functions of several files can share a name. Both copies are in one order.
            name = next(name for name, found in addresses.items() if function in found)
            copy = addresses[name + CUBE_SUFFIX][addresses[name].index(function)]
            self._rows[key], self._has_news = [hex(copy)], True
        return int(self._rows[key][0], 16)

    def save(self) -> None:
        if self._has_news:
            self._program.cache.store(self._entry, json.dumps(self._cached() | self._rows).encode())
            self._has_news = False

    def close(self) -> None:
        self.save()
        if self._process:
            self._process.kill()
            self._process.communicate()
