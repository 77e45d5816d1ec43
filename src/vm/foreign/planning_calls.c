// Plans for calls. Each function here follows the one of calls.c, initialisers.c or
// lib/ffi/ffi_library.c that does the same work.
#include "vm/foreign/compatibility.h"
#include "vm/foreign/drafts.h"
#include "vm/foreign/planning.h"
#include "vm/foreign/state.h"
#include "vm/frames.h"
#include "vm/record.h"

// ---- Making values ----

// NULL if the type has none.
static Table *metatable_of_type(const Userdata *type) {
  Value metatable = value_load(&foreign_unqualified(type)->user_values[TYPE_METATABLE]);
  return metatable.tag == TAG_TABLE ? metatable.as.table : NULL;
}

static void initialise(Draft *draft, int index, Value value, Reached part, uint64_t offset_bytes) {
  PlannedOperand *operand = draft_conversion(draft, index, value, part, CONVERT_IMPLICITLY);
  operand->offset_bytes = (uint16_t)offset_bytes;
}

// A lone struct is copied whole if it is of the same type.
static void initialise_fields(Draft *draft, Reached record, const Value *values, int count) {
  int index = 1;
  for (int position = 0; position < foreign_member_count(record.type) && index < count;
       position++) {
    const ForeignMember *member = foreign_member(record.type, position);
    if (member->is_alternative) continue;
    draft_require(draft, !member->bit_count);
    Reached field = draft_step(draft, record, ROUTE_FIRST_MEMBER + position);
    initialise(draft, index, values[index], field, member->offset_bytes);
    index++;
  }
  draft_require(draft,
                index == count && (count != 2 || draft->plan.operands[1].source != SOURCE_RECORD));
}

// A lone initialiser is repeated, or copied whole if it is an array or a string.
static void initialise_elements(Draft *draft, Reached array, const Value *values, int count) {
  Reached element = draft_step(draft, array, ROUTE_ELEMENT);
  uint64_t length = foreign_type_of(array.type)->length;
  for (int index = 1; index < count; index++) {
    initialise(draft, index, values[index], element,
               (uint64_t)(index - 1) * foreign_type_of(element.type)->size_bytes);
  }
  draft_require(draft, (uint64_t)count - 1 <= length);
  draft_require(draft,
                count != 2 || (length == 1 && draft->plan.operands[1].source != SOURCE_ARRAY));
}

// The first of the values is the type.
static void plan_construction(Draft *draft, Reached type, const Value *values, int count) {
  const ForeignType *layout = foreign_type_of(type.type);
  const Table *metatable = metatable_of_type(type.type);
  draft_require(draft, !(layout->flags & (FOREIGN_IS_INCOMPLETE | FOREIGN_IS_VARIABLE)) &&
                           layout->size_bytes <= PLAN_OBJECT_LIMIT_BYTES &&
                           layout->kind != FOREIGN_KIND_REFERENCE &&
                           !metatable_may_have(metatable, EVENT_GC));
  if (metatable) draft->plan.flags |= PLAN_HAS_METATABLE;
  draft->plan.size_bytes = (uint32_t)layout->size_bytes;
  draft->plan.scalar = layout->scalar;
  draft_result(draft, FOREIGN_VALUE, type);
  if (count == 1 || draft->is_refused) return;
  if (foreign_is_record(type.type)) return initialise_fields(draft, type, values, count);
  if (layout->kind == FOREIGN_KIND_ARRAY) return initialise_elements(draft, type, values, count);
  draft_require(draft, count == 2);
  initialise(draft, 1, values[1], type, 0);
}

// ---- Calling C ----

// An integer and a float go in different registers, so here they need plans of their own.
static void pass_variable_argument(Draft *draft, int index, Value value) {
  PlannedOperand *operand = draft_operand(draft, index, value);
  if (operand->source == SOURCE_NUMBER || operand->source == SOURCE_BOOLEAN ||
      operand->source == SOURCE_BOXED) {
    bool is_float = value.tag == TAG_FLOAT || scalar_is_float(operand->boxed);
    operand->scalar = is_float ? SCALAR_DOUBLE : SCALAR_INT64;
  } else {
    draft_address(draft, index, value);
  }
}

