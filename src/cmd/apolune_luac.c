// `apolune-luac`, which is `luac` in Lua's own prefix: it checks, lists and precompiles files.
//
// Each file is loaded onto the stack before anything is written, so the output may be one of them.
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "apolune.h"
#include "front/compile.h"
#include "lauxlib.h"
#include "lualib.h"
#include "model/runtime.h"
#include "model/thread.h"

#define DEFAULT_OUTPUT "luac.out"

typedef struct Request {
  const char *program;
  const char *output;  // NULL for standard output
  bool only_parses;
  bool strips;
  bool shows_version;
  int listing_level;
  char *const *files;  // ends in NULL; "-" is standard input
} Request;

// ---- The command line ----

static bool refuse(const Request *request, const char *format, const char *word) {
  fprintf(stderr, "%s: ", request->program);
  fprintf(stderr, format, word);
  fprintf(stderr,
          "\nusage: %s [options] [files]\n"
          "  -l       list the bytecode; twice, also the constants, locals and upvalues\n"
          "  -o FILE  write to FILE, not to " DEFAULT_OUTPUT
          "; - is standard output\n"
          "  -p       only check the files, and write nothing\n"
          "  -s       leave out line numbers and the names of variables\n"
          "  -v       print the version\n"
          "  --       end the options\n"
          "  -        end the options, and read standard input\n",
          request->program);
  return false;
}

static bool read_request(Request *request, char *const *words) {
  while (*words && (*words)[0] == '-' && (*words)[1]) {
    const char *word = *words++;
    if (strcmp(word, "--") == 0) break;
    switch (word[2] ? 0 : word[1]) {
      case 'l': request->listing_level++; break;
      case 'p': request->only_parses = true; break;
      case 's': request->strips = true; break;
      case 'v': request->shows_version = true; break;
      case 'o': {
        const char *file = *words++;
        if (!file || !*file || (file[0] == '-' && file[1]))
          return refuse(request, "'%s' needs argument", word);
        request->output = file[0] == '-' ? NULL : file;
        break;
      }
      default: return refuse(request, "unrecognized option '%s'", word);
    }
  }
  request->files = words;
  if (!*words && (request->listing_level || request->only_parses)) {
    static char *const earlier_output[] = {DEFAULT_OUTPUT, NULL};
    request->files = earlier_output;
    request->only_parses = true;
  }
  return *request->files || request->shows_version || refuse(request, "%s", "no input files given");
}

// ---- Listing ----

static void list_tables(const FunctionInfo *info, const Bytecode *bytecode) {
  printf("constants: %u\n", bytecode->constant_count);
  for (uint32_t i = 0; i < bytecode->constant_count; i++) {
    printf("%4u  ", i);
    bytecode_print_constant(bytecode->constants[i], stdout);
    putchar('\n');
  }
  printf("locals: %u\n", bytecode->local_count);
  for (uint32_t i = 0; i < bytecode->local_count; i++) {
    const LocalVariable *local = &bytecode->locals[i];
    printf("%4u  %s, from %u to before %u\n", i, local->name ? local->name : "?", local->start_pc,
           local->end_pc);
  }
  printf("upvalues: %d\n", info->upvalue_count);
  for (int i = 0; i < info->upvalue_count; i++) {
    const UpvalueInfo *upvalue = &info->upvalues[i];
    printf("%4d  %s, from %c%d\n", i, upvalue->name ? upvalue->name : "?",
           upvalue->is_register ? 'r' : 'u', upvalue->index);
  }
}

// For the function on top of the stack.
static void list(lua_State *L, const Request *request) {
  const Script *script = L->top[-1].as.closure->info->script;
  for (uint32_t i = 0; i < script->function_count; i++) {
    const Bytecode *bytecode = function_ensure_bytecode(script->functions[i]);
    if (!bytecode) return (void)luaL_error(L, "not enough memory");
    putchar('\n');
    bytecode_print(script->functions[i], bytecode, stdout);
    if (request->listing_level > 1) list_tables(script->functions[i], bytecode);
  }
}

// ---- Writing ----

// Calls a function of the string library with the top two values.
static void call_string_function(lua_State *L, const char *name) {
  luaL_requiref(L, LUA_STRLIBNAME, luaopen_string, false);
  lua_getfield(L, -1, name);
  lua_insert(L, -4);
  lua_pop(L, 1);
  lua_call(L, 2, 1);
}

// Replaces the function on top by its binary chunk.
static void dump(lua_State *L, const Request *request) {
  lua_pushboolean(L, request->strips);
  call_string_function(L, "dump");
}

// Replaces the top `count` chunks by one that runs them in order. It holds each as a string and
// loads it, since a script has only one name, and each file must keep its own for messages.
static void combine(lua_State *L, const Request *request, int count) {
  int first = lua_gettop(L) - count + 1;
  for (int i = 0; i < count; i++) {
    lua_pushliteral(L, "load(%q, nil, 'b', _ENV)(...)\n");
    lua_pushvalue(L, first + i);
    call_string_function(L, "format");
    lua_replace(L, first + i);
  }
  lua_pushliteral(L, "local load = load\n");
  lua_insert(L, first);
  lua_concat(L, count + 1);
  size_t size_bytes;
  const char *text = lua_tolstring(L, -1, &size_bytes);
  if (luaL_loadbuffer(L, text, size_bytes, "=(luac)") != LUA_OK) lua_error(L);
  dump(L, request);
}

// For the chunk on top of the stack.
static void write_output(lua_State *L, const Request *request) {
  size_t size_bytes;
  const char *chunk = lua_tolstring(L, -1, &size_bytes);
  const char *name = request->output ? request->output : "stdout";
  FILE *file = request->output ? fopen(name, "wb") : stdout;
  if (!file) return (void)luaL_error(L, "cannot open %s: %s", name, strerror(errno));
  bool is_written = fwrite(chunk, 1, size_bytes, file) == size_bytes;
  is_written &= fclose(file) == 0;
  if (!is_written) luaL_error(L, "cannot write %s: %s", name, strerror(errno));
}

static int run(lua_State *L) {
  const Request *request = lua_touserdata(L, 1);
  int count = 0;
  for (char *const *file = request->files; *file; file++, count++) {
    luaL_checkstack(L, LUA_MINSTACK, "too many input files");
    if (luaL_loadfile(L, strcmp(*file, "-") == 0 ? NULL : *file) != LUA_OK) return lua_error(L);
    if (request->listing_level) list(L, request);
    if (!request->only_parses) dump(L, request);
  }
  if (request->only_parses || !count) return 0;
  if (count > 1) combine(L, request, count);
  write_output(L, request);
  return 0;
}

int main(int word_count, char **words) {
  Request request = {word_count > 0 && *words[0] ? words[0] : "luac", DEFAULT_OUTPUT};
  if (!read_request(&request, words + (word_count > 0))) return EXIT_FAILURE;
  if (request.shows_version) printf("%s  Apolune %s\n", LUA_RELEASE, APOLUNE_VERSION);
  // No program runs, so APOLUNE_OPTIONS has nothing to say.
  runtime.options = (Options){.jit = JIT_OFF};
  runtime.command.has_set_options = true;
  lua_State *L = luaL_newstate();
  if (!L) {
    fprintf(stderr, "%s: not enough memory\n", request.program);
    return EXIT_FAILURE;
  }
  lua_pushcfunction(L, run);
  lua_pushlightuserdata(L, &request);
  bool succeeded = lua_pcall(L, 1, 0, 0) == LUA_OK;
  if (!succeeded) fprintf(stderr, "%s: %s\n", request.program, lua_tostring(L, -1));
  lua_close(L);
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
