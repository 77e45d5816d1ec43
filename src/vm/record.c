// The slow side of recording feedback: adding a callee or a shape that the site has not met. Two
// threads may add at once, so each free place is claimed by compare-and-exchange, and the loser
// goes on to the next.
#include "vm/record.h"

#include "heap/table.h"
#include "jit/job.h"
#include "model/function_registry.h"
#include "vm/foreign/planning.h"
#include "vm/frames.h"

static bool callee_id_covers(CalleeId callee_id, const Value *callee) {
  if (callee->tag == TAG_CLOSURE) return callee_id == callee->as.closure->function_id;
  uint32_t builtin = callee_id - CALLEE_FIRST_BUILTIN;
  if (builtin >= BUILTIN_COUNT) return callee_id == callee->tag || callee_id == c_callee_id(callee);
  return runtime.libraries.builtins[builtin] == callee->as.c_function;
}

// Whether the site's list has the callee, or has room for it.
static bool list_callee(Feedback *site, const Value *callee) {
  for (int i = 0; i < FEEDBACK_CALLEE_COUNT; i++) {
    if (LOAD_RELAXED(site->callees[i]) == 0) {
      if (callee->tag == TAG_CLOSURE) function_registry_add(callee->as.closure->info);
      CalleeId callee_id =
          callee->tag == TAG_C_CLOSURE ? c_callee_id(callee) : callee_id_of(*callee);
      COMPARE_EXCHANGE(site->callees[i], 0, callee_id);
    }
    if (callee_id_covers(LOAD_RELAXED(site->callees[i]), callee)) return true;
  }
  return false;
}

// The flag comes after the record; see bytecode_take_feedback().
void record_other_callee(Feedback *site, const Value *callee) {
  record_flags(site, list_callee(site, callee) ? SEEN_CALL : SEEN_CALL | SEEN_MANY_CALLEES);
}

static void record_method_slot(Feedback *record, const Table *metatable, Instruction instruction) {
  uint16_t flags = LOAD_RELAXED(record->flags);
  if (flags & SEEN_OTHER_METHOD_SLOT) return;
  bool is_call = opcode_feedback(instruction.opcode) == FEEDBACK_CALL;
  const String *name =
      runtime.strings.events[is_call ? EVENT_CALL : instruction_event(instruction)];
  int known = seen_method_slot(flags);
  if (LIKELY(known >= 0 && metatable &&
             shape_has_string_at(metatable->shape, name, (uint32_t)known)))
    return;
  int32_t slot = metatable ? shape_find_string_by_address(metatable->shape, name) : SLOT_ABSENT;
  bool is_first = known < 0 && slot >= 0 && slot < SEEN_METHOD_SLOT_LIMIT;
  record_flags(
      record, is_first ? (uint16_t)((slot + 1) << SEEN_METHOD_SLOT_SHIFT) : SEEN_OTHER_METHOD_SLOT);
}

bool record_may_be_compiled(const Bytecode *bytecode) {
  return APOLUNE_HAS_JIT && runtime.options.jit != JIT_OFF && bytecode->length <= JOB_LENGTH_LIMIT;
}

Feedback *record_metamethod(const Bytecode *bytecode, uint32_t pc, const Table *metatable,
                            Value method) {
  if (method.tag != TAG_CLOSURE) return NULL;
  Feedback *sites = LOAD_ACQUIRE(bytecode->metamethod_feedback);
  if (UNLIKELY(!sites)) {
    if (!record_may_be_compiled(bytecode) || !(sites = bytecode_add_metamethod_feedback(bytecode)))
      return NULL;
  }
  record_closure_callee(&sites[pc], &method);
  record_method_slot(&sites[pc], metatable, bytecode->code[pc]);
  return &sites[pc];
}

void record_callable(const Bytecode *bytecode, uint32_t pc, const Value *callee, const Value *top) {
  assert(!value_is_blank(*callee));
  if (value_is_foreign(*callee) && record_may_be_compiled(bytecode) &&
      plan_call_of_data(bytecode, pc, callee, top)) {
    return;
  }
  const Table *metatable = callee->tag == TAG_TABLE ? callee->as.table->metatable : NULL;
  bool is_listed = record_metamethod(bytecode, pc, metatable, metatable_get(metatable, EVENT_CALL));
  record_flags(&bytecode->feedback[pc], is_listed ? SEEN_CALLABLE : SEEN_GENERIC);
}

void record_indirect_call(const lua_State *L) {
  Frame caller = frame_innermost(L);
  // Machine code that makes an ordinary call has nothing to learn, and makes a great many.
  Link link = frame_link(caller.base);
  if (link_kind(link) != LINK_CALL || link & LINK_MACHINE) return;
  frame_step_out(L, &caller);
  record_flags(&frame_bytecode(caller.base)->feedback[caller.pc], SEEN_INDIRECT);
}

// The counts are taken before the ids are stored, so that whoever reads one finds it counted.
void record_new_shape(Feedback *site, const Shape *shape, uint32_t action) {
  if (LOAD_RELAXED(site->field.first) == 0) {
    shape_id_retain(shape->id);
    shape_id_retain(action);
    if (COMPARE_EXCHANGE(site->field.first, 0, shape->id | action << 16)) return;
    shape_id_release(action);
    shape_id_release(shape->id);
  }
  if ((uint16_t)LOAD_RELAXED(site->field.first) == shape->id) return;
  for (size_t i = 0; i < COUNT_OF(site->field.other_shapes); i++) {
    uint16_t *other = &site->field.other_shapes[i];
    if (LOAD_RELAXED(*other) == 0) {
      shape_id_retain(shape->id);
      if (COMPARE_EXCHANGE(*other, 0, shape->id)) return;
      shape_id_release(shape->id);
    }
    if (LOAD_RELAXED(*other) == shape->id) return;
  }
  record_flags(site, SEEN_MANY_SHAPES);
}

void record_new_keyed_shape(Feedback *site, const Shape *shape) {
  if (!shape_is_dictionary(shape) && LOAD_RELAXED(site->key.shape) == 0) {
    shape_id_retain(shape->id);
    if (!COMPARE_EXCHANGE(site->key.shape, 0, shape->id)) shape_id_release(shape->id);
  }
  if (LOAD_RELAXED(site->key.shape) != shape->id) STORE_RELAXED(site->key.has_other_shapes, true);
}