static void plan_c_call(Draft *draft, Reached function, const Value *values, int count) {
  int parameter_count = foreign_member_count(function.type);
  bool takes_varargs = foreign_type_of(function.type)->flags & FOREIGN_TAKES_VARARGS;
  draft->plan.kind = PLAN_CALL;
  if (takes_varargs) draft->plan.flags |= PLAN_TAKES_VARARGS;
  draft_address(draft, 0, values[0]);
  draft_require(draft, takes_varargs ? count > parameter_count : count == parameter_count + 1);
  for (int index = 1; index < count; index++) {
    if (index > parameter_count) {
      pass_variable_argument(draft, index, values[index]);
    } else {
      Reached parameter = draft_step(draft, function, ROUTE_FIRST_MEMBER + index - 1);
      draft_conversion(draft, index, values[index], parameter, CONVERT_IMPLICITLY);
    }
  }
  Reached result = draft_step(draft, function, ROUTE_ELEMENT);
  if (foreign_kind(result.type) == FOREIGN_KIND_VOID) return;
  draft_loaded_result(draft, result);
  draft_require(draft, draft->plan.result_form != FOREIGN_REFERENCE);
}

bool plan_call_of_data(const Bytecode *bytecode, uint32_t pc, const Value *callee,
                       const Value *top) {
  Draft draft = {0};
  draft_operand(&draft, 0, *callee);
  bool is_type = callee->as.userdata->foreign_form == FOREIGN_TYPE;
  Reached type = draft_start(&draft, 0, callee->as.userdata->foreign_type);
  if (!is_type && foreign_kind(type.type) == FOREIGN_KIND_POINTER) {
    type = draft_step(&draft, type, ROUTE_ELEMENT);
  }
  const Table *metatable = metatable_of_type(type.type);
  // The call fills it, and the next will have something to record.
  if (metatable && table_is_blank(metatable)) return true;
  Value method = metatable_get(metatable, is_type ? EVENT_NEW : EVENT_CALL);
  if (method.tag != TAG_NIL) {
    draft.plan.kind = is_type ? PLAN_CUSTOM_NEW : PLAN_CALLABLE;
    draft.plan.route = type.route;
    draft_require(&draft, record_metamethod(bytecode, pc, is_type ? NULL : metatable, method));
  } else if (top - callee > PLAN_OPERAND_LIMIT) {
    return false;
  } else if (is_type) {
    draft.plan.kind = PLAN_CONSTRUCT;
    plan_construction(&draft, type, callee, (int)(top - callee));
  } else if (foreign_kind(type.type) == FOREIGN_KIND_FUNCTION) {
    plan_c_call(&draft, type, callee, (int)(top - callee));
  } else {
    return false;
  }
  return draft_record(&draft, bytecode, pc);
}

// ---- The functions of the library ----

Userdata *foreign_cached_type(Isolate *isolate, String *text) {
  Value texts =
      isolate->foreign_state ? table_get_integer(isolate->foreign_state, STATE_TEXTS) : value_nil();
  Value type = texts.tag == TAG_TABLE ? table_get(texts.as.table, value_string(text)) : value_nil();
  return value_is_foreign_type(type) ? type.as.userdata : NULL;
}

