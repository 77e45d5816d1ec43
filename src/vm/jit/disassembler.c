// Loads Capstone, and prints a listing with it. Bare machine code says little, so each instruction
// is matched with the output's relocations and exits, which name what it refers to.
#include "vm/jit/disassembler.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "jit/symbol_print.h"
#include "jit/target.h"

// The declarations below are those of this version's binary interface.
#define CAPSTONE_LIBRARY "libcapstone.so.4"

enum { HEX_BYTES_PER_ROW = 32 };

// Capstone's cs_insn.
typedef struct DecodedInstruction {
  unsigned id;
  uint64_t address;
  uint16_t size_bytes;
  uint8_t bytes[16];
  char mnemonic[32];
  char operands[160];
  void *detail;
} DecodedInstruction;

typedef struct Capstone {
  size_t handle;
  int (*open)(int architecture, int mode, size_t *handle);
  bool (*decode)(size_t handle, const uint8_t **bytes, size_t *size_bytes, uint64_t *address,
                 DecodedInstruction *instruction);
  int (*close)(size_t *handle);
} Capstone;

static bool load_capstone(Capstone *capstone) {
  void *library = dlopen(CAPSTONE_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  if (!library) return false;
  *capstone = (Capstone){.open = dlsym(library, "cs_open"),
                         .decode = dlsym(library, "cs_disasm_iter"),
                         .close = dlsym(library, "cs_close")};
  return true;
}

static void print_hex(const Output *output, FILE *out) {
  fputs("  Install " CAPSTONE_LIBRARY " to see instructions here.", out);
  for (int i = 0; i < output->bytes.count; i++) {
    if (i % HEX_BYTES_PER_ROW == 0) fprintf(out, "\n  %5x  ", (unsigned)i);
    fprintf(out, "%02x", output->bytes.items[i]);
  }
  fputc('\n', out);
}

// The first relocation in the bytes from `start` to `end`, or NULL.
static const Relocation *find_relocation(const Output *output, uint64_t start, uint64_t end) {
  for (int i = 0; i < output->relocations.count; i++) {
    const Relocation *relocation = &output->relocations.items[i];
    if (relocation->at >= start && relocation->at < end) return relocation;
  }
  return NULL;
}

// The offset that a jump goes to, or that a literal is loaded from; or 0. It is the only operand,
// or else the last, after a "#".
static uint64_t offset_named(const DecodedInstruction *instruction) {
  const char *mark = strrchr(instruction->operands, '#');
  char *rest;
  uint64_t offset = strtoull(mark ? mark + 1 : instruction->operands, &rest, 0);
  bool refers = strchr("bcj", instruction->mnemonic[0]) || !strcmp(instruction->mnemonic, "ldr");
  return refers && strcmp(instruction->mnemonic, "cmp") != 0 && !*rest ? offset : 0;
}

// The exit whose stub is there, or NULL.
static const Exit *find_exit(const Output *output, uint64_t target) {
  if (target < output->first_stub_offset) return NULL;
  uint64_t index = (target - output->first_stub_offset) / host_target.exit_stub_bytes;
  return index < (uint64_t)output->exits.count ? &output->exits.items[index] : NULL;
}

static void print_instruction(const DecodedInstruction *instruction, const Output *output,
                              const JobBindings *bindings, FILE *out) {
  uint64_t start = instruction->address;
  fprintf(out, "  %5x  %s%s", (unsigned)start, instruction->mnemonic,
          *instruction->operands ? " " : "");
  const Relocation *relocation = find_relocation(output, start, start + instruction->size_bytes);
  uint64_t named = relocation ? 0 : offset_named(instruction);
  const Exit *exit = find_exit(output, named);
  if (!exit && named > output->first_stub_offset)
    relocation = find_relocation(output, named, named + 1);
  fputs(instruction->operands, out);
  if (relocation) {
    fputs("  ; ", out);
    symbol_print(relocation->symbol, bindings, out);
  }
  if (exit) fprintf(out, "  ; exit %s", exit_reason_name(exit->reason));
  fputc('\n', out);
}

// Far code has literals among its instructions, and the listing ends at one that means nothing.
static void print_instructions(const Capstone *capstone, const Output *output,
                               const JobBindings *bindings, FILE *out) {
  const uint8_t *bytes = output->bytes.items;
  size_t left_bytes = output->first_stub_offset - host_target.exit_lead_bytes;
  uint64_t offset = 0;
  DecodedInstruction instruction = {0};
  while (capstone->decode(capstone->handle, &bytes, &left_bytes, &offset, &instruction)) {
    print_instruction(&instruction, output, bindings, out);
  }
  fprintf(out, "  %5x  (%u bytes of exit stubs and constants)\n", (unsigned)offset,
          (unsigned)output->bytes.count - (unsigned)offset);
}

void disassemble(const char *heading, const Output *output, const JobBindings *bindings,
                 FILE *out) {
  Capstone capstone;
  bool is_loaded = load_capstone(&capstone);
  // The lock also keeps two threads out of Capstone, which fills its tables on first use.
  flockfile(out);
  fprintf(out, "%s\n", heading);
  if (is_loaded && capstone.open(host_target.capstone_architecture, host_target.capstone_mode,
                                 &capstone.handle) == 0) {
    print_instructions(&capstone, output, bindings, out);
    capstone.close(&capstone.handle);
  } else {
    print_hex(output, out);
  }
  funlockfile(out);
}
