// Prints what a symbol stands for, such as the keys of a shape, since its index would tell a reader
// nothing. The names of helpers, routines and built-ins come from their tables.
#include "jit/symbol_print.h"

#include "front/compile.h"
#include "model/builtins.h"
#include "model/helpers.h"

enum { SHOWN_KEY_COUNT = 6 };

#define AS_NAME(name, ...) #name,
static const char *const symbol_names[] = {SYMBOL_KINDS(AS_NAME)};
static const char *const helper_names[] = {HELPERS(AS_NAME)};
static const char *const routine_names[] = {ROUTINES(AS_NAME)};
static const char *const builtin_names[] = {BUILTINS(AS_NAME)};
static const char *const reason_names[] = {EXIT_REASONS(AS_NAME)};
#undef AS_NAME

const char *helper_name(uint32_t helper) { return helper_names[helper]; }
const char *exit_reason_name(ExitReason reason) { return reason_names[reason]; }

void position_print(const FunctionInfo *info, int32_t pc, FILE *out) {
  char name[LUA_IDSIZE] = "?";
  const String *chunk_name = info->script->chunk_name;
  if (chunk_name) chunk_short_name(chunk_name->bytes, chunk_name->length, name);
  const int32_t *lines = pc >= 0 ? LOAD_ACQUIRE(info->bytecode)->lines : NULL;
  fprintf(out, "%s:%d", name, lines ? lines[pc] : info->first_line);
}

static void print_shape(const Shape *shape, FILE *out) {
  fputs(shape->is_frozen ? "frozen_shape{" : "shape{", out);
  for (uint32_t slot = 0; slot < MINIMUM(shape->count, SHOWN_KEY_COUNT); slot++) {
    if (slot) fputc(',', out);
    bytecode_print_constant(value_string(shape->keys[slot].as.string), out);
  }
  fputs(shape->count > SHOWN_KEY_COUNT ? ",...}" : "}", out);
}

static void print_string(const char *before, String *string, const char *after, FILE *out) {
  fputs(before, out);
  bytecode_print_constant(value_string(string), out);
  fputs(after, out);
}

void symbol_print(Symbol symbol, const JobBindings *bindings, FILE *out) {
  uint32_t index = symbol.index;
  switch (symbol.kind) {
    case SYMBOL_STRING: print_string("", bindings->strings.items[index], "", out); break;
    case SYMBOL_STRING_HASH: print_string("hash(", bindings->strings.items[index], ")", out); break;
    case SYMBOL_KEY_CHECK: print_string("check(", bindings->strings.items[index], ")", out); break;
    case SYMBOL_ATOM_ID: print_string("atom_id(", bindings->strings.items[index], ")", out); break;
    case SYMBOL_SHAPE: print_shape(bindings->shapes.items[index], out); break;
    case SYMBOL_FUNCTION:
    case SYMBOL_FUNCTION_ID:
      fputs(symbol.kind == SYMBOL_FUNCTION ? "function(" : "function_id(", out);
      position_print(bindings->functions.items[index], -1, out);
      fputc(')', out);
      break;
    case SYMBOL_BUILTIN: fprintf(out, "builtin(%s)", builtin_names[index]); break;
    case SYMBOL_HELPER: fprintf(out, "helper(%s)", helper_names[index]); break;
    case SYMBOL_ROUTINE:
    case SYMBOL_ROUTINE_ADDRESS: fprintf(out, "routine(%s)", routine_names[index]); break;
    case SYMBOL_TABLES:
      fputs(index == offsetof(HelperTables, type_names)     ? "type_names"
            : index == offsetof(HelperTables, byte_strings) ? "byte_strings"
                                                            : "helper_addresses",
            out);
      break;
    default: fputs(symbol_names[symbol.kind], out); break;
  }
}
