// Plans for indexing, arithmetic and comparisons. Each function here follows the one of indexing.c
// or arithmetic.c that does the same work.
#include "vm/foreign/compatibility.h"
#include "vm/foreign/drafts.h"
#include "vm/foreign/numbers.h"
#include "vm/foreign/planning.h"
#include "vm/record.h"

// The instruction that is being planned.
typedef struct Planner {
  Draft draft;
  lua_State *L;
  const Bytecode *bytecode;
  Instruction instruction;
  const Value *operands;
} Planner;

static unsigned flags_of(Reached reached) { return foreign_type_of(reached.type)->flags; }

static Reached start_with(Planner *p, int index) {
  return draft_start(&p->draft, index, p->operands[index].as.userdata->foreign_type);
}

static OperandSource source_at(const Planner *p, int index) {
  return p->draft.plan.operands[index].source;
}

// What has the fields and the metatype of C data of this type.
static Reached holder_of_names(Planner *p, Reached type) {
  bool is_pointer = foreign_kind(type.type) == FOREIGN_KIND_POINTER;
  return is_pointer ? draft_step(&p->draft, type, ROUTE_ELEMENT) : type;
}

// ---- Metatypes ----

// Returns the metamethod.
static Value plan_metatype(Planner *p, int index) {
  Draft *draft = &p->draft;
  Reached holder = holder_of_names(p, start_with(p, index));
  draft->plan.kind = PLAN_METAMETHOD;
  draft->plan.route = holder.route;
  Value method =
      foreign_metamethod(p->L, p->operands[index].as.userdata, instruction_event(p->instruction));
  if (draft->is_refused || method.tag != TAG_CLOSURE) return method;
  Value metatable = value_load(&foreign_unqualified(holder.type)->user_values[TYPE_METATABLE]);
  record_metamethod(p->bytecode, p->L->pc, metatable.as.table, method);
  return method;
}

// A type's metatype serves its instances, so the type itself has no operators.
static void plan_metamethod(Planner *p) {
  int index = !value_is_foreign(p->operands[0]);
  Draft *draft = &p->draft;
  draft_require(draft, !index || source_at(p, 0) == SOURCE_NUMBER);
  draft_require(draft, draft->plan.operands[index].form != FOREIGN_TYPE);
  draft_require(draft, plan_metatype(p, index).tag == TAG_CLOSURE);
}

static void plan_index_metamethod(Planner *p, Reached holder) {
  Draft *draft = &p->draft;
  draft_require(draft, holder.type->user_values[TYPE_CONSTANTS].tag == TAG_NIL);
  bool is_store = opcode_writes_table(p->instruction.opcode);
  draft_require(draft, !is_store || !(flags_of(holder) & FOREIGN_IS_CONST));
  Tag tag = plan_metatype(p, 0).tag;
  bool finds_table = tag == TAG_TABLE && !is_store;
  if (finds_table) draft->plan.flags |= PLAN_FINDS_TABLE;
  draft_require(draft, finds_table || tag == TAG_CLOSURE);
}

// ---- Indexing ----

// Lists the scalars of a struct or an array, which must leave no byte out. Returns where they end.
static uint64_t list_fields(Draft *draft, const Userdata *type, uint64_t offset) {
  const ForeignType *layout = foreign_type_of(type);
  ForeignPlan *plan = &draft->plan;
  draft_require(draft, plan->operand_count < PLAN_OPERAND_LIMIT && layout->size_bytes &&
                           !(layout->flags & (FOREIGN_IS_VOLATILE | FOREIGN_IS_VARIABLE)));
  if (draft->is_refused) return offset;
  uint64_t end = offset;
  if (layout->scalar) {
    plan->operands[plan->operand_count++] = (PlannedOperand){
        .source = SOURCE_FIELD, .scalar = layout->scalar, .offset_bytes = (uint16_t)offset};
    end += layout->size_bytes;
  }
  for (uint64_t i = 0;
       layout->kind == FOREIGN_KIND_ARRAY && i < layout->length && !draft->is_refused; i++) {
    end = list_fields(draft, foreign_element(type), end);
  }
  for (int i = 0; layout->kind == FOREIGN_KIND_STRUCT && i < foreign_member_count(type); i++) {
    const ForeignMember *member = foreign_member(type, i);
    draft_require(draft, !member->bit_count && offset + member->offset_bytes == end);
    end = list_fields(draft, foreign_member_type(type, i), end);
  }
  draft_require(draft, end == offset + layout->size_bytes);
  return end;
}

