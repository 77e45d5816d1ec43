// Writes the pieces that binary chunks and code-cache data are made of; see chunk_format.h.
#pragma once

#include "base/word_map.h"
#include "front/load_job.h"

typedef struct ByteWriter {
  LoadJob *job;
  ByteBuffer output;
  bool is_chunk;  // so its pieces have the dialect's forms
  // Where strings are shared: the address of each that has been written, and their numbers by hash.
  VECTOR(const char *) strings;
  WordMap string_numbers;
} ByteWriter;

// Returns what `write` wrote, which the caller frees. Empty out of memory.
ByteBuffer writer_run(void (*write)(ByteWriter *writer, void *context), void *context);

void write_bytes(ByteWriter *writer, const void *bytes, size_t size_bytes);
void write_byte(ByteWriter *writer, int byte);
void write_number(ByteWriter *writer, uint64_t number);
void write_string(ByteWriter *writer, const String *string);  // or NULL
void write_name(ByteWriter *writer, const char *name);        // the same, for a variable
void write_constant(ByteWriter *writer, Value value);
void write_constants(ByteWriter *writer, const Bytecode *bytecode);
