"""links.py ROOT: prints each link, and each path of the source, that the manual names in vain."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

CODE_BLOCK = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")
SOURCE_PATH = re.compile(r"`((?:[a-z_0-9]+/)+[a-z_0-9]*(?:\.[a-z]+)?)`")


def prose(page: Path) -> str:
    return CODE_BLOCK.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def names_nothing(root: Path, name: str) -> bool:
    """A page may leave out `src/` or `tests/`, and the end of a file's name."""
    bases = [base for base in (root, root / "src", root / "tests")
             if name.split("/")[0] != "build" and (base / name.split("/")[0]).is_dir()]
    return bool(bases) and not any(any(base.glob(f"{name}*")) for base in bases)


def faults(root: Path, page: Path) -> Iterator[str]:
    text = prose(page)
    for path, anchor in LINK.findall(text):
        target = page.parent / path if path else page
        if not target.exists():
            yield f"{page}: there is no {path}"
        elif anchor and anchor not in anchors(target):
            yield f"{page}: {target.name} has no heading #{anchor}"
    # The paths on that page are those of installed files.
    for name in SOURCE_PATH.findall(text) if page.name != "installing.md" else []:
        if names_nothing(root, name):
            yield f"{page}: there is no {name}"


def main(root: Path) -> None:
    for page in [root / "README.md", *sorted(root.glob("docs/**/*.md"))]:
        for fault in faults(root, page):
            print(fault)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
