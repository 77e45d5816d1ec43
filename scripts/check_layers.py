#!/usr/bin/env python3
"""check_layers.py FILE...: a folder of src/ includes only itself and the layers before its own."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Folders in one group may not include each other.
LAYERS = [
    ["platform"],
    ["base"],
    ["model"],
    ["front"],
    ["coverage"],
    ["cache"],
    ["jit"],
    ["heap"],
    ["vm"],
    ["share", "remote"],
    ["api"],
    ["lib"],
    ["archive", "snapshot"],
    ["debugger"],
    ["module"],
    ["adapter", "archiver", "exceptions", "server"],
    ["cmd"],
]
DEPTH = {folder: depth for depth, group in enumerate(LAYERS) for folder in group}
INCLUDE = re.compile(r'\s*#\s*include\s+"([^"/]+)/')


def faults(path: Path) -> Iterator[str]:
    own = path.parts[1]
    if own not in DEPTH:
        yield f"{path}: src/{own} is in no layer"
        return
    for number, line in enumerate(path.read_text().splitlines(), 1):
        match = INCLUDE.match(line)
        if match and match[1] != own and DEPTH.get(match[1], len(LAYERS)) >= DEPTH[own]:
            yield f"{path}:{number}: {own} may not include {match[1]}"


if __name__ == "__main__":
    found = [fault for name in sys.argv[1:] for fault in faults(Path(name))]
    sys.exit("\n".join(found) or None)
