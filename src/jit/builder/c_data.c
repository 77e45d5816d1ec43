// Guards operands by their keys, follows routes, and makes C data. Nothing that is loaded from a
// type can change unless Lua code runs, so none of it has an alias class, and a loop checks it
// once.
#include "jit/builder/c_data.h"

#include "jit/builder/allocations.h"
#include "jit/builder/cells.h"
#include "jit/builder/shapes.h"

static bool expect(const Context *c, Test test) { return require(c, test, EXIT_C_TYPE); }

// ---- Types ----

static int32_t user_value_offset(int index) {
  return (int32_t)(offsetof(Userdata, user_values) + (size_t)index * sizeof(Value));
}

static Node *user_value(const Context *c, Node *holder, int index) {
  Address address = {holder, NULL, 0, user_value_offset(index), sizeof(Payload), "type.link"};
  return node_load(c, address, 0);
}

static void expect_user_value(const Context *c, Node *holder, int index, Tag tag) {
  int32_t offset = user_value_offset(index) + (int32_t)offsetof(Value, tag);
  Node *own = node_load(c, (Address){holder, NULL, 0, offset, sizeof(Tag), "type.tag"}, 0);
  expect(c, test_word(c, own, IF_EQUAL, tag));
}

static void expect_key(const Context *c, Node *type, uint64_t key) {
  int32_t offset = user_value_offset(TYPE_VALUE_COUNT) + (int32_t)offsetof(ForeignType, key);
  Node *own = node_load(c, (Address){type, NULL, 0, offset, sizeof key, "ForeignType.key"}, 0);
  expect(c, test_word(c, own, IF_EQUAL, (int64_t)key));
}

static Node *take_step(const Context *c, Node *type, int step) {
  if (step == ROUTE_ELEMENT) return user_value(c, type, TYPE_ELEMENT);
  if (step == ROUTE_UNQUALIFIED) return user_value(c, type, TYPE_UNQUALIFIED);
  if (step >= ROUTE_FIRST_MEMBER) {
    return user_value(c, user_value(c, type, TYPE_MEMBERS), step - ROUTE_FIRST_MEMBER);
  }
  // These are made when first wanted, and the running isolate may not have wanted them yet.
  int index = step == ROUTE_POINTER ? TYPE_POINTER : TYPE_NEXT_VARIANT;
  expect_user_value(c, type, index, TAG_USERDATA);
  return user_value(c, type, index);
}

static Node *follow(const Context *c, Node *type, Route route) {
  for (int i = 0; i < ROUTE_LENGTH_LIMIT && route.steps[i]; i++) {
    type = take_step(c, type, route.steps[i]);
  }
  return type;
}

// The cache changes only when an ordinary call parses a type.
static Node *type_named_by(const Context *c, Node *text) {
  FactKey key = {FACT_NAMED_TYPE, 0, text, NULL};
  Node *type = fact_find(c, key);
  if (!type) type = fact_add(c, key, HELPER(c, FOREIGN_TYPE, node_isolate(c), text), 0);
  expect(c, test_word(c, type, IF_NOT_EQUAL, 0));
  return type;
}

static Node *type_of_operand(const Context *c, const Match *match, int index) {
  const PlannedOperand *operand = &match->plan->operands[index];
  Node *payload = node_as_word(c, match->values[index].payload);
  if (operand->source == SOURCE_TYPE_TEXT) return type_named_by(c, payload);
  if (operand->form == FOREIGN_TYPE) return payload;
  return node_load(c, MEMBER(payload, Userdata, foreign_type), 0);
}

Node *match_metatable(const Context *c, const Match *match) {
  return user_value(c, take_step(c, match->type, ROUTE_UNQUALIFIED), TYPE_METATABLE);
}

// ---- Matching ----

static void expect_tags(const Context *c, Operand value, TagSet tags) {
  int lowest = tags ? __builtin_ctz(tags) : TAG_COUNT;
  if (tags >> lowest <= 1) return (void)require_tag(c, value, (Tag)lowest);
  Test is_either = test_word(c, node_with(c, IR_ADD, value.tag, -lowest), IF_BELOW, 2);
  Node *bit = node_compute(c, IR_SHIFT_RIGHT, node_word(c, tags), value.tag);
  require(c, tags >> lowest == 3 ? is_either : test_word(c, bit, IF_ANY_BIT, 1), EXIT_WRONG_TYPE);
}

static void expect_operand(const Context *c, const Match *match, int index) {
  const PlannedOperand *operand = &match->plan->operands[index];
  if (operand->source == SOURCE_FIELD) return;
  expect_tags(c, match->values[index], operand->tags);
  if (!is_reachable(c)) return;
  Node *payload = match->values[index].payload;
  if (operand->form) {
    Node *form = node_load(c, MEMBER(node_as_word(c, payload), Userdata, foreign_form), 0);
    expect(c, test_word(c, form, IF_EQUAL, operand->form));
  }
  if (operand->key) expect_key(c, type_of_operand(c, match, index), operand->key);
}