static void plan_store(Planner *p, Reached place) {
  Draft *draft = &p->draft;
  draft_require(draft, !(flags_of(place) & (FOREIGN_IS_CONST | FOREIGN_HOLDS_CONST)));
  if (!foreign_is_record(place.type)) {
    draft->plan.kind = PLAN_STORE;
    draft->plan.scalar =
        draft_conversion(draft, 2, p->operands[2], place, CONVERT_IMPLICITLY)->scalar;
    return;
  }
  draft->plan.kind = PLAN_ASSIGN;
  const Userdata *own = draft_address(draft, 2, p->operands[2]);
  draft_require(draft, source_at(p, 2) == SOURCE_RECORD && !(draft->plan.flags & PLAN_IS_VOLATILE));
  if (draft->is_refused) return;
  draft_compatible(draft, 2, own, place);
  list_fields(draft, own, 0);
}

static void plan_place(Planner *p, Reached place) {
  ForeignPlan *plan = &p->draft.plan;
  plan->operands[0].scalar = SCALAR_POINTER;
  if (flags_of(place) & FOREIGN_IS_VOLATILE) plan->flags |= PLAN_IS_VOLATILE;
  if (opcode_writes_table(p->instruction.opcode)) return plan_store(p, place);
  plan->kind = PLAN_LOAD;
  if (plan->bit_count) {
    plan->scalar = foreign_type_of(place.type)->scalar;
  } else {
    draft_loaded_result(&p->draft, place);
  }
}

static void plan_element(Planner *p, Reached receiver) {
  Reached element = draft_step(&p->draft, receiver, ROUTE_ELEMENT);
  draft_integer(&p->draft, 1, p->operands[1]);
  draft_require(&p->draft, foreign_is_complete(element.type));
  p->draft.plan.size_bytes = (uint32_t)foreign_type_of(element.type)->size_bytes;
  plan_place(p, element);
}

// A reference into a struct has the struct's qualifiers too.
static Reached with_qualifiers(Planner *p, Reached field, unsigned flags) {
  const Userdata *wanted = foreign_qualified(p->L, field.type, flags);
  if (wanted != field.type) field = draft_step(&p->draft, field, ROUTE_UNQUALIFIED);
  while (field.type != wanted && !p->draft.is_refused) {
    draft_require(&p->draft, field.type->user_values[TYPE_NEXT_VARIANT].tag != TAG_NIL);
    if (!p->draft.is_refused) field = draft_step(&p->draft, field, ROUTE_NEXT_VARIANT);
  }
  return field;
}

static void plan_field(Planner *p, Reached holder, int position) {
  ForeignPlan *plan = &p->draft.plan;
  const ForeignMember *member = foreign_member(holder.type, position);
  Reached field = draft_step(&p->draft, holder, ROUTE_FIRST_MEMBER + position);
  unsigned qualifiers = flags_of(holder) & (FOREIGN_IS_CONST | FOREIGN_IS_VOLATILE);
  plan->offset_bytes = (uint32_t)member->offset_bytes;
  plan->first_bit = member->first_bit;
  plan->bit_count = member->bit_count;
  if (member->bit_count) {
    uint64_t end = member->offset_bytes + (uint64_t)scalar_size_bytes(plan_bit_window(plan));
    draft_require(&p->draft, end <= foreign_type_of(holder.type)->size_bytes);
  }
  if (qualifiers & FOREIGN_IS_VOLATILE) plan->flags |= PLAN_IS_VOLATILE;
  if (opcode_writes_table(p->instruction.opcode)) {
    draft_require(&p->draft, !(qualifiers & FOREIGN_IS_CONST));
  } else if (qualifiers &&
             (foreign_is_record(field.type) || foreign_kind(field.type) == FOREIGN_KIND_ARRAY)) {
    field = with_qualifiers(p, field, qualifiers);
  }
  plan_place(p, field);
}

