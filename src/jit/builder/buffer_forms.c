// The builder keeps no facts about a buffer's fields, and reads them anew each time. So neither
// these forms nor the helpers of the other methods have any to forget.
#include "jit/builder/buffer_forms.h"

#include "base/number_text.h"
#include "jit/builder/cells.h"
#include "model/buffer.h"

static Address field_address(Address member) {
  member.offset += BUFFER_OFFSET_BYTES;
  return member;
}

#define FIELD(userdata, name) field_address(MEMBER(userdata, Buffer, name))
#define READ_FIELD(c, userdata, name) node_read(c, FIELD(userdata, name), TYPE_WORD)

// Gives its userdata. What kind of userdata it is never changes.
static Node *require_buffer(const Context *c, Operand value, ExitReason reason) {
  require(c, tag_is(c, value, TAG_USERDATA), reason);
  Node *userdata = node_as_word(c, value.payload);
  Node *form = node_load(c, MEMBER(userdata, Userdata, foreign_form), 0);
  require(c, test_word(c, form, IF_EQUAL, FOREIGN_NONE), reason);
  Node *is_buffer = node_load(c, MEMBER(userdata, Userdata, is_buffer), 0);
  require(c, test_word(c, is_buffer, IF_NOT_EQUAL, false), reason);
  return userdata;
}

Node *length_of_buffer(const Context *c, Operand value) {
  Node *buffer = require_buffer(c, value, EXIT_WRONG_TYPE);
  Node *end = READ_FIELD(c, buffer, end);
  return node_compute(c, IR_SUBTRACT, end, READ_FIELD(c, buffer, start));
}

// ---- put ----

enum { WORD_BYTES = 8 };

// Requires a string or a number, and gives the most bytes that its text can have.
static Node *text_size_bound(const Context *c, const DirectCall *direct, Operand text) {
  Join others = {0}, done = {0};
  if (path_branch(c, tag_is_not(c, text, TAG_STRING), &others)) {
    path_send_word(c, string_length(c, node_as_word(c, text.payload)), &done);
  }
  if (path_resume(c, &others) && direct_require(c, direct, test_is_number(c, text))) {
    path_send_word(c, node_word(c, NUMBER_TEXT_BYTES), &done);
  }
  return path_receive_word(c, &done);
}

// No program can tell that a buffer has grown, so an exit may go back to before that.
static void require_room(const Context *c, const DirectCall *direct, Node *buffer, Node *size) {
  Join full = {0}, done = {0};
  Node *wanted = node_compute(c, IR_ADD, READ_FIELD(c, buffer, end), size);
  path_branch_rarely(c, (Test){IF_ABOVE, wanted, READ_FIELD(c, buffer, capacity)}, &full);
  path_jump(c, &done);
  if (path_resume(c, &full)) {
    Node *has_room = HELPER(c, BUFFER_MAKE_ROOM, node_isolate(c), buffer, size);
    direct_require(c, direct, test_word(c, has_room, IF_NOT_EQUAL, false));
  }
  path_resume(c, &done);
}

// Returns the end of the text. A short constant is copied in whole words, with its padding.
static Node *write_text(const Context *c, Node *to, Operand text) {
  Node *payload = node_as_word(c, text.payload);
  bool is_constant = ir_is_symbol(payload, SYMBOL_STRING) && known_tag(c, text.tag) == TAG_STRING;
  int64_t length = is_constant ? string_length(c, payload)->integer : INT64_MAX;
  if (length > SHORT_STRING_LENGTH) return HELPER(c, WRITE_TEXT, to, payload, text.tag);
  for (int32_t at = 0; at < length; at += WORD_BYTES) {
    Address from = {payload, NULL, 0, (int32_t)offsetof(String, bytes) + at, WORD_BYTES};
    node_write(c, (Address){to, NULL, 0, at, WORD_BYTES}, node_read(c, from, TYPE_WORD));
  }
  return node_with(c, IR_ADD, to, length);
}

// One test makes room for all the arguments, so that nothing can fail once the first is written.
void inline_buffer_put(const Context *c, const DirectCall *direct) {
  Node *buffer = require_buffer(c, direct->arguments[0], direct->reason);
  int first = direct->call->slot + 2, end = first + fixed_argument_count(c, direct->call) - 1;
  Node *size = node_word(c, WORD_BYTES);
  for (int slot = first; slot < end && is_reachable(c); slot++) {
    size = node_compute(c, IR_ADD, size, text_size_bound(c, direct, slot_get(c, slot)));
  }
  require_room(c, direct, buffer, size);
  if (!is_reachable(c)) return;
  note_effect(c);
  // A pointer that `reserve` has given may reach these bytes.
  facts_forget(c, ALIAS_C_MEMORY, NULL);
  Node *bytes = READ_FIELD(c, buffer, bytes);
  Node *to = node_compute(c, IR_ADD, bytes, READ_FIELD(c, buffer, end));
  for (int slot = first; slot < end; slot++) {
    to = write_text(c, to, operand_refine(c, slot_get(c, slot)));
  }
  node_write(c, FIELD(buffer, end), node_compute(c, IR_SUBTRACT, to, bytes));
  give_value(c, direct, operand_tagged(c, TAG_USERDATA, buffer));
}

// ---- putf ----

// The helper reads the format and its arguments from the stack.
void inline_buffer_putf(const Context *c, const DirectCall *direct) {
  Node *buffer = require_buffer(c, direct->arguments[0], direct->reason);
  if (!is_reachable(c)) return;
  int first = direct->call->slot + 2, count = fixed_argument_count(c, direct->call) - 1;
  slots_write(c, first, first + count);
  Node *is_done = HELPER(c, BUFFER_FORMAT, node_isolate(c), buffer, slot_pointer(c, first),
                         node_word(c, count));
  direct_require(c, direct, test_word(c, is_done, IF_NOT_EQUAL, false));
  note_effect(c);
  give_value(c, direct, operand_tagged(c, TAG_USERDATA, buffer));
}
