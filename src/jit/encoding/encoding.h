// A Job or an Output as bytes, for archives and the compile server. Equal jobs give equal bytes.
// Records go as they lie in memory, so only the same build (see base/build_identity.h) may read
// them. Everything comes from the arena, and what is decoded does not point into its input.
#pragma once

#include "jit/job.h"
#include "jit/output.h"

// A *part* is a run of an encoded job that other jobs are likely to repeat. A compile server's
// client sends each part once, and refers to it afterwards. The role says what the part is.
typedef enum {
  PART_BYTES,   // a function's bytecode
  PART_STRING,  // each string is one, in order
  PART_SHAPE,   // 32-bit indexes of strings
} PartRole;

typedef struct EncodedPart {
  uint32_t offset;
  uint32_t size_bytes;
  PartRole role;
} EncodedPart;

// It starts as zeros.
typedef struct Encoding {
  VECTOR(uint8_t) bytes;
  VECTOR(EncodedPart) recurring;  // what other jobs may repeat; in order
} Encoding;

// Both append to `encoding`. An output is encoded before it is linked, as linking patches it.
void job_encode(Arena *arena, const Job *job, Encoding *encoding);
void output_encode(Arena *arena, const Output *output, Encoding *encoding);

// Each takes any bytes, and returns NULL or what is wrong with them. A job that passes is one that
// the compiler can trust. An output that passes can be linked; nothing checks its machine code.
const char *job_decode(Arena *arena, const void *bytes, size_t size_bytes, Job *job);
const char *output_decode(Arena *arena, const void *bytes, size_t size_bytes, const Job *job,
                          Output *output);

// Leaves the bytecode unverified, for job_fit() to compare with bytecode that is sound.
const char *job_decode_to_fit(Arena *arena, const void *bytes, size_t size_bytes, Job *job);

// Reads only the `loop_pc`, from bytes that have passed job_decode().
int32_t job_peek_loop_pc(const void *bytes);

// The checks that decoding ends with.
const char *job_verify_indexes(const Job *job);
const char *job_verify_bytecode(Arena *arena, const Job *job);
const char *output_verify(const Output *output, const Job *job);