// A plan cannot guard a string, so a name must be the instruction's own.
static void plan_indexing(Planner *p) {
  Draft *draft = &p->draft;
  Value key = p->operands[1];
  Reached receiver = start_with(p, 0);
  bool has_elements = source_at(p, 0) == SOURCE_POINTER || source_at(p, 0) == SOURCE_ARRAY;
  if (has_elements && foreign_kind(receiver.type) != FOREIGN_KIND_FUNCTION && key.tag != TAG_STRING)
    return plan_element(p, receiver);

  Reached holder = holder_of_names(p, receiver);
  bool is_name = key.tag == TAG_STRING, is_type = draft->plan.operands[0].form == FOREIGN_TYPE;
  draft_require(draft,
                foreign_is_record(holder.type) && (is_type || source_at(p, 0) != SOURCE_NOTHING));
  draft_require(draft, !is_name || instruction_key(p->instruction).kind == OPERAND_K);
  if (draft->is_refused) return;
  draft->plan.operands[1].source = SOURCE_NOTHING;
  int position = is_name && !is_type ? foreign_find_member(p->L, holder.type, key.as.string) : -1;
  if (position < 0) return plan_index_metamethod(p, holder);
  plan_field(p, holder, position);
}

// ---- Operators ----

static bool is_number_at(const Planner *p, int index) {
  return source_at(p, index) == SOURCE_NUMBER || source_at(p, index) == SOURCE_BOXED;
}

static bool is_pointer_at(const Planner *p, int index) {
  return source_at(p, index) == SOURCE_POINTER || source_at(p, index) == SOURCE_ARRAY;
}

// Makes both operands integers, and returns the scalar that they are taken as.
static ForeignScalar take_integers(Planner *p) {
  const PlannedOperand *operands = p->draft.plan.operands;
  for (int i = 0; i < 2; i++) draft_integer(&p->draft, i, p->operands[i]);
  bool is_unsigned = operands[0].boxed == SCALAR_UINT64 || operands[1].boxed == SCALAR_UINT64;
  return p->draft.plan.scalar = is_unsigned ? SCALAR_UINT64 : SCALAR_INT64;
}

// The type of the result must be that of an operand, since no route leads to any other.
static void plan_integers(Planner *p, Arithmetic operation) {
  p->draft.plan.kind = PLAN_INTEGERS;
  draft_require(&p->draft, operation == ARITHMETIC_ADD || operation == ARITHMETIC_SUBTRACT ||
                               operation == ARITHMETIC_MULTIPLY || operation == ARITHMETIC_AND ||
                               operation == ARITHMETIC_OR || operation == ARITHMETIC_XOR);
  const Userdata *type = foreign_scalar_type(p->L, take_integers(p));
  for (int i = 0; i < 2; i++) {
    if (source_at(p, i) != SOURCE_BOXED || p->operands[i].as.userdata->foreign_type != type)
      continue;
    return draft_result(&p->draft, FOREIGN_VALUE, start_with(p, i));
  }
  draft_require(&p->draft, false);
}

// Makes that operand the subject, and returns what it points to.
static Reached take_pointer(Planner *p, int index) {
  Reached pointer = start_with(p, index);
  draft_address(&p->draft, index, p->operands[index]);
  if (foreign_kind(pointer.type) == FOREIGN_KIND_FUNCTION) return pointer;
  return draft_step(&p->draft, pointer, ROUTE_ELEMENT);
}

static void plan_pointer_arithmetic(Planner *p, Arithmetic operation) {
  Draft *draft = &p->draft;
  int subject = !is_pointer_at(p, 0);
  Reached target = take_pointer(p, subject);
  draft->plan.size_bytes = (uint32_t)foreign_type_of(target.type)->size_bytes;
  draft_require(draft,
                foreign_is_complete(target.type) && (!subject || operation == ARITHMETIC_ADD));
  if (draft->is_refused) return;
  if (operation == ARITHMETIC_SUBTRACT && is_pointer_at(p, 1)) {
    const Userdata *other = draft_address(draft, 1, p->operands[1]);
    draft->plan.kind = PLAN_DISTANCE;
    draft_require(draft, foreign_are_compatible(target.type, other));
    return draft_compatible(draft, 1, other, target);
  }
  draft->plan.kind = operation == ARITHMETIC_ADD ? PLAN_ADD : PLAN_SUBTRACT;
  draft_integer(draft, !subject, p->operands[!subject]);
  foreign_pointer_to(p->L, target.type);
  draft_result(draft, FOREIGN_VALUE, draft_step(draft, target, ROUTE_POINTER));
}

