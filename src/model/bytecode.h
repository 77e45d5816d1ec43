// The compiled form of one function: its instructions, their feedback, its constants and its debug
// information, all in one block of memory.
//
// Bytecode belongs to the process, and every isolate that loads the same text runs the same copy.
// So it never points into an isolate, and nothing in it changes but the feedback. The one exception
// is that a string constant may be replaced by an equal atom (constants.h).
#pragma once

#include "model/era.h"
#include "model/frame.h"
#include "model/instruction.h"

// Locals are listed in order of declaration; the n-th that is active at a pc is in register n.
typedef struct LocalVariable {
  const char *name;
  uint32_t start_pc;  // the first instruction where it is active
  uint32_t end_pc;    // the first where it is not
} LocalVariable;

// A frame link has room for this many instructions.
enum { BYTECODE_LENGTH_LIMIT = LINK_SITE_LIMIT };

// See vm/forgetting.h. It is guarded by LOCK_SCRIPTS.
typedef struct FeedbackAge {
  Era first_era : 56;      // nothing in the feedback, or compiled from it, was there before
  unsigned doublings : 8;  // of the wait before it is next forgotten
} FeedbackAge;

typedef struct Bytecode {
  const Instruction *code;
  Feedback *feedback;  // one for each instruction
  // A second record for each instruction, for the Lua functions that it has called as metamethods.
  // It is that of a call, but that `types` has the tags of the keys that __index or __newindex got.
  // Most functions call none, so this is NULL until one does. Read it with LOAD_ACQUIRE.
  Feedback *metamethod_feedback;
  struct ListedPlan **plans;  // for each instruction, or NULL until one meets C data; see plans.h
  const Value *constants;
  struct FunctionInfo **children;
  const int32_t *lines;  // one for each instruction; NULL if stripped
  const LocalVariable *locals;
  FeedbackAge feedback_age;
  uint32_t length;
  uint32_t constant_count;
  uint32_t child_count;
  uint32_t local_count;
  uint32_t spent_sites;  // see vm/spent_feedback.h; guarded by LOCK_SCRIPTS
  uint8_t frame_size;    // in registers
  uint8_t parameter_count;
  bool is_vararg;
  bool borrows_code;  // `code` and `lines` lie in an archive, which outlasts it
} Bytecode;

// memcpy(), or memory_drain() if the draft's arrays are not wanted afterwards.
typedef void *BytecodeCopier(void *to, const void *from, size_t size_bytes);

// Copies `draft` and the arrays that it does not borrow into one block, with zeroed feedback. NULL
// out of memory.
Bytecode *bytecode_create(const Bytecode *draft, BytecodeCopier *copy);

size_t bytecode_size_bytes(const Bytecode *bytecode);

// Gives it `metamethod_feedback` if it has none, and returns that. NULL out of memory.
Feedback *bytecode_add_metamethod_feedback(const Bytecode *bytecode);

// Lists the ids on which the feedback of that instruction has counts, and returns how many.
size_t bytecode_named_shapes(const Bytecode *bytecode, uint32_t pc,
                             uint16_t ids[static FEEDBACK_NAMED_SHAPE_LIMIT]);

// The most ids that all its sites together can list.
size_t bytecode_named_shape_limit(const Bytecode *bytecode);

// Empties every site while other threads may be using them. The counts pass to the caller, and
// their ids are listed in `ids`, which has room for that limit. Returns how many there are.
size_t bytecode_take_feedback(Bytecode *bytecode, uint16_t *ids);

// Empties the sites from `first` to before `end`, which no other thread may be using, and gives up
// their counts.
void bytecode_clear_feedback(Bytecode *bytecode, uint32_t first, uint32_t end);

void bytecode_destroy(Bytecode *bytecode);
