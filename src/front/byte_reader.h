// A cursor over serialised code: a binary chunk, or code-cache data. It reads the pieces that
// byte_writer.h writes, and puts the strings that it meets into the script that is being made. Bad
// input fails the load job (load_job.h) with "bad binary format".
#pragma once

#include "front/load_job.h"

// A string of the input.
typedef struct ReadText {
  const char *bytes;
  uint32_t length;
  String *string;  // the script's, once that has been asked for
} ReadText;

typedef struct ByteReader {
  LoadJob *job;
  Script *script;
  const uint8_t *cursor;
  const uint8_t *end;
  bool is_chunk;           // so its pieces have the dialect's forms
  VECTOR(ReadText) texts;  // where strings are shared, those that have been read
  ReadText latest_text;    // where they are not
} ByteReader;

static inline ByteReader reader_create(LoadJob *job, const void *bytes, size_t size_bytes) {
  return (ByteReader){.job = job, .cursor = bytes, .end = (const uint8_t *)bytes + size_bytes};
}

NORETURN void reader_refuse(const ByteReader *reader, const char *reason);

// Refuses the input as damaged, unless `fault` is NULL.
void reader_check(const ByteReader *reader, const char *fault);

const void *read_bytes(ByteReader *reader, size_t size_bytes);
uint8_t read_byte(ByteReader *reader);

// At most INT32_MAX.
uint32_t read_number(ByteReader *reader);

// The length of a list whose items take at least `item_bytes` each. It is believed only if those
// bytes are there.
uint32_t read_count(ByteReader *reader, size_t item_bytes);

// Stripped chunks leave names out. For such a gap read_name() returns NULL, and
// read_required_name() refuses the input.
String *read_name(ByteReader *reader);
String *read_required_name(ByteReader *reader);

// `index` is its place among its function's constants.
Value read_constant(ByteReader *reader, uint32_t index);
void read_constants(ByteReader *reader, Bytecode *draft);
