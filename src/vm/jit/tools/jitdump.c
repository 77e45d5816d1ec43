// perf finds the file by its name, jit-PID.dump, when the process maps it as executable. Two of our
// libraries may be in one process, so each makes a folder of its own inside the one that the option
// names. The process is the host's, so this leaves `errno` as it was.
#include "vm/jit/tools/jitdump.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/byte_buffer.h"
#include "model/runtime.h"
#include "platform/clock.h"
#include "platform/mappings.h"
#include "vm/jit/routines.h"
#include "vm/jit/tools/tool_file.h"

// ---- The format ----

enum { JITDUMP_MAGIC = 0x4a695444, JITDUMP_VERSION = 1 };
enum { RECORD_OF_CODE = 0, RECORD_OF_LINES = 2, RECORD_OF_UNWINDING = 4 };

typedef struct DumpHeader {
  uint32_t magic, version, size_bytes, elf_machine, unused, process;
  uint64_t time, flags;
} DumpHeader;

typedef struct RecordHeader {
  uint32_t kind, size_bytes;
  uint64_t time;
} RecordHeader;

// The name and the instructions follow it.
typedef struct CodeRecord {
  RecordHeader header;
  uint32_t process, thread;
  uint64_t mapped_address, address, size_bytes, serial_number;
} CodeRecord;

// The entries follow it, and the name of a file follows each entry.
typedef struct LinesRecord {
  RecordHeader header;
  uint64_t address, entry_count;
} LinesRecord;

typedef struct LineEntry {
  uint64_t address;
  int32_t line, column;
} LineEntry;

// The tables follow it.
typedef struct UnwindingRecord {
  RecordHeader header;
  uint64_t tables_bytes, index_bytes, mapped_bytes;
} UnwindingRecord;

// ---- Records ----

typedef struct Records {
  ByteBuffer buffer;
  size_t start;  // of the record that is being made
  bool has_failed;
} Records;

static void append(Records *records, const void *bytes, size_t size_bytes) {
  records->has_failed |= !byte_buffer_append(&records->buffer, bytes, size_bytes);
}

static void append_text(Records *records, const char *text) {
  append(records, text, strlen(text) + 1);
}

static void end_record(Records *records, uint32_t kind) {
  if (records->has_failed) return;
  RecordHeader header = {kind, (uint32_t)(records->buffer.size_bytes - records->start),
                         (uint64_t)clock_nanoseconds()};
  memcpy(records->buffer.bytes + records->start, &header, sizeof header);
  records->start = records->buffer.size_bytes;
}

// perf ends the last line where that starts, so one more entry marks the end of the code.
static void add_lines(Records *records, const CodeOutline *outline) {
  uintptr_t address = (uintptr_t)outline->code;
  append(records, &(LinesRecord){{0}, address, outline->run_count + 1}, sizeof(LinesRecord));
  for (uint32_t i = 0; i <= outline->run_count; i++) {
    OutlineRun run = outline->runs[MINIMUM(i, outline->run_count - 1)];
    uint32_t offset = i < outline->run_count ? run.offset : outline->size_bytes;
    append(records, &(LineEntry){address + offset, run.line}, sizeof(LineEntry));
    append_text(records, outline->scopes[run.scope].file);
  }
  end_record(records, RECORD_OF_LINES);
}

static void add_unwinding(Records *records, const CodeOutline *outline) {
  UnwindTables tables;
  unwind_tables_fill(&tables, -(int32_t)ROUND_UP(outline->size_bytes, sizeof(uint64_t)),
                     outline->size_bytes, outline->rule);
  append(records, &(UnwindingRecord){{0}, sizeof tables, sizeof tables.index, sizeof tables},
         sizeof(UnwindingRecord));
  append(records, &tables, sizeof tables);
  end_record(records, RECORD_OF_UNWINDING);
}

// All threads have the same code, so it is said to be the first thread's.
static void add_code(Records *records, const CodeOutline *outline, uint64_t serial_number) {
  uint32_t process = (uint32_t)getpid();
  uintptr_t address = (uintptr_t)outline->code;
  CodeRecord record = {{0}, process, process, address, address, outline->size_bytes, serial_number};
  append(records, &record, sizeof record);
  append_text(records, outline->name);
  append(records, outline->code, outline->size_bytes);
  end_record(records, RECORD_OF_CODE);
}

