// A data file is one long constructor or block, whose tree would take a dozen times the memory of
// its text. It cannot be generated while it is parsed, because the code that comes before it is not
// known until its statement ends. So past a certain length each entry or simple statement is
// *packed* into a few bytes for each node as soon as it is parsed, and its nodes are used again.
// The generator unpacks one at a time. Nothing is lost, so the bytecode is the same either way.
#pragma once

#include "front/load_job.h"
#include "front/syntax.h"

// How much of the text of a constructor or a block is parsed before packing starts.
enum { UNPACKED_TEXT_BYTES = 16 << 10 };

// Either entries or statements, which are all written and then all read, in the same order.
typedef struct PackedTrees {
  LoadJob *job;
  uint8_t *bytes;
  size_t size_bytes;
  size_t capacity_bytes;
  size_t read_bytes;
  Position written;  // each position is stored as its distance from the one before
  Position read;
  int field_count;  // of entries with a key
  int item_count;   // of the others
} PackedTrees;

PackedTrees *packed_create(LoadJob *job);

void packed_add_entry(PackedTrees *packed, const Expression *entry);

static inline bool statement_can_be_packed(const Statement *statement) {
  return statement->kind == STATEMENT_ASSIGN || statement->kind == STATEMENT_CALL;
}

void packed_add_statement(PackedTrees *packed, const Statement *statement);

// Each gives the next, in the job's tree arena. At the end it frees the bytes, and gives NULL.
Expression *packed_take_entry(PackedTrees *packed);
Statement *packed_take_statement(PackedTrees *packed);