static void plan_instance_test(Draft *draft, Reached wanted, Value value) {
  PlannedOperand *operand = draft_operand(draft, 1, value);
  if (!operand->key) return;
  const Userdata *actual = value.as.userdata->foreign_type;
  bool is_true = foreign_is_instance(wanted.type, actual);
  if (is_true) draft->plan.flags |= PLAN_IS_TRUE;
  bool is_through_pointer = foreign_is_record(wanted.type) && operand->source == SOURCE_POINTER &&
                            foreign_kind(actual) == FOREIGN_KIND_POINTER;
  if (is_through_pointer) actual = foreign_element(actual);
  if (!is_through_pointer) operand->source = SOURCE_NOTHING;
  if (is_true) return draft_compatible(draft, 1, actual, wanted);
  // The keys must show that the two differ.
  draft_require(draft, !foreign_is_nominal(actual) || !foreign_is_nominal(wanted.type) ||
                           (foreign_is_record(actual) && foreign_is_record(wanted.type) &&
                            foreign_type_of(foreign_unqualified(actual))->key !=
                                foreign_type_of(foreign_unqualified(wanted.type))->key));
}

static void plan_with_type(Draft *draft, Userdata *named, const Value *values, int count) {
  ForeignPlan *plan = &draft->plan;
  const ForeignType *layout = foreign_type_of(named);
  Reached type = draft_start(draft, 0, named);
  PlannedOperand *operand = draft_operand(draft, 0, values[0]);
  operand->source = values[0].tag == TAG_STRING ? SOURCE_TYPE_TEXT : SOURCE_NOTHING;
  operand->key = layout->key;
  draft_require(draft, layout->kind != FOREIGN_KIND_REFERENCE);
  if (plan->kind == PLAN_NEW) return plan_construction(draft, type, values, count);
  if (plan->kind == PLAN_SIZEOF) {
    plan->size_bytes = (uint32_t)layout->size_bytes;
    draft_require(draft,
                  count == 1 && !(layout->flags & (FOREIGN_IS_INCOMPLETE | FOREIGN_IS_VARIABLE)));
  } else if (count != 2) {
    draft_require(draft, false);
  } else if (plan->kind == PLAN_CAST) {
    plan->scalar = draft_conversion(draft, 1, values[1], type, CONVERT_BY_CAST)->scalar;
    draft_result(draft, FOREIGN_VALUE, type);
  } else {
    plan_instance_test(draft, type, values[1]);
  }
}

// The pointers come first, and then the numbers. The first must be C data, which a sandbox cannot
// make: it may be sent these functions, and it shares machine code with isolates that may use them.
static void plan_with_bytes(Draft *draft, const Value *values, int count) {
  PlanKind kind = draft->plan.kind;
  const Userdata *target = draft_address(draft, 0, values[0]);
  draft_require(draft, value_is_foreign(values[0]));
  if (kind != PLAN_STRING) {
    draft_require(draft, !(target && foreign_type_of(target)->flags & FOREIGN_IS_CONST));
  }
  for (int index = 1; index < count; index++) {
    if (kind == PLAN_COPY && index == 1) {
      draft_address(draft, index, values[index]);
      draft_require(draft, count > 2 || values[index].tag == TAG_STRING);
    } else {
      draft_integer(draft, index, values[index]);
    }
  }
}

void plan_builtin(lua_State *L, PlanKind kind) {
  Frame caller = frame_innermost(L);
  Link link = frame_link(caller.base);
  if (link_kind(link) != LINK_CALL || link & LINK_MACHINE) return;
  const Value *values = L->base;
  int count = (int)(L->top - values);
  Draft draft = {.plan.kind = (uint8_t)kind};
  READING(L->isolate);
  frame_step_out(L, &caller);
  const Bytecode *bytecode = frame_bytecode(caller.base);
  if (!record_may_be_compiled(bytecode)) return;
  if (count < 1 || count > PLAN_OPERAND_LIMIT) return record_indirect_call(L);
  if (kind >= PLAN_STRING) {
    plan_with_bytes(&draft, values, count);
  } else {
    Userdata *type = value_is_foreign(*values) ? values->as.userdata->foreign_type
                     : values->tag == TAG_STRING
                         ? foreign_cached_type(L->isolate, values->as.string)
                         : NULL;
    // A text is not cached the first time. If it never is, the site gets no plan and an ordinary
    // call.
    if (!type) return;
    plan_with_type(&draft, type, values, count);
  }
  if (!draft_record(&draft, bytecode, caller.pc)) record_indirect_call(L);
}
