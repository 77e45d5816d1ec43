#!/usr/bin/env python3
"""Prints docs/counters.md, from the list in src/base/counters.h."""

import re
from pathlib import Path

HEADER = Path(__file__).resolve().parents[1] / "src/base/counters.h"

# By the first word of a counter's name.
SECTIONS = {
    "Loading": ["bytecode", "cache"],
    "Atoms and shapes": ["atoms", "shapes"],
    "Archives": ["archive"],
    "Snapshots": ["snapshots"],
    "Machine code": ["jit"],
    "The compile server": ["remote"],
    "Lookups and sharing": ["types", "shared", "channels"],
    "The libraries": ["libraries", "patterns", "dates", "sorts", "buffers"],
    "The FFI": ["ffi"],
    "Tables, strings and stacks": ["tables", "strings", "stacks"],
    "Coverage": ["coverage"],
    "Limits, collections and threads": ["limits", "gc", "threads"],
    "Memory": ["memory"],
}

INTRODUCTION = """\
<!-- Made by `scripts/list_counters.py >docs/counters.md`. Edit src/base/counters.h instead. -->
# Counters

`--stats` prints these to standard error at exit. Lua reads them with `require("apolune").stats()`, and C
with `apolune_counter`. Each is for the whole process, and counts from its start. Those under
[Memory](#memory) are levels instead: the bytes that are in use now, and belong to no one state."""


def main() -> None:
    section_of = {word: title for title, words in SECTIONS.items() for word in words}
    rows: dict[str, list[str]] = {title: [] for title in SECTIONS}
    for name, description in re.findall(r'X\(\w+,\s*"(.+?)",\s*"(.+?)"\)', HEADER.read_text()):
        rows[section_of[name.partition(".")[0]]].append(f"| `{name}` | {description} |")
    print(INTRODUCTION)
    for title, lines in rows.items():
        print(f"\n## {title}\n\n| counter | counts |\n|---|---|", *lines, sep="\n")


if __name__ == "__main__":
    main()
