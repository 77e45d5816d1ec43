// The instructions of PUC Lua as binary chunks hold them, and how ours turn into them and back.
// The generator keeps within their ranges, so that every function can be dumped.
#pragma once

#include "base/arena.h"
#include "model/bytecode.h"

typedef uint32_t StandardWord;

// Signed operands are stored with a bias added.
enum {
  STANDARD_OPERAND_LIMIT = UINT8_MAX,
  STANDARD_OPERAND_BIAS = STANDARD_OPERAND_LIMIT / 2,
  STANDARD_WIDE_LIMIT = (1 << 17) - 1,
  STANDARD_WIDE_BIAS = STANDARD_WIDE_LIMIT / 2,
  STANDARD_JUMP_LIMIT = (1 << 25) - 1,
  STANDARD_JUMP_BIAS = STANDARD_JUMP_LIMIT / 2,
};

static inline bool standard_fits_immediate(int64_t n) {
  return (uint64_t)n + STANDARD_OPERAND_BIAS <= STANDARD_OPERAND_LIMIT;
}

static inline bool standard_fits_wide_immediate(int64_t n) {
  return (uint64_t)n + STANDARD_WIDE_BIAS <= STANDARD_WIDE_LIMIT;
}

// For each pc up to and including `length`, the index of its first standard word.
uint32_t *standard_positions(Arena *arena, const Instruction *code, uint32_t length);

// Whether every jump is short enough for a binary chunk.
bool standard_jumps_fit(Arena *arena, const Instruction *code, uint32_t length);

// Fills `words`, which has room for positions[bytecode->length].
void standard_encode(const Bytecode *bytecode, const uint32_t *positions, StandardWord *words);

enum { STANDARD_NO_PC = INT32_MAX };

typedef struct DecodedCode {
  Instruction *code;
  uint32_t length;
  // For each word, and for the end, the instruction that starts there; STANDARD_NO_PC for a word
  // that only completes the one before it.
  uint32_t *pcs;
  const char *fault;  // NULL unless the words are not instructions
} DecodedCode;

// Checks only what decoding needs; the rest is the verifier's. `function` supplies the parameters,
// which some words repeat. `makes_table` says whether it has a real vararg table.
DecodedCode standard_decode(Arena *arena, const StandardWord *words, uint32_t count,
                            const Bytecode *function, bool makes_table);
