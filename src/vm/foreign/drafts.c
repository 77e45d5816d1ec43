// Each function here follows the one of conversions.c or compatibility.c that does the same work.
#include "vm/foreign/drafts.h"

#include "vm/foreign/compatibility.h"
#include "vm/foreign/numbers.h"

// ---- Routes ----

Reached draft_start(Draft *draft, int index, Userdata *type) {
  draft->plan.subject = (uint8_t)index;
  return (Reached){draft->subject_type = type};
}

static Userdata *type_after(const Userdata *type, int step) {
  switch (step) {
    case ROUTE_ELEMENT: return foreign_element(type);
    case ROUTE_UNQUALIFIED: return foreign_unqualified(type);
    case ROUTE_POINTER: return type->user_values[TYPE_POINTER].as.userdata;
    case ROUTE_NEXT_VARIANT: return type->user_values[TYPE_NEXT_VARIANT].as.userdata;
    default: return foreign_member_type(type, step - ROUTE_FIRST_MEMBER);
  }
}

Reached draft_step(Draft *draft, Reached from, int step) {
  Reached to = {type_after(from.type, step), from.route};
  // A key shows that a type has no qualifiers.
  if (step == ROUTE_UNQUALIFIED && to.type == from.type) return from;
  int length = 0;
  while (length < ROUTE_LENGTH_LIMIT && to.route.steps[length]) length++;
  bool has_room = length < ROUTE_LENGTH_LIMIT && step <= UINT16_MAX;
  draft_require(draft, has_room);
  if (has_room) to.route.steps[length] = (uint16_t)step;
  return to;
}

// ---- Operands ----

static OperandSource source_of_data(const Userdata *data) {
  const ForeignType *layout = foreign_type_of(data);
  if (data->foreign_form == FOREIGN_TYPE) return SOURCE_NOTHING;
  if (layout->kind == FOREIGN_KIND_ARRAY) return SOURCE_ARRAY;
  if (foreign_is_record(data->foreign_type)) return SOURCE_RECORD;
  if (data->foreign_form != FOREIGN_VALUE) return SOURCE_NOTHING;
  if (layout->kind == FOREIGN_KIND_POINTER || layout->kind == FOREIGN_KIND_FUNCTION)
    return SOURCE_POINTER;
  return scalar_is_number(layout->scalar) ? SOURCE_BOXED : SOURCE_NOTHING;
}

static OperandSource source_of(Value value) {
  switch (value.tag) {
    case TAG_NIL: return SOURCE_NIL;
    case TAG_FALSE:
    case TAG_TRUE: return SOURCE_BOOLEAN;
    case TAG_INTEGER:
    case TAG_FLOAT: return SOURCE_NUMBER;
    case TAG_LIGHT_USERDATA: return SOURCE_LIGHT;
    case TAG_STRING: return SOURCE_STRING;
    default: return value_is_foreign(value) ? source_of_data(value.as.userdata) : SOURCE_NOTHING;
  }
}

PlannedOperand *draft_operand(Draft *draft, int index, Value value) {
  PlannedOperand *operand = &draft->plan.operands[index];
  draft->plan.operand_count = (uint8_t)MAXIMUM(draft->plan.operand_count, index + 1);
  operand->source = source_of(value);
  operand->tags = TAG_BIT(value.tag);
  if (operand->source == SOURCE_BOOLEAN) operand->tags = TAG_BIT(TAG_FALSE) | TAG_BIT(TAG_TRUE);
  if (value.tag != TAG_USERDATA) return operand;
  // The host's userdata has no key to tell it from C data by.
  draft_require(draft, value_is_foreign(value));
  if (!value_is_foreign(value)) return operand;
  const ForeignType *layout = foreign_type_of(value.as.userdata);
  draft_require(draft, layout->kind != FOREIGN_KIND_REFERENCE);
  // A pointer or a number with extra alignment is a reference. It has no source, and so would be
  // taken for a value on which C defines no operator.
  draft_require(draft, !layout->scalar || value.as.userdata->foreign_form != FOREIGN_REFERENCE);
  operand->key = layout->key;
  operand->form = value.as.userdata->foreign_form;
  if (operand->source == SOURCE_BOXED) operand->boxed = layout->scalar;
  return operand;
}

static bool is_number(const PlannedOperand *operand) {
  return operand->source == SOURCE_NUMBER || operand->source == SOURCE_BOXED;
}

static bool is_address(const PlannedOperand *operand) {
  OperandSource source = operand->source;
  return source == SOURCE_NIL || source == SOURCE_LIGHT || source == SOURCE_STRING ||
         source == SOURCE_POINTER || source == SOURCE_ARRAY || source == SOURCE_RECORD;
}

