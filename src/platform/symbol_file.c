// The numbers are those of "DWARF Debugging Information Format", version 4, chapter 7.
#include "platform/symbol_file.h"

#include <elf.h>
#include <string.h>

// ---- Bytes ----

typedef struct FileWriter {
  char *memory;  // NULL while it only measures
  size_t size_bytes;
} FileWriter;

static void overwrite(const FileWriter *w, size_t at, const void *bytes, size_t size_bytes) {
  if (w->memory) memcpy(w->memory + at, bytes, size_bytes);
}

static void put(FileWriter *w, const void *bytes, size_t size_bytes) {
  overwrite(w, w->size_bytes, bytes, size_bytes);
  w->size_bytes += size_bytes;
}

#define PUT(w, Type, ...) put(w, (Type[]){__VA_ARGS__}, sizeof((Type[]){__VA_ARGS__}))

static void put_text(FileWriter *w, const char *text) { put(w, text, strlen(text) + 1); }

// In LEB128. A number that is not negative reads the same whether it is taken as signed or not.
static void put_number(FileWriter *w, int64_t number) {
  for (; number < -0x40 || number >= 0x40; number >>= 7) PUT(w, uint8_t, (uint8_t)(number | 0x80));
  PUT(w, uint8_t, number & 0x7f);
}

// A length counts the bytes that follow it, so it is written once they have been.
static size_t begin_length(FileWriter *w) {
  PUT(w, uint32_t, 0);
  return w->size_bytes;
}

static void end_length(const FileWriter *w, size_t start) {
  uint32_t length = (uint32_t)(w->size_bytes - start);
  overwrite(w, start - sizeof length, &length, sizeof length);
}

// ---- Functions ----

enum { DWARF_VERSION = 4, HAS_CHILDREN = 1, END_OF_CHILDREN = 0 };
enum { TAG_UNIT = 0x11, TAG_INLINED = 0x1d, TAG_FUNCTION = 0x2e };
enum { FORM_ADDRESS = 0x01, FORM_32_BITS = 0x06, FORM_TEXT = 0x08, FORM_NUMBER = 0x0f };
enum { FORM_SECTION_OFFSET = 0x17 };
enum { AT_NAME = 0x03, AT_LINES = 0x10, AT_START = 0x11, AT_LENGTH = 0x12 };
enum { AT_CALL_FILE = 0x58, AT_CALL_LINE = 0x59 };
enum { ENTRY_OF_UNIT = 1, ENTRY_OF_FUNCTION, ENTRY_OF_INLINED };

static void put_abbreviations(FileWriter *w, const CodeOutline *outline) {
  (void)outline;
#define COMMON HAS_CHILDREN, AT_NAME, FORM_TEXT, AT_START, FORM_ADDRESS, AT_LENGTH, FORM_32_BITS
  PUT(w, uint8_t, ENTRY_OF_UNIT, TAG_UNIT, COMMON, AT_LINES, FORM_SECTION_OFFSET, 0, 0);
  PUT(w, uint8_t, ENTRY_OF_FUNCTION, TAG_FUNCTION, COMMON, 0, 0);
  PUT(w, uint8_t, ENTRY_OF_INLINED, TAG_INLINED, COMMON, AT_CALL_FILE, FORM_NUMBER, AT_CALL_LINE,
      FORM_NUMBER, 0, 0, 0);
#undef COMMON
}

static void begin_entry(FileWriter *w, uint8_t abbreviation, const char *name, const char *start,
                        uint32_t length) {
  PUT(w, uint8_t, abbreviation);
  put_text(w, name);
  PUT(w, uint64_t, (uintptr_t)start);
  PUT(w, uint32_t, length);
}

static uint32_t start_of_run(const CodeOutline *outline, uint32_t run) {
  return run < outline->run_count ? outline->runs[run].offset : outline->size_bytes;
}

// The scope that `outer` has inlined directly on the way to `inner`; or 0 if there is none.
static uint32_t callee_toward(const CodeOutline *outline, uint32_t outer, uint32_t inner) {
  while (inner > outer && outline->scopes[inner].caller != outer) {
    inner = outline->scopes[inner].caller;
  }
  return inner > outer ? inner : 0;
}

