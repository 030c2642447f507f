"""Asks binutils what lies at a program's addresses."""

import json
import os
import re
import subprocess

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

    def symbol_at(self, address: int) -> str:
        """Return the demangled name of the symbol that starts at an address."""
        command = ["nm", "--demangle", "--no-sort", str(self._program.path)]
        symbols = os.fsdecode(subprocess.run(command, capture_output=True).stdout)
        found = re.search(rf"(?m)^0*{address:x} . (.+)", symbols)
        return found[1] if found else "a function"

    def save(self) -> None:
        if self._has_news:
            self._program.cache.store(self._entry, json.dumps(self._cached() | self._rows).encode())
            self._has_news = False

    def close(self) -> None:
        self.save()
        if self._process:
            self._process.kill()
            self._process.communicate()
