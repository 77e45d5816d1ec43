// What the parser keeps: its anchors, its stack of members, and the names that it declares.
//
// Names go straight into the isolate's tables, and never replace one that is there. So a *journal*
// of what was added is enough to take a faulty text back. Each entry is two values: the key of a
// table and a name, or COMPLETION and a type. It is written before what it records is done.
#include "lib/ffi/parser/parser.h"
#include "vm/foreign/state.h"

enum { COMPLETION = 0 };

void c_anchor(CParser *parser, Value value) {
  vm_raw_set_integer(parser->L, parser->anchors, ++parser->anchor_count, value);
}

Userdata *c_anchor_type(CParser *parser, Userdata *type) {
  c_anchor(parser, value_userdata(type));
  return type;
}

void c_push_member(CParser *parser, DeclaredMember member) {
  if (parser->member_count == parser->member_capacity) {
    int capacity = MAXIMUM(2 * parser->member_capacity, 8);
    Userdata *larger = foreign_allocate(parser->L, 0, (size_t)capacity * sizeof member);
    c_anchor(parser, value_userdata(larger));
    DeclaredMember *members = userdata_bytes(larger);
    for (int i = 0; i < parser->member_count; i++) members[i] = parser->members[i];
    parser->members = members;
    parser->member_capacity = capacity;
  }
  parser->members[parser->member_count++] = member;
}

// ---- Names ----

Value c_find(CParser *parser, int table, String *name) {
  return foreign_state_find(parser->L, table, value_string(name));
}

Userdata *c_find_type(CParser *parser, int table, String *name) {
  Value type = c_find(parser, table, name);
  return value_is_foreign_type(type) ? type.as.userdata : NULL;
}

static void write_journal(CParser *parser, int table, Value subject) {
  vm_raw_set_integer(parser->L, parser->journal, parser->journal_length + 1, value_integer(table));
  vm_raw_set_integer(parser->L, parser->journal, parser->journal_length + 2, subject);
  parser->journal_length += 2;
}

void c_declare(CParser *parser, int table, String *name, Value value) {
  Table *names = foreign_state_table(parser->L, table);
  write_journal(parser, table, value_string(name));
  vm_raw_set(parser->L, names, value_string(name), value);
}

bool c_is_declared(CParser *parser, String *name) {
  return c_find_type(parser, STATE_TYPEDEFS, name) || c_find_type(parser, STATE_SYMBOLS, name);
}

void c_declare_constant(CParser *parser, Spelling spelling, String *name, Userdata *type,
                        int64_t value) {
  if (c_is_declared(parser, name)) c_fail_at(parser, spelling, "attempt to redefine a name");
  c_declare(parser, STATE_SYMBOLS, name, value_userdata(type));
  c_declare(parser, STATE_CONSTANTS, name, value_integer(value));
}

void c_add_constant(CParser *parser, ScopedConstants *constants, Spelling spelling, String *name,
                    int64_t value) {
  lua_State *L = parser->L;
  if (!constants->table) {
    constants->table = vm_new_table(L, 0, 0);
    c_anchor(parser, value_table(constants->table));
  }
  READING(L->isolate);
  if (table_get_string(constants->table, name).tag != TAG_NIL) {
    c_fail_at(parser, spelling, "attempt to redefine a name");
  }
  vm_raw_set(L, constants->table, value_string(name), value_integer(value));
  constants->hash = FOREIGN_HASH(constants->hash, foreign_hash_name(name), (uint64_t)value);
}

void c_note_completion(CParser *parser, Userdata *type) {
  write_journal(parser, COMPLETION, value_userdata(type));
}

void c_take_back(CParser *parser) {
  lua_State *L = parser->L;
  READING(L->isolate);
  for (int64_t at = parser->journal_length; at > 0; at -= 2) {
    int table = (int)table_get_integer(parser->journal, at - 1).as.integer;
    Value subject = table_get_integer(parser->journal, at);
    if (table == COMPLETION) {
      foreign_make_incomplete(L, subject.as.userdata);
    } else if (foreign_state_find(L, table, subject).tag != TAG_NIL) {
      vm_raw_set(L, foreign_state_table(L, table), subject, value_nil());
    }
  }
  parser->journal_length = 0;
}
