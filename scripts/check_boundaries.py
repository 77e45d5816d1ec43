#!/usr/bin/env python3
"""check_boundaries.py FILE...: checks that each of three kinds of knowledge stays in its place.

  - Only src/platform knows the operating system or the C library beyond POSIX.
  - Only a folder named for a processor knows that processor. CMake picks the folder.
  - Only src/platform/atomics.h uses the compiler's atomic operations.

Comments may mention anything. The compiler does most of the first check, since the C library
declares few of its extensions outside src/platform. This finds those that it always declares.
"""

import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

PROCESSORS = ["x64", "arm64"]
ATOMICS = Path("src/platform/atomics.h")

ISO_C_HEADERS = """assert ctype errno fenv float inttypes limits locale math setjmp signal stdalign
    stdarg stdbool stddef stdint stdio stdlib string time wchar wctype"""
POSIX_HEADERS = """arpa/inet dirent dlfcn fcntl fnmatch glob grp langinfo netdb netinet/in
    netinet/tcp poll pthread pwd regex sched search semaphore spawn strings sys/mman sys/resource
    sys/select sys/socket sys/stat sys/time sys/types sys/uio sys/un sys/wait termios unistd"""
DEPENDENCY_HEADERS = r"capstone/\w+ event2/\w+ jansson openssl/\w+ sanitizer/\w+ xxhash"
PORTABLE_HEADER = "|".join(f"{ISO_C_HEADERS} {POSIX_HEADERS} {DEPENDENCY_HEADERS}".split())
PROCESSOR_HEADER = r"\w*intrin|cpuid|arm_\w+"


@dataclass(frozen=True)
class Rule:
    may_break: Callable[[Path], bool]
    advice: str
    patterns: dict[str, str]  # by what each finds


def is_of_platform(path: Path) -> bool:
    return path.parts[1] == "platform"


def is_of_processor(path: Path) -> bool:
    return any(folder in PROCESSORS for folder in path.parent.parts)


RULES = [
    Rule(
        is_of_platform,
        "only src/platform may know the system",
        {
            "a header beyond ISO C and POSIX":
                rf"(?<=#include )<(?!({PORTABLE_HEADER}|{PROCESSOR_HEADER}|elf)\.h>"
                r"|exception>).*>",
            "a request for extensions": r"\b(_(GNU|DEFAULT|BSD)_SOURCE|__USE_(GNU|MISC))\b",
            "a test for a system": r"\b(__linux__|__GLIBC\w*|__APPLE__|__\w+BSD__|_WIN32)\b",
            "a raw system call": r"\b(syscall|SYS_\w+)\b",
            "a path of the kernel's": r'"/(proc|sys)\b[^"]*"',
            "an extension of the C library": r"""(?x)\b(\w+_np | __ctype_\w+ | _NL_\w+
                | __builtin_mempcpy | RTLD_(NODELETE|NOLOAD|DEEPBIND|NEXT) | MADV_\w+
                | CLOCK_(BOOTTIME|\w+_COARSE|\w+_RAW) | MSG_(DONTWAIT|MORE) | SO_PEERCRED
                | SIGEV_THREAD_ID | MAP_(NORESERVE|POPULATE|FIXED_NOREPLACE|HUGETLB))\b""",
        },
    ),
    # A back end takes its processor's number for unwinders from this header.
    Rule(
        lambda path: is_of_platform(path) or is_of_processor(path),
        "only src/platform and a processor's folder may know ELF",
        {"a header beyond ISO C and POSIX": r"<elf\.h>"},
    ),
    Rule(
        is_of_processor,
        f"only a folder named {' or '.join(PROCESSORS)} may know the processor",
        {
            "a processor's header": rf'(?<=#include )"(\w+/)*({"|".join(PROCESSORS)})/.*"',
            "a test for a processor":
                r"\b__(x86_64|amd64|i386|aarch64|arm|ARM_\w+|SSE\w*|AVX\w*|BMI\w*)(__)?\b",
            "a register": r"""(?x)\b(REG_)?([RE]([A-D]X|[SD]I|[SBI]P) | R(8|9|1[0-5]) | [XYZ]MM\d+
                | r([a-d]x|[sd]i|[sbi]p) | [xyz]mm\d+ | X([12]\d|30) | XZR)\b""",
            "an encoding": r"(?i:\b(modrm|rex|vex)(_\w+)?\b)|\b(EM_X86_64|EM_AARCH64|CS_ARCH_\w+)",
            # An empty template only restrains the C compiler, and means the same everywhere.
            "inline assembly": r'(?<!")\b(__)?asm(__)?\b(?![\w\s]*\(\s*""\s*[:)])',
            "an intrinsic": rf"\b(_mm\d*_|__builtin_(ia32|aarch64)_)\w+|<({PROCESSOR_HEADER})\.h>",
        },
    ),
    Rule(
        lambda path: path == ATOMICS,
        f"use the macros of {ATOMICS}",
        {"a raw atomic operation": r"\b(__atomic_\w+|__sync_\w+|_Atomic)\b"},
    ),
]

# Literals are matched too, so that a "//" inside one does not start a comment.
LITERAL_OR_COMMENT = re.compile(r""""(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'|//.*|/\*(?s:.*?)\*/""")


def without_comments(text: str) -> str:
    """Every line keeps its number."""
    return LITERAL_OR_COMMENT.sub(
        lambda found: "\n" * found[0].count("\n") if found[0][0] == "/" else found[0], text
    )


def faults(path: Path) -> Iterator[str]:
    if path.suffix == ".S" and not is_of_processor(path):
        yield f"{path}: assembly belongs in a folder named {' or '.join(PROCESSORS)}"
    code = without_comments(path.read_text())
    for rule in RULES:
        if rule.may_break(path):
            continue
        for kind, pattern in rule.patterns.items():
            for found in re.finditer(pattern, code):
                line = code.count("\n", 0, found.start()) + 1
                yield f"{path}:{line}: {found[0]} is {kind}; {rule.advice}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for name in sys.argv[1:] for fault in faults(Path(name))) or None)