// ---- The file ----

// Under LOCK_NATIVE_TOOLS.
typedef struct Jitdump {
  char folder[PATH_MAX];  // absolute; empty if it could not be made
  ToolFile file;
  void *mapping;  // or NULL; it stays, for a perf that attaches later
  uint64_t code_count;
} Jitdump;

// perf could read nothing after a record that was cut short, so that is taken back.
static bool write_whole(const ToolFile *file, const void *bytes, size_t size_bytes) {
  off_t end = lseek(file->descriptor, 0, SEEK_END);
  if (write(file->descriptor, bytes, size_bytes) == (ssize_t)size_bytes) return true;
  (void)!ftruncate(file->descriptor, end);
  return false;
}

static void close_file(Jitdump *dump) {
  tool_file_close(&dump->file);
  if (dump->mapping) mapping_destroy(dump->mapping, mapping_page_bytes());
  dump->mapping = NULL;
}

static bool open_file(Jitdump *dump) {
  char path[PATH_MAX + 32];
  snprintf(path, sizeof path, "%s/jit-%d.dump", dump->folder, (int)getpid());
  if (!*dump->folder || !tool_file_open(&dump->file, path)) return false;
  DumpHeader header = {.magic = JITDUMP_MAGIC,
                       .version = JITDUMP_VERSION,
                       .size_bytes = sizeof header,
                       .elf_machine = compiled_code_unwind_rule.elf_machine,
                       .process = (uint32_t)getpid(),
                       .time = (uint64_t)clock_nanoseconds()};
  if (!dump->file.identity.st_size && !write_whole(&dump->file, &header, sizeof header)) {
    tool_file_close(&dump->file);
    return false;
  }
  if (dump->mapping) return true;
  void *mapping = mmap(NULL, mapping_page_bytes(), PROT_READ | PROT_EXEC, MAP_PRIVATE,
                       dump->file.descriptor, 0);
  if (mapping != MAP_FAILED) dump->mapping = mapping;
  return true;
}

// The host may change its folder later, so the path is made absolute.
static void make_folder(Jitdump *dump) {
  const char *parent = runtime.options.jitdump;
  bool is_absolute = *parent == '/';
  size_t start = !is_absolute && getcwd(dump->folder, PATH_MAX) ? strlen(dump->folder) : 0;
  int length = snprintf(dump->folder + start, PATH_MAX - start, "%s%s/apolune-XXXXXX",
                        start ? "/" : "", parent);
  if (start + (size_t)length >= PATH_MAX || !mkdtemp(dump->folder)) *dump->folder = 0;
}

static Jitdump *find_dump(void) {
  if (!runtime.jit.jitdump) {
    runtime.jit.jitdump = memory_allocate(MEMORY_CODE, sizeof(Jitdump));
    if (runtime.jit.jitdump) make_folder(runtime.jit.jitdump);
  }
  return runtime.jit.jitdump;
}

// The lines and the tables are about the code record that follows them.
void jitdump_add(const CodeOutline *outline) {
  int host_errno = errno;
  runtime_lock(LOCK_NATIVE_TOOLS);
  Jitdump *dump = find_dump();
  if (dump && (tool_file_is_open(&dump->file) || open_file(dump))) {
    Records records = {0};
    add_lines(&records, outline);
    add_unwinding(&records, outline);
    add_code(&records, outline, dump->code_count++);
    if (!records.has_failed) write_whole(&dump->file, records.buffer.bytes, records.start);
    byte_buffer_free(&records.buffer);
  }
  runtime_unlock(LOCK_NATIVE_TOOLS);
  errno = host_errno;
}

// The child has only one thread, so it needs no lock.
void jitdump_continue_in_child(void) {
  if (!runtime.jit.jitdump) return;
  int host_errno = errno;
  close_file(runtime.jit.jitdump);
  open_file(runtime.jit.jitdump);
  errno = host_errno;
}

void jitdump_close(void) {
  if (runtime.jit.jitdump) close_file(runtime.jit.jitdump);
}
