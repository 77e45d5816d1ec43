// Runs the parser on a whole text, and takes back what a faulty one has declared.
#include "lib/ffi/declarations.h"

#include "base/counters.h"
#include "lib/ffi/parser/parser.h"
#include "lib/library.h"
#include "vm/driver.h"
#include "vm/errors.h"
#include "vm/foreign/state.h"

enum { LINK_NAME_LIMIT_BYTES = 1024, TEXT_CACHE_LIMIT = 1024 };

// ---- Declarations ----

// Headers declare a function first without its `asm`, and then again with it.
static NOINLINE void parse_link_name(CParser *parser, String *name) {
  char bytes[LINK_NAME_LIMIT_BYTES];
  c_expect(parser, '(');
  size_t length = c_read_strings(parser, bytes, sizeof bytes);
  c_require(parser, length <= sizeof bytes, "name is too long");
  c_expect(parser, ')');
  if (c_find(parser, STATE_LINK_NAMES, name).tag != TAG_NIL) return;
  Value link_name = value_string(vm_new_string(parser->L, bytes, length));
  c_anchor(parser, link_name);
  c_declare(parser, STATE_LINK_NAMES, name, link_name);
}

// A name that has been declared keeps its first meaning. Returns true after the body of a function.
static bool parse_one_name(CParser *parser, const Specifiers *specifiers) {
  Declarator declarator;
  c_parse_declarator(parser, specifiers, NAME_IS_REQUIRED, &declarator);
  String *name = declarator.name;
  Userdata *type = declarator.type;
  if (specifiers->storage == STORAGE_TYPEDEF) {
    type = c_apply_alignment(parser, type, &declarator.attributes);
    if (!c_is_declared(parser, name)) c_declare(parser, STATE_TYPEDEFS, name, value_userdata(type));
    return false;
  }
  bool is_function = foreign_kind(type) == FOREIGN_KIND_FUNCTION;
  if (!is_function && (specifiers->storage == STORAGE_STATIC || parser->token.kind == '=')) {
    c_declare_constant(parser, declarator.spelling, name, type, c_parse_initialiser(parser, type));
    return false;
  }
  if (c_accept(parser, TOKEN_C_ASM)) parse_link_name(parser, name);
  c_parse_attributes(parser, &declarator.attributes);
  if (!c_is_declared(parser, name)) c_declare(parser, STATE_SYMBOLS, name, value_userdata(type));
  if (!is_function || parser->token.kind != '{') return false;
  c_skip_brackets(parser, '{', '}');
  return true;
}

// Returns true if it needs no semicolon.
static bool parse_declaration(CParser *parser) {
  if (parser->token.kind == TOKEN_C_STATIC_ASSERT) {
    c_parse_static_assertion(parser);
    return false;
  }
  Specifiers specifiers;
  c_parse_specifiers(parser, &specifiers);
  int next = parser->token.kind;
  if (next == ';' || (next == TOKEN_C_END && specifiers.has_tag)) return false;
  do {
    if (parse_one_name(parser, &specifiers)) return true;
  } while (c_accept(parser, ','));
  return false;
}

// A declaration that is all of the text may lack its semicolon.
static void parse_declarations(CParser *parser) {
  for (bool is_first = true; parser->token.kind != TOKEN_C_END; is_first = false) {
    if (parser->token.kind != ';' && parse_declaration(parser)) continue;
    if (!is_first || parser->token.kind != TOKEN_C_END) c_expect(parser, ';');
  }
}

// ---- Whole texts ----

typedef struct Parse {
  CParser parser;
  const String *text;
  bool wants_type;
  Userdata *type;
} Parse;

static void parse_text(lua_State *L, void *data) {
  (void)L;
  Parse *parse = data;
  CParser *parser = &parse->parser;
  c_lexer_start(parser, parse->text);
  if (parse->wants_type) {
    parse->type = c_parse_type_name(parser);
    c_require(parser, parser->token.kind == TOKEN_C_END, "end of type expected");
  } else {
    parse_declarations(parser);
  }
  c_require(parser, parser->next_argument == parser->argument_end, "an argument has no '$'");
}

static Table *push_table(lua_State *L) {
  Table *table = vm_new_table(L, 0, 0);
  vm_push(L, value_table(table));
  return table;
}

// The text is the argument with that number, and the next `argument_count` are for its `$`. What
// has been made is no longer anchored when this returns.
static void run_parser(lua_State *L, Parse *parse, int number, int argument_count) {
  foreign_state_require(L);
  parse->text = check_string(L, number);
  check_argument(L, parse->text->length <= FOREIGN_SIZE_LIMIT_BYTES, number, "text is too long");
  counter_increment(COUNTER_FFI_PARSES);
  vm_reserve(L, LUA_MINSTACK);
  CParser *parser = &parse->parser;
  parser->L = L;
  parser->lifetime = parse->wants_type ? TYPE_IS_PASSING : TYPE_IS_KEPT;
  parser->next_argument = number + 1;
  parser->argument_end = number + 1 + argument_count;
  parser->anchors = push_table(L);
  parser->journal = push_table(L);
  int status = driver_protect(L, parse_text, parse);
  if (status != LUA_OK) {
    c_take_back(parser);
    error_propagate(L, status);
  }
  L->top -= 2;
}

int ffi_cdef(lua_State *L) {
  Parse parse = {0};
  run_parser(L, &parse, 1, argument_count(L) - 1);
  vm_poll(L);
  return 0;
}

// ---- Types ----

// A program may make its texts as it goes, as in "char[" .. size .. "]". So the cache starts afresh
// when it is full.
static void cache_text(lua_State *L, Value text, Userdata *type) {
  Value count = foreign_state_get(L, STATE_TEXT_COUNT);
  if (count.tag != TAG_INTEGER || count.as.integer >= TEXT_CACHE_LIMIT) {
    foreign_state_set(L, STATE_TEXTS, value_nil());
    count = value_integer(0);
  }
  vm_raw_set(L, foreign_state_table(L, STATE_TEXTS), text, value_userdata(type));
  foreign_state_set(L, STATE_TEXT_COUNT, value_integer(count.as.integer + 1));
}

static NOINLINE Userdata *parse_type(lua_State *L, int number, int argument_count) {
  Parse parse = {.wants_type = true};
  run_parser(L, &parse, number, argument_count);
  vm_push(L, value_userdata(parse.type));
  if (!argument_count && !parse.parser.has_defined) cache_text(L, argument(L, number), parse.type);
  L->top--;
  return parse.type;
}

static Userdata *check_type(lua_State *L, int number, int argument_count) {
  Value value = argument(L, number);
  if (value_is_foreign(value)) return value.as.userdata->foreign_type;
  if (value.tag != TAG_STRING) argument_type_error(L, number, "C type");
  Value type = argument_count ? value_nil() : foreign_state_find(L, STATE_TEXTS, value);
  if (!value_is_foreign_type(type)) type = value_userdata(parse_type(L, number, argument_count));
  value_store(&L->base[number - 1], type);
  return type.as.userdata;
}

Userdata *ffi_check_type(lua_State *L, int number) { return check_type(L, number, 0); }

Userdata *ffi_check_parameterised_type(lua_State *L) {
  return check_type(L, 1, MAXIMUM(argument_count(L) - 1, 0));
}