// Writes the children of a scope that has the runs from `first` to before `end`. A callee whose
// code is scattered gets an entry for each stretch. This recurses as deep as inlining goes.
static void put_callees(FileWriter *w, const CodeOutline *outline, uint32_t scope, uint32_t first,
                        uint32_t end) {
  for (uint32_t next; first < end; first = next) {
    uint32_t callee = callee_toward(outline, scope, outline->runs[first].scope);
    next = first + 1;
    while (next < end && callee_toward(outline, scope, outline->runs[next].scope) == callee) next++;
    if (!callee) continue;
    uint32_t start = start_of_run(outline, first);
    begin_entry(w, ENTRY_OF_INLINED, outline->scopes[callee].name, outline->code + start,
                start_of_run(outline, next) - start);
    put_number(w, scope + 1);  // the file
    put_number(w, outline->scopes[callee].call_line);
    put_callees(w, outline, callee, first, next);
  }
  PUT(w, uint8_t, END_OF_CHILDREN);
}

static void put_unit(FileWriter *w, const CodeOutline *outline) {
  size_t start = begin_length(w);
  PUT(w, uint16_t, DWARF_VERSION);
  PUT(w, uint32_t, 0);  // where its abbreviations are
  PUT(w, uint8_t, sizeof(uint64_t));
  begin_entry(w, ENTRY_OF_UNIT, outline->scopes[0].file, outline->code, outline->size_bytes);
  PUT(w, uint32_t, 0);  // where its lines are
  begin_entry(w, ENTRY_OF_FUNCTION, outline->scopes[0].name, outline->code, outline->size_bytes);
  put_callees(w, outline, 0, 0, outline->run_count);
  PUT(w, uint8_t, END_OF_CHILDREN);
  end_length(w, start);
}

// ---- Lines ----

enum { LINE_EXTENDED, LINE_ADD_ROW, LINE_ADVANCE_PC, LINE_ADVANCE_LINE, LINE_SET_FILE, LINE_OPS };
enum { LINE_END_SEQUENCE = 1, LINE_SET_ADDRESS = 2 };

// Each scope has a file of its own, numbered from 1.
static void put_line_header(FileWriter *w, const CodeOutline *outline) {
  PUT(w, uint16_t, DWARF_VERSION);
  size_t start = begin_length(w);
  // Addresses count bytes, each row starts a statement, and no special opcode is used.
  PUT(w, uint8_t, 1, 1, true, 0, 1, LINE_OPS);
  PUT(w, uint8_t, 0, 1, 1, 1);  // the operands that each opcode has
  put_text(w, "");              // there are no folders
  for (uint32_t i = 0; i < outline->scope_count; i++) {
    put_text(w, outline->scopes[i].file);
    PUT(w, uint8_t, 0, 0, 0);  // its folder, time and size
  }
  put_text(w, "");
  end_length(w, start);
}

static void put_line_step(FileWriter *w, uint8_t opcode, int64_t operand) {
  PUT(w, uint8_t, opcode);
  put_number(w, operand);
}

static void put_lines(FileWriter *w, const CodeOutline *outline) {
  size_t start = begin_length(w);
  put_line_header(w, outline);
  PUT(w, uint8_t, LINE_EXTENDED, 1 + sizeof(uint64_t), LINE_SET_ADDRESS);
  PUT(w, uint64_t, (uintptr_t)outline->code);
  int64_t line = 1;
  for (uint32_t i = 0; i < outline->run_count; i++) {
    OutlineRun run = outline->runs[i];
    put_line_step(w, LINE_SET_FILE, run.scope + 1);
    put_line_step(w, LINE_ADVANCE_LINE, run.line - line);
    PUT(w, uint8_t, LINE_ADD_ROW);
    put_line_step(w, LINE_ADVANCE_PC, start_of_run(outline, i + 1) - run.offset);
    line = run.line;
  }
  PUT(w, uint8_t, LINE_EXTENDED, 1, LINE_END_SEQUENCE);
  end_length(w, start);
}

// ---- The object ----

