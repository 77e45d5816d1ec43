// The tables that tell an unwinder how to step out of one range of generated code, as in "Exception
// Frames", in the Linux Standard Base. The process's own unwinders, debuggers and perf all get the
// same ones, each in a wrapping of its own.
#pragma once

#include "platform/hints.h"

// How to find the caller from any instruction of compiled code, in DWARF's terms.
typedef struct UnwindRule {
  uint16_t elf_machine;
  uint8_t return_address_column;
  uint8_t instructions[29];  // for a code factor of 1 and a data factor of -8; zeros do nothing
} UnwindRule;

// The common information entry (CIE), which holds the rule.
typedef struct CommonEntry {
  uint32_t length, id;
  uint8_t version;
  char augmentation[3];
  uint8_t code_factor, data_factor, return_address_column, augmentation_bytes, address_encoding;
  uint8_t instructions[sizeof((UnwindRule){0}.instructions)];
} CommonEntry;

// The frame description entry (FDE), which applies the rule to the whole range.
typedef struct FrameEntry {
  uint32_t length, distance_from_common;
  int32_t code;
  uint32_t code_bytes;
  uint8_t augmentation_bytes;
} FrameEntry;

// The section .eh_frame_hdr, with a search table of one row.
typedef struct FrameIndex {
  uint8_t version, frames_encoding, count_encoding, row_encoding;
  int32_t frames;
  uint32_t row_count;
  int32_t row_code, row_entry;
} FrameIndex;

// All that comes before the index is the section .eh_frame.
typedef struct UnwindTables {
  CommonEntry common;
  FrameEntry entry;
  uint32_t end_of_entries;
  FrameIndex index;
} UnwindTables;

// The tables hold no address. They are right wherever the code starts `code_distance` bytes after
// them.
void unwind_tables_fill(UnwindTables *tables, int32_t code_distance, size_t code_bytes,
                        const UnwindRule *rule);
