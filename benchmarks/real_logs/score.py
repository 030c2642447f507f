"""Scores `ccutool diagnose` on real logs: `python benchmarks/real_logs/score.py CLONES`.

labels.json names 100 logs in 25 public repositories; the labels are model-labelled. The logs are
their owners', and are not kept here. CLONES holds each repository as OWNER/NAME, and `--list`
prints the git commands that bring them there.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any

Label = dict[str, Any]
LABELS = Path(__file__).with_name("labels.json")


def git(clone: Path, *words: str) -> bytes:
    return subprocess.check_output(["git", "-C", clone, "--literal-pathspecs", *words])


def write_case(label: Label, clones: Path, folder: Path) -> None:
    """Write the labelled file, or each file of the labelled folder, as it was at its commit."""
    clone, commit = clones / label["repo"], label["commit"]
    listing = git(clone, "ls-tree", "-rz", "--name-only", commit, "--", label["path"])
    for name in listing.decode().split("\0")[:-1]:
        data = git(clone, "cat-file", "blob", f"{commit}:{name}")
        target = folder / PurePosixPath(name).relative_to(PurePosixPath(label["path"]).parent)
        if "pointer" in label:  # the log is a string inside a JSON file
            value = json.loads(data)
            for key in label["pointer"].split("/"):
                value = value[int(key) if isinstance(value, list) else key]
            data, target = value.encode(), target.with_suffix(".log")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)


def outcome(label: Label, record: Label) -> str:
    if label["state"] == "healthy":
        return "false alarm" if record["verdict"] == "fault" else "quiet"
    if record["verdict"] != "fault":
        return "undecided"
    first = record["findings"][0]
    said = f"{first['message']} {first['advice']}".lower()
    is_named = all(word.lower() in said for word in label["mentions"])
    is_placed = first["job_ranks"] == label.get("ranks", first["job_ranks"])
    return "right" if is_named and is_placed else "wrong"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--list", action="store_true", help="print the git commands, and stop")
    parser.add_argument("--ccutool", default=str(Path(sys.executable).with_name("ccutool")))
    options = parser.parse_args()
    labels: dict[str, Label] = json.loads(LABELS.read_text(encoding="utf-8"))
    if options.list:  # a mirror also has the pull requests, on which three of the commits are
        for repo in sorted({label["repo"] for label in labels.values()}):
            print(f"git clone --mirror https://github.com/{repo} {options.clones / repo}")
        return
    counts: Counter[str] = Counter()
    for name, label in labels.items():
        with tempfile.TemporaryDirectory() as folder:
            write_case(label, options.clones, Path(folder))
            command = [options.ccutool, "diagnose", "--json", folder]
            record = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        result = outcome(label, record)
        counts[result] += 1
        if result not in ("quiet", "right"):
            print(f"{result}: {name}: {label['cause']}\n    {record['findings'][0]['message']}")
    print(", ".join(f"{result} {count}" for result, count in sorted(counts.items())))


if __name__ == "__main__":
    main()
