"""For gdb: shows the Lua stack of a process or a core file, and names and unwinds machine code.

Load it with `source`. It reads Apolune's debugging information, and runs nothing in the process.
docs/native-tools.md says what it shows; src/model/frame.h has the layout of frames.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import gdb  # type: ignore
from gdb.FrameDecorator import FrameDecorator  # type: ignore
from gdb.unwinder import Unwinder, register_unwinder  # type: ignore

# ---- Processors; see docs/internals/back-ends.md ----


class X64:
    base_register = "rbx"
    preserved_registers = "rbx rbp r12 r13 r14 r15".split()
    dwarf_registers = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip".split()

    @staticmethod
    def pc_in_marker(library: "Library", marker: int) -> int:
        return marker % (1 << library.number("MARKER_VARIANT_SHIFT"))

    @staticmethod
    def thread_address(frame: Any) -> int:
        """routine_enter() pushes it after six registers. The stack pointer moves inside a routine,
        so this counts down from that of its caller, past the return address."""
        return read_integer(int(frame.older().read_register("sp")) - 8 * 8, 8)


class Arm64:
    base_register = "x19"
    preserved_registers = [f"x{number}" for number in range(19, 29)]
    dwarf_registers = [f"x{number}" for number in range(31)]

    @staticmethod
    def pc_in_marker(library: "Library", marker: int) -> int:
        shifted = marker >> library.number("MARKER_PC_SHIFT")
        return shifted % (1 << library.number("MARKER_PC_BITS"))

    @staticmethod
    def thread_address(frame: Any) -> int:
        return int(frame.read_register("x21"))


def processor() -> type[X64] | type[Arm64]:
    return Arm64 if "aarch64" in gdb.selected_inferior().architecture().name() else X64


def read_bytes(address: int, count: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, count)) if count else b""


def read_integer(address: int, size_bytes: int) -> int:
    return int.from_bytes(read_bytes(address, size_bytes), "little")


# ---- Libraries ----


class Library:
    """One copy of the VM. A process may have one for each version of Lua."""

    def __init__(self, objfile: Any) -> None:
        self.objfile = objfile
        self.numbers: dict[str, int] = {}
        self.runtime = self.symbol("runtime")
        self.thread_type = self.symbol("lua_getinfo").type.fields()[0].type

    def symbol(self, name: str) -> Any:
        found = self.objfile.lookup_global_symbol(name) or self.objfile.lookup_static_symbol(name)
        if not found:
            raise gdb.GdbError(f"{self.objfile.filename} has no debugging information for {name}")
        return found

    def number(self, name: str) -> int:
        """The value of an enumerator."""
        if name not in self.numbers:
            self.numbers[name] = int(self.symbol(name).value())
        return self.numbers[name]

    def window(self) -> range:
        """The addresses that its machine code may have."""
        space = self.runtime.value()["jit"]["code_space"]
        start = int(space["window"]) if space else 0
        return range(start, start + self.number("CODE_SPACE_BYTES") if start else 0)

    def owns(self, frame: Any) -> bool:
        """On arm64 a routine has no lines, but the function that has entered it does."""
        is_routine = (frame.name() or "").startswith("routine_") and frame.older()
        table = (frame.older() if is_routine else frame).find_sal().symtab
        return bool(table) and (table.objfile.owner or table.objfile) == self.objfile


# By object file: its Library, or None if it is not ours or has no debugging information.
known_objfiles: dict[Any, Library | None] = {}
gdb.events.new_objfile.connect(lambda event: known_objfiles.pop(event.new_objfile.owner, None))
gdb.events.clear_objfiles.connect(lambda _event: known_objfiles.clear())


def libraries() -> Iterator[Library]:
    for objfile in gdb.current_progspace().objfiles():
        if objfile not in known_objfiles:
            is_lua = not objfile.owner and objfile.lookup_global_symbol("lua_getinfo")
            is_ours = is_lua and objfile.lookup_static_symbol("LINK_MACHINE")
            known_objfiles[objfile] = Library(objfile) if is_ours else None
        if library := known_objfiles[objfile]:
            yield library


def library_with_code_at(address: int) -> Library | None:
    return next((library for library in libraries() if address in library.window()), None)


# ---- Lua functions ----


def printable(text: bytes) -> str:
    return re.sub(r"[^ -~]", lambda found: f"\\x{ord(found[0]):02X}", text.decode("latin-1"))


def chunk_of(info: Any) -> str:
    string = info["script"]["chunk_name"]
    if not string:
        return "?"
    name = read_bytes(int(string["bytes"].address), min(int(string["length"]), 4096))
    if name[:1] in (b"@", b"="):
        return printable(name[1:])
    first_line = name.split(b"\n")[0][:45]
    return f'[string "{printable(first_line)}{"" if first_line == name else "..."}"]'


# It finds what function_defined_name() in src/front does.
DEFINITION = re.compile(rb"([\w.:]+)\s*=\s*function\s*$|function\s+([\w.:]+)\s*$")


def label_of(info: Any) -> str:
    """In the words of label_of_function() in src/vm/labels.c."""
    if not info["first_line"]:
        return "main chunk"
    script, end = info["script"], int(info["source"]["start"])
    if not script["is_binary"] and end < script["source"]["length"]:
        start = max(end - 200, 0)
        found = DEFINITION.search(read_bytes(int(script["source"]["bytes"]) + start, end - start))
        if found:
            return f"function '{(found[1] or found[2]).lstrip(b'.').decode()}'"
    return f"function <{chunk_of(info)}:{int(info['first_line'])}>"


def line_of(info: Any, pc: int | None) -> str:
    bytecode = info["bytecode"]
    if pc is None or not bytecode or not bytecode["lines"] or not 0 <= pc < bytecode["length"]:
        return "?"
    return str(int(bytecode["lines"][pc]))


def has_code_at(library: Library, info: Any, address: int) -> bool:
    code, offset = info["tiering"]["code"], address - library.window().start
    while code and not 0 <= offset - int(code["offset"]) < int(code["size_bytes"]):
        code = code["older"]
    return bool(code)


# ---- Lua frames ----


@dataclass
class LuaFrame:
    library: Library
    thread: Any
    base: Any
    pc: int | None  # of a Lua function, if it is known

    def is_on_stack(self) -> bool:
        end = self.thread["stack_limit"] + self.library.number("STACK_RESERVE")
        return int(self.thread["stack"]) < int(self.base) <= int(end)

    def tag(self) -> int:
        return int(self.base[-1]["tag"])

    def has_tag(self, name: str) -> bool:
        return self.tag() == self.library.number(name)

    def info(self) -> Any:
        """That of its Lua function, or None. A result replaces the function, payload first."""
        closure = self.base[-1]["as"]["closure"]
        try:
            is_closure = self.has_tag("TAG_CLOSURE") and closure["object"]["kind"] == self.tag()
        except gdb.MemoryError:
            return None
        return closure["info"] if is_closure else None

    def link(self) -> "Link":
        """The one that says who called it. That of a vararg function is further down."""
        link = Link(self.library, self.base)
        return Link(self.library, link.caller_base) if link.is_kind("LINK_VARARG") else link

    def caller(self) -> "LuaFrame | None":
        link = self.link()
        if link.is_kind("LINK_NONE") or link.caller_base == self.base:
            return None
        if link.is_kind("LINK_HOST") or link.is_kind("LINK_HOST_PROTECTED"):
            pc = int(self.thread["hooked_frame_pc"])
        elif link.return_address:
            pc = processor().pc_in_marker(self.library, read_integer(link.return_address - 4, 4))
        else:
            pc = link.site
        return LuaFrame(self.library, self.thread, link.caller_base, pc)

    def text(self) -> str | None:
        """None for a frame that programs never see."""
        function, info = self.base[-1]["as"], self.info()
        if info:
            return f"{label_of(info)} at {chunk_of(info)}:{line_of(info, self.pc)}"
        if self.has_tag("TAG_C_FUNCTION"):
            return f"C function {c_name_of(function['c_function'])}"
        if self.has_tag("TAG_C_CLOSURE"):
            return f"C function {c_name_of(function['c_closure']['function'])}"
        return None


def c_name_of(function: Any) -> str:
    found = re.search(r"<(.*)>", function.format_string())
    return found[1] if found else hex(int(function))


class Link:
    def __init__(self, library: Library, base: Any) -> None:
        self.library, number = library, library.number
        self.bits = read_integer(int(base[-1]["tag"].address), 8)
        self.site = self.bits >> number("LINK_SITE_SHIFT")
        distance = (self.bits >> number("LINK_DISTANCE_SHIFT")) % number("LINK_DISTANCE_LIMIT")
        self.caller_base = base - distance
        self.return_address = library.window().start + self.site if self.has("LINK_MACHINE") else 0

    def has(self, flag: str) -> bool:
        return bool(self.bits & self.library.number(flag))

    def is_kind(self, kind: str) -> bool:
        number = self.library.number
        return (self.bits & number("LINK_KIND_MASK")) >> number("LINK_KIND_SHIFT") == number(kind)


def saved_frame(library: Library, thread: Any) -> LuaFrame:
    """The innermost frame of a thread that is not running Lua code just now."""
    return LuaFrame(library, thread, thread["base"], int(thread["pc"]))


# ---- From native frames to Lua frames ----


def variable(frame: Any, name: str) -> Any:
    """None if the frame has no such variable just here."""
    try:
        value = frame.read_var(name)
        value.fetch_lazy()
        return None if value.is_optimized_out else value
    except (ValueError, RuntimeError):
        return None


def native_frames(frame: Any) -> Iterator[Any]:
    while frame:
        yield frame
        frame = frame.older()


def holder_of(frame: Any) -> Any:
    """The frame of the function that this one is inlined in, or else itself."""
    return next(each for each in native_frames(frame) if each.type() != gdb.INLINE_FRAME)


def frame_in_registers(library: Library, native: Any) -> LuaFrame:
    """For a native frame of machine code or of a routine."""
    address = processor().thread_address(holder_of(native))
    thread = gdb.Value(address).cast(library.thread_type)
    base = native.read_register(processor().base_register).cast(thread["base"].type)
    return LuaFrame(library, thread, base, None)


def compiled_frame(library: Library, native: Any) -> LuaFrame | None:
    """Just before and after a call, the register has the callee's base."""
    frame = frame_in_registers(library, native)
    if not frame.is_on_stack():
        return None
    is_callee = not frame.info() or frame.link().return_address == native.pc()
    return frame.caller() if is_callee else frame


