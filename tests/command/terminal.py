"""terminal.py APOLUNE: types at the REPL through a pseudo-terminal."""

import os
import pty
import select
import signal
import sys
from collections.abc import Callable

UP, LEFT, CTRL_C = "\x1b[A", "\x1b[D", "\x03"
PATIENCE_SECONDS = 60


def expect(terminal: int, keys: str, *answers: str) -> None:
    """Types the keys, and reads until the answers have come in order."""
    os.write(terminal, keys.encode(errors="surrogateescape"))
    seen = b""
    for answer in answers:
        while answer.encode() not in seen:
            assert select.select([terminal], [], [], PATIENCE_SECONDS)[0], (answer, seen)
            seen += os.read(terminal, 4096)
        seen = seen.partition(answer.encode())[2]


def check_editing(terminal: int) -> None:
    expect(terminal, f"6 * 1{LEFT}11\n", "666", "> ")
    expect(terminal, f"{UP} + 1\n", "667", "> ")
    expect(terminal, "#'é' * 111, os.setlocale()\n", "222\tC", "> ")


def check_interrupts(terminal: int) -> None:
    expect(terminal, "print(7 * 11) while true do end\n", "77")
    expect(terminal, CTRL_C, "interrupted!", "> ")
    expect(terminal, "8 * 11\n", "88", "> ")


def check_utf8(terminal: int) -> None:
    """The last bytes of some of these characters are control keys in 8-bit encodings."""
    text = "caféÉ€😀"
    expect(terminal, f"('{text}'):byte(1, -1)\n", "\t".join(map(str, text.encode())), "> ")
    expect(terminal, "os.setlocale(), ('\\xe9'):find '%a', 11 * 5\n", "C\tnil\t55", "> ")


def check_legacy_bytes(terminal: int) -> None:
    expect(terminal, "('\udce9'):byte()\n", "233", "> ")


def converse(locale: str, *checks: Callable[[int], None]) -> None:
    child, terminal = pty.fork()
    if child == 0:
        os.execve(sys.argv[1], sys.argv[1:], os.environ | {"TERM": "xterm", "LC_ALL": locale})
    try:
        expect(terminal, "", "Lua " + os.environ["APOLUNE_LUA_VERSION"], "> ")
        for check in checks:
            check(terminal)
        expect(terminal, "os.exit(3)\n")
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status == 3, (status, os.read(terminal, 4096))


converse("C.UTF-8", check_interrupts)
# Without a JIT this is the emulated build, which has no libedit of its architecture.
editing = [check_editing] if os.environ["APOLUNE_HAS_JIT"] == "1" else []
for name in "C.UTF-8", "C", "POSIX", "xx_XX.UTF-8":
    converse(name, check_utf8, *editing)
converse("de_DE.ISO-8859-1", check_utf8, check_legacy_bytes)