typedef void SectionWriter(FileWriter *w, const CodeOutline *outline);
static SectionWriter put_frames, put_symbols, put_names;

// Section 0 is unused, and so is the first symbol.
enum { SECTION_OF_CODE = 1, SECTION_OF_NAMES };
static const struct {
  const char *name;
  uint32_t type;
  SectionWriter *write;
} sections[] = {
    {"", SHT_NULL},
    [SECTION_OF_CODE] = {".text", SHT_NOBITS},
    [SECTION_OF_NAMES] = {".strtab", SHT_STRTAB, put_names},
    {".symtab", SHT_SYMTAB, put_symbols},
    {".eh_frame", SHT_PROGBITS, put_frames},
    {".debug_abbrev", SHT_PROGBITS, put_abbreviations},
    {".debug_info", SHT_PROGBITS, put_unit},
    {".debug_line", SHT_PROGBITS, put_lines},
};
enum { SECTION_COUNT = sizeof sections / sizeof *sections };

// The names of the sections come first, and the symbol's is last.
static void put_names(FileWriter *w, const CodeOutline *outline) {
  for (size_t i = 0; i < SECTION_COUNT; i++) put_text(w, sections[i].name);
  put_text(w, outline->name);
}

static uint32_t offset_of_name(size_t index) {
  size_t offset = 0;
  for (size_t i = 0; i < index; i++) offset += strlen(sections[i].name) + 1;
  return (uint32_t)offset;
}

static void put_symbols(FileWriter *w, const CodeOutline *outline) {
  const Elf64_Sym symbols[] = {{0},
                               {.st_name = offset_of_name(SECTION_COUNT),
                                .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                .st_shndx = SECTION_OF_CODE,
                                .st_value = (uintptr_t)outline->code,
                                .st_size = outline->size_bytes}};
  put(w, symbols, sizeof symbols);
}

// This section is said to be at the address of the code.
static void put_frames(FileWriter *w, const CodeOutline *outline) {
  UnwindTables tables;
  unwind_tables_fill(&tables, 0, outline->size_bytes, outline->rule);
  put(w, &tables, offsetof(UnwindTables, index));
}

static Elf64_Shdr put_section(FileWriter *w, const CodeOutline *outline, size_t index) {
  while (w->size_bytes % sizeof(uint64_t)) PUT(w, uint8_t, 0);
  Elf64_Shdr header = {.sh_name = offset_of_name(index),
                       .sh_type = sections[index].type,
                       .sh_offset = w->size_bytes,
                       .sh_addralign = 1};
  if (sections[index].write) sections[index].write(w, outline);
  header.sh_size = w->size_bytes - header.sh_offset;
  if (index == SECTION_OF_CODE || sections[index].write == put_frames) {
    header.sh_addr = (uintptr_t)outline->code;
  }
  if (index == SECTION_OF_CODE) {
    header.sh_flags = SHF_ALLOC | SHF_EXECINSTR;
    header.sh_size = outline->size_bytes;
  } else if (header.sh_type == SHT_SYMTAB) {
    header.sh_link = SECTION_OF_NAMES;
    header.sh_info = 1;  // the first symbol that is not local
    header.sh_entsize = sizeof(Elf64_Sym);
  }
  return header;
}

size_t symbol_file_write(void *memory, const CodeOutline *outline) {
  struct {
    Elf64_Ehdr file;
    Elf64_Shdr sections[SECTION_COUNT];
  } headers = {
      {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
       .e_type = ET_EXEC,
       .e_machine = outline->rule->elf_machine,
       .e_version = EV_CURRENT,
       .e_shoff = sizeof(Elf64_Ehdr),
       .e_ehsize = sizeof(Elf64_Ehdr),
       .e_shentsize = sizeof(Elf64_Shdr),
       .e_shnum = SECTION_COUNT,
       .e_shstrndx = SECTION_OF_NAMES}};
  FileWriter w = {memory, sizeof headers};
  for (size_t i = 1; i < SECTION_COUNT; i++) headers.sections[i] = put_section(&w, outline, i);
  overwrite(&w, 0, &headers, sizeof headers);
  return w.size_bytes;
}
