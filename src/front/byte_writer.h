// Writes the pieces that binary chunks and code-cache data are made of; see chunk_format.h.
#pragma once

#include "front/load_job.h"

typedef struct ByteWriter {
  LoadJob *job;
  char *bytes;
  size_t size_bytes;
  size_t capacity_bytes;
} ByteWriter;

// Returns what `write` wrote in a block of MEMORY_SCRATCH, which the caller frees. NULL out of
// memory.
char *writer_run(void (*write)(ByteWriter *writer, void *context), void *context,
                 size_t *size_bytes);

void write_bytes(ByteWriter *writer, const void *bytes, size_t size_bytes);
void write_byte(ByteWriter *writer, int byte);
void write_number(ByteWriter *writer, size_t number);
void write_string(ByteWriter *writer, const String *string);  // or NULL
void write_constant(ByteWriter *writer, Value value);
void write_constants(ByteWriter *writer, const Bytecode *bytecode);