static void expect_target(const Context *c, const Match *match, int index, Node *subject_type) {
  const PlannedOperand *operand = &match->plan->operands[index];
  Node *own = type_of_operand(c, match, index);
  if (operand->source == SOURCE_POINTER || operand->source == SOURCE_ARRAY) {
    own = take_step(c, own, ROUTE_ELEMENT);
  }
  Node *wanted = follow(c, subject_type, operand->target);
  expect(c, (Test){IF_EQUAL, take_step(c, own, ROUTE_UNQUALIFIED),
                   take_step(c, wanted, ROUTE_UNQUALIFIED)});
}

static void expect_metatable(const Context *c, const Match *match) {
  PlanKind kind = match->plan->kind;
  bool makes = kind == PLAN_CONSTRUCT || kind == PLAN_NEW;
  if (!makes && kind != PLAN_METAMETHOD && kind != PLAN_CALLABLE && kind != PLAN_CUSTOM_NEW) return;
  bool has_one = !makes || match->plan->flags & PLAN_HAS_METATABLE;
  expect_user_value(c, take_step(c, match->type, ROUTE_UNQUALIFIED), TYPE_METATABLE,
                    has_one ? TAG_TABLE : TAG_NIL);
  // A key does not cover the constants, which come before the metatype.
  if (opcode_reads_table(c->instruction.opcode) || opcode_writes_table(c->instruction.opcode)) {
    expect_user_value(c, match->type, TYPE_CONSTANTS, TAG_NIL);
  }
  if (!makes || !has_one) return;
  // This has a fact of its own, since looking a method up forgets the metatable's shape.
  int32_t events = EVENT_BIT(EVENT_GC) | (kind == PLAN_CONSTRUCT ? EVENT_BIT(EVENT_NEW) : 0);
  FactKey key = {FACT_LACKS_EVENTS, events, match_metatable(c, match), NULL};
  if (fact_find(c, key)) return;
  expect(c, test_word(c, metatable_events(c, key.a), IF_NO_BIT, events));
  fact_add(c, key, key.a, ALIAS_DICTIONARY);
}

static bool expect_match(const Context *c, Match *match) {
  const ForeignPlan *plan = match->plan;
  for (int i = 0; i < plan->operand_count; i++) expect_operand(c, match, i);
  if (!is_reachable(c)) return false;
  for (int i = 0; i < plan->operand_count && match->values[i].tag; i++) {
    match->values[i] = operand_refine(c, match->values[i]);
  }
  if (!plan->operands[plan->subject].key) return true;

  Node *subject_type = type_of_operand(c, match, plan->subject);
  for (int i = 0; i < plan->operand_count; i++) {
    if (plan->operands[i].has_target && match->values[i].tag)
      expect_target(c, match, i, subject_type);
  }
  match->type = follow(c, subject_type, plan->route);
  // A pointer that walks a list then has the same node for its type in every iteration.
  if (plan->flags & PLAN_KEEPS_TYPE) {
    expect(c, (Test){IF_EQUAL, match->type, subject_type});
    match->type = subject_type;
  }
  if (plan->result_key) expect_key(c, match->type, plan->result_key);
  expect_metatable(c, match);
  return is_reachable(c);
}

void build_plans(const Context *c, OperandFinder *find, PlanBuilder *build, const void *data,
                 bool has_other_cases) {
  const ForeignPlan *plans = c->frame->function->plans + c->site->first_plan;
  const Context guarding = context_with_fallback(c, NULL);
  for (int i = 0; i < c->site->plan_count && is_reachable(c); i++) {
    Match match = {&plans[i], .type = node_word(c, 0)};
    if (!find(c, &match, data)) continue;
    Join others = {0};
    bool is_cold = c->builder->state->block->is_cold;
    bool is_last = i + 1 == c->site->plan_count && !has_other_cases;
    const Context matching = context_with_fallback(c, is_last ? c->fallback : &others);
    if (expect_match(&matching, &match)) build(&guarding, &match, data);
    assert(!is_reachable(c));
    // Nothing says that a later plan is a rarer case.
    for (State *path = others.paths; path; path = path->next) {
      if (path->block->index < 0) path->block->is_cold = is_cold;
    }
    path_resume(c, &others);
  }
  if (!has_other_cases) give_up(c, EXIT_C_TYPE);
}

// ---- Operands ----