@dataclass
class Innermost:
    frame: LuaFrame
    # What --gdb tells of the machine code there. These lines stand in place of the frame's own.
    lines: Iterable[str] = ()


def innermost_of_code(library: Library, native: Any) -> Innermost | None:
    frame = compiled_frame(library, native)
    if not frame:
        return None
    # Code that is about to enter a callee has that one's frame in the register already.
    is_own = frame.info() and has_code_at(library, frame.info(), native.pc())
    if not (is_own and native.function()):
        return Innermost(frame)
    lines = []
    for each in native_frames(native):
        place = each.find_sal()
        file = printable(place.symtab.filename.encode()) if place.symtab else "?"
        lines.append(f"{each.name()} at {file}:{place.line or '?'}")
        if each.type() != gdb.INLINE_FRAME:
            break
    return Innermost(frame, lines)


def innermost_of_interpreter(library: Library, native: Any, thread: Any) -> Innermost:
    """The interpreter keeps `base` and `pc` in preserved registers, and the C compiler loses track
    of which. It keeps `bytecode` in memory, so they are the ones that fit that."""
    bytecode = variable(native, "bytecode")
    words = [int(native.read_register(name)) % 2**64 for name in processor().preserved_registers]
    for word in words if bytecode else []:
        frame = LuaFrame(library, thread, gdb.Value(word).cast(thread["base"].type), None)
        if frame.is_on_stack() and frame.info() and frame.info()["bytecode"] == bytecode:
            code, size_bytes = int(bytecode["code"]), bytecode["code"].type.target().sizeof
            indexes = [(each - code) // size_bytes for each in words]
            frame.pc = next((each for each in indexes if 0 <= each < int(bytecode["length"])), None)
            return Innermost(frame)
    print("The interpreter is between two functions, so this is only the last stack that it saved.")
    return Innermost(saved_frame(library, thread))


# These routines save the thread's frame before they call C.
SAVING_ROUTINE = re.compile(r"routine_(call_c|grow_stack|operate|resume_operation|announce|exit)\b")
# Where the VM calls a function of the host's, it has saved the thread's frame too.
CALLS_OUT = re.compile(r"(c_call_run|c_call_continue|hook_\w+)\b")


def find_innermost() -> Innermost | None:
    """Goes outward from the selected frame until one says where the Lua stack ends."""
    nearest: LuaFrame | None = None
    is_saved = False
    for native in native_frames(gdb.selected_frame()):
        if library := library_with_code_at(native.pc()):
            if is_saved and nearest:
                return Innermost(nearest)
            return innermost_of_code(library, native)
        library = next((each for each in libraries() if each.owns(native)), None)
        if not library:
            continue
        name, thread = native.name() or "", variable(native, "L")
        if re.match("routine_(?!enter)", name) and thread is None:
            frame = frame_in_registers(library, native)
            if SAVING_ROUTINE.match(name) and native.newer() or not frame.is_on_stack():
                frame = saved_frame(library, frame.thread)
            return Innermost(nearest if is_saved and nearest else frame)
        is_saved = is_saved or bool(CALLS_OUT.match(name))
        if thread is None or "lua_State" not in str(thread.type):
            continue
        thread = thread.cast(library.thread_type)
        if name.startswith("interpret_") and native.type() != gdb.INLINE_FRAME and not is_saved:
            return innermost_of_interpreter(library, native, thread)
        nearest = nearest or saved_frame(library, thread)
        if is_saved:
            return Innermost(saved_frame(library, thread))
    return Innermost(nearest) if nearest else None


def stack_lines(innermost: Innermost) -> Iterator[str]:
    """A coroutine's frames are followed by those of its resumer."""
    frame: LuaFrame | None = innermost.frame
    lines = list(innermost.lines)
    while frame:
        if not frame.is_on_stack():
            raise gdb.GdbError("the Lua stack is damaged or half changed here")
        if not lines and (text := frame.text()):
            lines = [text]
        yield from lines
        if lines and frame.link().has("LINK_TAIL_CALLED"):
            yield "(tail calls)"
        resumer, lines = frame.thread["resumer"], []
        caller = frame.caller()
        if not caller and resumer:
            yield f"(resumed by {int(resumer):#x})"
            caller = saved_frame(frame.library, resumer)
        frame = caller


class LuaBacktrace(gdb.Command):  # type: ignore[misc]
    """Print the Lua stack, innermost frame first.
    Usage: lua-backtrace [STATE]

    With no argument it is that of the Lua code nearest to the selected frame, looking outward.
    STATE is an expression for a lua_State * that is not running Lua code, such as a coroutine."""

    def __init__(self) -> None:
        super().__init__("lua-backtrace", gdb.COMMAND_STACK, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, _from_terminal: bool) -> None:
        if not any(libraries()):
            raise gdb.GdbError("Apolune is not loaded, or its debugging information is missing")
        innermost = self.of_state(gdb.parse_and_eval(argument)) if argument else find_innermost()
        if not innermost:
            raise gdb.GdbError("no Lua state is in sight from this frame; name one as the argument")
        level = 0
        for line in stack_lines(innermost):
            print(f"    {line}" if line.startswith("(") else f"#{level:<2} {line}")
            level += not line.startswith("(")

    @staticmethod
    def of_state(value: Any) -> Innermost:
        """Of several libraries, it is taken to be of the one that is nearest on the stack."""
        frames = native_frames(gdb.selected_frame())
        nearest = (each for native in frames for each in libraries() if each.owns(native))
        library = next(nearest, None) or next(libraries())
        return Innermost(saved_frame(library, value.cast(library.thread_type)))


# ---- Native backtraces ----


@dataclass
class FrameId:
    sp: Any
    pc: Any


class CodeUnwinder(Unwinder):  # type: ignore[misc]
    """Steps out of machine code that has no symbol file, by the library's own rule."""

    def __init__(self) -> None:
        super().__init__("apolune")

    def __call__(self, pending: Any) -> Any:
        pc = pending.read_register("pc")
        library = library_with_code_at(int(pc))
        if not library or gdb.current_progspace().block_for_pc(int(pc)):
            return None
        rule = library.symbol("compiled_code_unwind_rule").value()
        names, instructions = processor().dwarf_registers, rule["instructions"]
        # It is one DW_CFA_def_cfa, and then a DW_CFA_offset for each register that has been saved.
        program = iter(read_bytes(int(instructions.address), instructions.type.sizeof))
        next(program)
        frame_address = int(pending.read_register(names[next(program)])) + read_leb128(program)
        stack_pointer = gdb.Value(frame_address).cast(pending.read_register("sp").type)
        caller = pending.create_unwind_info(FrameId(stack_pointer, pc))
        caller.add_saved_register("sp", stack_pointer)
        while operation := next(program, 0):
            column = operation % 64
            name = "pc" if column == rule["return_address_column"] else names[column]
            saved = read_bytes(frame_address - 8 * read_leb128(program), 8)
            caller.add_saved_register(name, gdb.Value(saved, pending.read_register(name).type))
        return caller


def read_leb128(program: Iterator[int]) -> int:
    byte = next(program)
    return byte if byte < 0x80 else byte - 0x80 + (read_leb128(program) << 7)


class NamedFrame(FrameDecorator):  # type: ignore[misc]
    """Names machine code that has no symbol file, and the code that has called a C function."""

    def function(self) -> Any:
        try:
            return self.lua_name(self.inferior_frame()) or super().function()
        except gdb.error:
            return super().function()

    @staticmethod
    def lua_name(native: Any) -> str | None:
        library = library_with_code_at(native.pc())
        if library and not native.function():
            frame = compiled_frame(library, native)
            info = frame.info() if frame else None
            return f"{label_of(info)} of {chunk_of(info)}" if info else "[apolune code]"
        library = next((each for each in libraries() if each.owns(native)), None)
        if library and native.name() == "routine_call_c" and native.newer():
            frame = frame_in_registers(library, native)
            caller = frame.caller() if frame.is_on_stack() else None
            return f"routine_call_c, from {caller.text()}" if caller else None
        return None


class NamingFilter:
    name, priority, enabled = "apolune", 100, True

    def filter(self, frames: Iterator[Any]) -> Iterator[Any]:
        return map(NamedFrame, frames)


LuaBacktrace()
register_unwinder(None, CodeUnwinder(), replace=True)
gdb.frame_filters[NamingFilter.name] = NamingFilter()