void draft_integer(Draft *draft, int index, Value value) {
  PlannedOperand *operand = draft_operand(draft, index, value);
  draft_require(draft, is_number(operand));
  operand->scalar = SCALAR_INT64;
}

static Userdata *target_of(const PlannedOperand *operand, Value value) {
  if (!operand->key || !is_address(operand)) return NULL;
  Userdata *type = value.as.userdata->foreign_type;
  bool is_own = foreign_is_record(type) || foreign_kind(type) == FOREIGN_KIND_FUNCTION;
  return is_own ? type : foreign_element(type);
}

Userdata *draft_address(Draft *draft, int index, Value value) {
  PlannedOperand *operand = draft_operand(draft, index, value);
  draft_require(draft, is_address(operand));
  operand->scalar = SCALAR_POINTER;
  return target_of(operand, value);
}

bool foreign_is_nominal(const Userdata *type) {
  while (foreign_kind(type) != FOREIGN_KIND_FUNCTION && foreign_kind(type) != FOREIGN_KIND_ENUM &&
         type->user_values[TYPE_ELEMENT].tag != TAG_NIL) {
    type = foreign_element(type);
  }
  return foreign_is_record(type) || foreign_kind(type) == FOREIGN_KIND_ENUM;
}

void draft_compatible(Draft *draft, int index, const Userdata *own, Reached wanted) {
  if (!foreign_is_nominal(own) || !foreign_is_nominal(wanted.type)) return;
  draft_require(draft, foreign_unqualified(own) == foreign_unqualified(wanted.type));
  draft->plan.operands[index].has_target = true;
  draft->plan.operands[index].target = wanted.route;
}

static void convert_to_pointer(Draft *draft, int index, Value value, Reached to) {
  const PlannedOperand *operand = &draft->plan.operands[index];
  Reached wanted = draft_step(draft, to, ROUTE_ELEMENT);
  const Userdata *own = target_of(operand, value);
  draft_require(draft, is_address(operand));
  if (operand->source == SOURCE_STRING) {
    draft_require(draft, foreign_type_of(wanted.type)->flags & FOREIGN_IS_CONST &&
                             (foreign_is_byte(wanted.type) ||
                              foreign_kind(wanted.type) == FOREIGN_KIND_VOID));
  } else if (own) {
    draft_require(draft, foreign_target_converts(wanted.type, own));
    draft_compatible(draft, index, own, wanted);
  }
}

PlannedOperand *draft_conversion(Draft *draft, int index, Value value, Reached to, Conversion how) {
  PlannedOperand *operand = draft_operand(draft, index, value);
  ForeignScalar scalar = operand->scalar = foreign_type_of(to.type)->scalar;
  if (scalar_is_number(scalar)) {
    // A string may name one of an enum's constants.
    bool takes_address =
        how == CONVERT_BY_CAST && !scalar_is_float(scalar) && operand->source != SOURCE_STRING;
    draft_require(draft, is_number(operand) || operand->source == SOURCE_BOOLEAN ||
                             (takes_address && is_address(operand)));
  } else if (foreign_kind(to.type) != FOREIGN_KIND_POINTER) {
    draft_require(draft, false);
  } else if (how == CONVERT_BY_CAST) {
    draft_require(draft,
                  is_address(operand) || (is_number(operand) && !scalar_is_float(operand->boxed)));
  } else {
    convert_to_pointer(draft, index, value, to);
  }
  return operand;
}

// ---- Results ----

void draft_result(Draft *draft, ForeignForm form, Reached type) {
  ForeignPlan *plan = &draft->plan;
  draft_require(draft, form == FOREIGN_REFERENCE ||
                           foreign_type_of(type.type)->alignment_bytes <= CELL_UNIT_BYTES);
  plan->result_form = (uint8_t)form;
  plan->route = type.route;
  plan->result_key = foreign_type_of(type.type)->key;
  if (type.type == draft->subject_type) plan->flags |= PLAN_KEEPS_TYPE;
}

void draft_loaded_result(Draft *draft, Reached type) {
  ForeignKind kind = foreign_kind(type.type);
  if (kind == FOREIGN_KIND_ARRAY || foreign_is_record(type.type))
    return draft_result(draft, FOREIGN_REFERENCE, type);
  draft->plan.scalar = foreign_type_of(type.type)->scalar;
  draft_require(draft, draft->plan.scalar && kind != FOREIGN_KIND_REFERENCE);
  if (kind != FOREIGN_KIND_NUMBER)
    draft_result(draft, FOREIGN_VALUE, draft_step(draft, type, ROUTE_UNQUALIFIED));
}

bool draft_record(const Draft *draft, const Bytecode *bytecode, uint32_t pc) {
  return !draft->is_refused && plan_is_valid(&draft->plan, bytecode->code[pc].opcode) &&
         plans_add(bytecode, pc, &draft->plan);
}