static Node *convert_number(const Context *c, Operand value, const PlannedOperand *operand,
                            ForeignScalar to) {
  Join floats = {0}, done = {0};
  Tag tag = scalar_is_float(to) ? TAG_FLOAT : TAG_INTEGER;
  if (operand->tags == TAG_BIT(TAG_FLOAT)) path_jump(c, &floats);
  if (operand->tags & TAG_BIT(TAG_FLOAT))
    path_branch(c, tag_is_not(c, value, TAG_INTEGER), &floats);
  if (is_reachable(c)) {
    Node *converted = c_convert(c, node_as_word(c, value.payload), SCALAR_INT64, to);
    path_send(c, operand_tagged(c, tag, converted), &done);
  }
  if (path_resume(c, &floats)) {
    Node *converted = c_convert(c, node_as_float(c, value.payload), SCALAR_DOUBLE, to);
    path_send(c, operand_tagged(c, tag, converted), &done);
  }
  return (tag == TAG_FLOAT ? node_as_float : node_as_word)(c, path_receive(c, &done).payload);
}

// C sees equal strings at one address (heap/exposed_strings.h), unless their bytes are only copied.
static Node *bytes_of_string(const Context *c, PlanKind kind, Node *string) {
  // Only the VM can terminate a view.
  require(c, test_negated(test_is_view(c, string)), EXIT_BAD_OPERAND);
  if (kind != PLAN_COPY && kind != PLAN_STRING) {
    FactKey key = {FACT_EXPOSED_STRING, 0, string, NULL};
    Node *known = fact_find(c, key);
    string = known ? known : fact_add(c, key, HELPER(c, EXPOSE_STRING, node_isolate(c), string), 0);
  }
  return node_with(c, IR_ADD, string, offsetof(String, bytes));
}

static Node *address_of(const Context *c, const Match *match, int index) {
  const PlannedOperand *operand = &match->plan->operands[index];
  if (operand->source == SOURCE_NIL) return node_word(c, 0);
  Node *object = node_as_word(c, match->values[index].payload);
  if (operand->source == SOURCE_LIGHT) return object;
  if (operand->source == SOURCE_STRING) return bytes_of_string(c, match->plan->kind, object);
  Node *bytes = c_data_bytes(c, object);
  bool holds_address = operand->source == SOURCE_POINTER || operand->form == FOREIGN_REFERENCE;
  return holds_address ? c_load(c, bytes, SCALAR_POINTER, MEMORY_CONSTANT) : bytes;
}

Node *match_operand(const Context *c, const Match *match, int index) {
  const PlannedOperand *operand = &match->plan->operands[index];
  Operand value = match->values[index];
  ForeignScalar to = operand->scalar ? operand->scalar : SCALAR_INT64;
  switch (operand->source) {
    case SOURCE_NUMBER: return convert_number(c, value, operand, to);
    case SOURCE_BOOLEAN:
      return c_convert(c, node_with(c, IR_ADD, value.tag, -TAG_FALSE), SCALAR_BOOL, to);
    case SOURCE_BOXED: {
      Node *bytes = c_data_bytes(c, node_as_word(c, value.payload));
      return c_convert(c, c_load(c, bytes, operand->boxed, MEMORY_CONSTANT), operand->boxed, to);
    }
    default: return c_convert(c, address_of(c, match, index), SCALAR_POINTER, to);
  }
}

// ---- Making C data ----

Node *c_data_allocate(const Context *c, const Match *match, uint32_t size_bytes) {
  Node *data = allocate_object(c, TAG_USERDATA, sizeof(Userdata) + ROUND_UP(size_bytes, 8));
  int form = match->plan->result_form;
  static_assert(offsetof(Userdata, foreign_form) == offsetof(Userdata, user_value_count) + 2,
                "one store sets both");
  node_write(c, (Address){data, NULL, 0, offsetof(Userdata, user_value_count), 4},
             node_word(c, form << 16));
  node_assume(c, MEMBER(data, Userdata, foreign_form), node_word(c, form), 0);
  node_write(c, MEMBER(data, Userdata, metatable), node_word(c, 0));
  node_assume(c, MEMBER(data, Userdata, metatable), node_word(c, 0), 0);
  node_write(c, MEMBER(data, Userdata, size_bytes), node_word(c, size_bytes));
  node_write_payload(c, MEMBER(data, Userdata, foreign_type),
                     operand_tagged(c, TAG_USERDATA, match->type));
  node_assume(c, MEMBER(data, Userdata, foreign_type), match->type, 0);
  return data;
}

Operand c_data_box(const Context *c, const Match *match, ForeignScalar scalar, Node *value) {
  Node *data = c_data_allocate(c, match, (uint32_t)scalar_size_bytes(scalar));
  data->is_uncharged = true;
  c_initialise(c, c_data_bytes(c, data), scalar, value, MEMORY_CONSTANT);
  return operand_tagged(c, TAG_USERDATA, data);
}