// Whether the builder can find the operands of the instruction; see find_metamethod_operands().
static bool has_plain_operands(Instruction instruction) {
  Opcode opcode = instruction.opcode;
  OperandKind second = instruction_operand(instruction, 2).kind;
  return opcode == OP_ADD_IMMEDIATE || opcode == OP_NEGATE || opcode == OP_LENGTH ||
         second == OPERAND_R || second == OPERAND_K;
}

static void plan_arithmetic(Planner *p) {
  draft_require(&p->draft, has_plain_operands(p->instruction));
  if (p->instruction.opcode == OP_LENGTH) return plan_metamethod(p);
  Arithmetic operation = event_arithmetic(instruction_event(p->instruction));
  if (is_number_at(p, 0) && is_number_at(p, 1)) return plan_integers(p, operation);
  bool moves = operation == ARITHMETIC_ADD || operation == ARITHMETIC_SUBTRACT;
  if (moves && (is_pointer_at(p, 0) || is_pointer_at(p, 1)))
    return plan_pointer_arithmetic(p, operation);
  plan_metamethod(p);
}

static bool is_address_at(const Planner *p, int index) {
  return is_pointer_at(p, index) || source_at(p, index) == SOURCE_NIL ||
         source_at(p, index) == SOURCE_LIGHT;
}

static void plan_comparison(Planner *p) {
  Draft *draft = &p->draft;
  bool is_equality = instruction_event(p->instruction) == EVENT_EQUAL;
  draft->plan.kind = PLAN_COMPARE;
  if (is_number_at(p, 0) && is_number_at(p, 1)) return (void)take_integers(p);
  if (!is_address_at(p, 0) || !is_address_at(p, 1)) {
    // Beside a pointer, a string or a userdata is an address too, which is left to the VM.
    for (int index = 0; index < 2; index++) {
      draft_require(draft, !is_pointer_at(p, index) || value_is_foreign(p->operands[!index]));
    }
    draft_require(draft, instruction_operand(p->instruction, 1).kind == OPERAND_R);
    // With __eq, the code first compares the two as objects.
    draft_require(draft,
                  !is_equality || (draft->plan.operands[0].key && draft->plan.operands[1].key));
    return plan_metamethod(p);
  }
  draft->plan.scalar = SCALAR_POINTER;
  const Userdata *left = draft_address(draft, 0, p->operands[0]);
  const Userdata *right = draft_address(draft, 1, p->operands[1]);
  if (is_equality || !left || !right) return;
  if (foreign_kind(left) == FOREIGN_KIND_VOID || foreign_kind(right) == FOREIGN_KIND_VOID) return;
  draft_require(draft, foreign_are_compatible(left, right));
  draft_compatible(draft, 1, right, take_pointer(p, 0));
}

bool plan_operator(lua_State *L, const Bytecode *bytecode, const Value operands[static 3]) {
  Planner p = {
      .L = L, .bytecode = bytecode, .instruction = bytecode->code[L->pc], .operands = operands};
  Opcode opcode = p.instruction.opcode;
  for (int i = 0; i < 2; i++) draft_operand(&p.draft, i, operands[i]);
  if (p.draft.is_refused) return false;
  if (opcode_reads_table(opcode) || opcode_writes_table(opcode)) {
    if (!value_is_foreign(operands[0])) return false;
    plan_indexing(&p);
  } else if (opcode_is_test(opcode)) {
    plan_comparison(&p);
  } else {
    plan_arithmetic(&p);
  }
  return draft_record(&p.draft, bytecode, L->pc);
}

// ---- Namespaces ----

static const Table *table_indexed_by(const Table *table) {
  Value index = metatable_get(table->metatable, EVENT_INDEX);
  return index.tag == TAG_TABLE ? index.as.table : NULL;
}

// A variable is never kept in the cache, so its site misses every time, and is generic the second.
bool plan_finds_symbol(const Feedback *site, Value receiver) {
  const Table *cache = receiver.tag == TAG_TABLE ? table_indexed_by(receiver.as.table) : NULL;
  Value finder = cache ? metatable_get(cache->metatable, EVENT_INDEX) : value_nil();
  return finder.tag == TAG_C_FUNCTION &&
         finder.as.c_function == runtime.libraries.builtins[BUILTIN_FFI_READ_SYMBOL] &&
         (LOAD_RELAXED(site->flags) & SEEN_METATABLE || !LOAD_RELAXED(site->types));
}
