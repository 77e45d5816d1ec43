// Lays the arrays of a function out behind its Bytecode, so that it is made and freed in one piece.
#include "model/bytecode.h"

#include "base/memory.h"
#include "model/plans.h"
#include "model/runtime.h"

// Feedback comes first and starts at a multiple of its size, so no record spans two cache lines.
enum { HEADER_BYTES = ROUND_UP(sizeof(Bytecode), sizeof(Feedback)) };

size_t bytecode_size_bytes(const Bytecode *bytecode) {
  size_t line_bytes = bytecode->lines ? sizeof *bytecode->lines : 0;
  size_t code_bytes = bytecode->borrows_code ? 0 : sizeof(Instruction) + line_bytes;
  return HEADER_BYTES + bytecode->length * (sizeof(Feedback) + code_bytes) +
         bytecode->constant_count * sizeof(Value) + bytecode->child_count * sizeof(void *) +
         bytecode->local_count * sizeof(LocalVariable);
}

static void *append(BytecodeCopier *copy, char **cursor, const void *items, size_t size_bytes) {
  void *start = *cursor;
  if (size_bytes) copy(start, items, size_bytes);
  *cursor += size_bytes;
  return start;
}

Bytecode *bytecode_create(const Bytecode *draft, BytecodeCopier *copy) {
  Bytecode *made = memory_allocate(MEMORY_SCRIPTS, bytecode_size_bytes(draft));
  if (!made) return NULL;
  *made = *draft;
  made->feedback_age = (FeedbackAge){.first_era = LOAD_ACQUIRE(runtime.remnants.era)};
  made->feedback = (Feedback *)((char *)made + HEADER_BYTES);
  made->metamethod_feedback = NULL;
  made->plans = NULL;
  char *cursor = (char *)(made->feedback + made->length);
  made->constants = append(copy, &cursor, draft->constants, draft->constant_count * sizeof(Value));
  if (!draft->borrows_code) {
    made->code = append(copy, &cursor, draft->code, draft->length * sizeof(Instruction));
  }
  made->children = append(copy, &cursor, draft->children, draft->child_count * sizeof(void *));
  made->locals = append(copy, &cursor, draft->locals, draft->local_count * sizeof(LocalVariable));
  if (draft->lines && !draft->borrows_code) {
    made->lines = append(copy, &cursor, draft->lines, draft->length * sizeof(int32_t));
  }
  return made;
}

// Like the rest of the feedback, this is the part of a Bytecode that any thread may change.
Feedback *bytecode_add_metamethod_feedback(const Bytecode *bytecode) {
  Feedback **place = &((Bytecode *)bytecode)->metamethod_feedback;
  size_t size_bytes = bytecode->length * sizeof(Feedback);
  Feedback *made = LOAD_ACQUIRE(*place) ? NULL : memory_allocate(MEMORY_SCRIPTS, size_bytes);
  if (made && !COMPARE_EXCHANGE(*place, NULL, made)) memory_free(MEMORY_SCRIPTS, made, size_bytes);
  return LOAD_ACQUIRE(*place);
}

static bool names_shapes(const Bytecode *bytecode, uint32_t pc) {
  FeedbackKind kind = opcode_feedback(bytecode->code[pc].opcode);
  return kind == FEEDBACK_FIELD || kind == FEEDBACK_KEY;
}

static size_t list_field_shapes(const Feedback *site, uint16_t *ids) {
  FieldCache first = LOAD_ACQUIRE(site->field.first);
  size_t count = 0;
  if (shape_id_is_counted((uint16_t)first)) ids[count++] = (uint16_t)first;
  if (shape_id_is_counted(first >> 16)) ids[count++] = (uint16_t)(first >> 16);
  for (size_t i = 0; i < COUNT_OF(site->field.other_shapes); i++) {
    uint16_t id = LOAD_ACQUIRE(site->field.other_shapes[i]);
    if (shape_id_is_counted(id)) ids[count++] = id;
  }
  return count;
}

// `site` is the feedback of instruction `pc`, or a copy of it.
static ALWAYS_INLINE size_t list_shapes(const Bytecode *bytecode, uint32_t pc, const Feedback *site,
                                        uint16_t *ids) {
  FeedbackKind kind = opcode_feedback(bytecode->code[pc].opcode);
  if (kind == FEEDBACK_FIELD) return list_field_shapes(site, ids);
  uint32_t id = kind == FEEDBACK_KEY ? LOAD_ACQUIRE(site->key.shape) : 0;
  if (!shape_id_is_counted(id)) return 0;
  ids[0] = (uint16_t)id;
  return 1;
}

size_t bytecode_named_shapes(const Bytecode *bytecode, uint32_t pc,
                             uint16_t ids[static FEEDBACK_NAMED_SHAPE_LIMIT]) {
  return list_shapes(bytecode, pc, &bytecode->feedback[pc], ids);
}

size_t bytecode_named_shape_limit(const Bytecode *bytecode) {
  size_t site_count = 0;
  for (uint32_t pc = 0; pc < bytecode->length; pc++) site_count += names_shapes(bytecode, pc);
  return site_count * FEEDBACK_NAMED_SHAPE_LIMIT;
}

// An interpreter that finds a record may set no flag, and a site with no flag seems never to have
// run. So the flags go first, and whoever adds a record sets the flag afterwards. The callees cover
// every arm of the union.
static Feedback take_site(Feedback *site) {
  Feedback taken = {0};
  STORE_RELAXED(site->flags, 0);
  STORE_RELAXED(site->types, 0);
  for (size_t i = 0; i < COUNT_OF(site->callees); i++) {
    if (LOAD_RELAXED(site->callees[i])) taken.callees[i] = EXCHANGE_ACQ_REL(site->callees[i], 0);
  }
  return taken;
}

size_t bytecode_take_feedback(Bytecode *bytecode, uint16_t *ids) {
  Feedback *metamethod_sites = LOAD_ACQUIRE(bytecode->metamethod_feedback);
  size_t count = 0;
  for (uint32_t pc = 0; pc < bytecode->length; pc++) {
    if (metamethod_sites) take_site(&metamethod_sites[pc]);
    Feedback taken = take_site(&bytecode->feedback[pc]);
    count += list_shapes(bytecode, pc, &taken, ids + count);
  }
  return count;
}

static void release_shapes(const Bytecode *bytecode, uint32_t first, uint32_t end) {
  for (uint32_t pc = first; pc < end; pc++) {
    uint16_t ids[FEEDBACK_NAMED_SHAPE_LIMIT];
    for (size_t i = bytecode_named_shapes(bytecode, pc, ids); i-- > 0;) shape_id_release(ids[i]);
  }
}

void bytecode_clear_feedback(Bytecode *bytecode, uint32_t first, uint32_t end) {
  release_shapes(bytecode, first, end);
  memset(&bytecode->feedback[first], 0, (end - first) * sizeof(Feedback));
}

void bytecode_destroy(Bytecode *bytecode) {
  release_shapes(bytecode, 0, bytecode->length);
  plans_free(bytecode);
  if (bytecode->metamethod_feedback) {
    memory_free(MEMORY_SCRIPTS, bytecode->metamethod_feedback, bytecode->length * sizeof(Feedback));
  }
  memory_free(MEMORY_SCRIPTS, bytecode, bytecode_size_bytes(bytecode));
}
