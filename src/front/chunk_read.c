// Nothing in a chunk is trusted: a count is believed only if the bytes for it are there, and each
// function goes through the verifier.
#include "front/chunk_format.h"
#include "front/load_job.h"
#include "front/standard_code.h"
#include "front/verify.h"

typedef struct Reader {
  LoadJob *job;
  Script *script;
  const uint8_t *cursor;
  const uint8_t *end;
  int levels_left;
} Reader;

static NORETURN void refuse(const Reader *reader, const char *reason) {
  const char *name = reader->job->input->chunk_name;
  if (*name == '@' || *name == '=') {
    name++;
  } else if (*name == LUA_SIGNATURE[0]) {
    name = "binary string";
  }
  load_job_fail(reader->job, "%s: bad binary format (%s)", name, reason);
}

static void refuse_if_damaged(const Reader *reader, const char *fault) {
  if (fault) refuse(reader, load_job_format(reader->job, "damaged chunk: %s", fault));
}

static void require_bytes(const Reader *reader, size_t size_bytes) {
  if (size_bytes > (size_t)(reader->end - reader->cursor)) refuse(reader, "truncated chunk");
}

static const void *take(Reader *reader, size_t size_bytes) {
  require_bytes(reader, size_bytes);
  reader->cursor += size_bytes;
  return reader->cursor - size_bytes;
}

static uint8_t read_byte(Reader *reader) { return *(const uint8_t *)take(reader, 1); }

static Payload read_payload(Reader *reader) {
  Payload payload;
  memcpy(&payload, take(reader, sizeof payload), sizeof payload);
  return payload;
}

static uint32_t read_number(Reader *reader) {
  for (uint32_t number = 0;;) {
    uint8_t byte = read_byte(reader);
    if (number > INT32_MAX >> 7) refuse_if_damaged(reader, "integer overflow");
    number = number << 7 | (byte & (CHUNK_COUNT_END - 1));
    if (byte & CHUNK_COUNT_END) return number;
  }
}

// The length of a list whose items take at least `item_bytes` each.
static uint32_t read_count(Reader *reader, size_t item_bytes) {
  uint32_t count = read_number(reader);
  require_bytes(reader, count * item_bytes);
  return count;
}

typedef String *StringMaker(Script *script, const char *bytes, size_t length, uint32_t hash);

// NULL where the chunk has no string.
static String *read_string(Reader *reader, StringMaker *make) {
  size_t length = read_number(reader);
  if (length-- == 0) return NULL;
  const char *bytes = take(reader, length);
  return load_job_require(reader->job,
                          make(reader->script, bytes, length, string_hash_bytes(bytes, length)));
}

static String *read_required_string(Reader *reader, StringMaker *make) {
  String *string = read_string(reader, make);
  if (!string) refuse_if_damaged(reader, "missing string");
  return string;
}

static void expect(Reader *reader, const void *bytes, size_t size_bytes, const char *reason) {
  if (memcmp(take(reader, size_bytes), bytes, size_bytes) != 0) refuse(reader, reason);
}

static void read_header(Reader *reader) {
  static const char luajit[] = "\x1bLJ";
  size_t size_bytes = (size_t)(reader->end - reader->cursor);
  if (size_bytes >= strlen(luajit) && !memcmp(reader->cursor, luajit, strlen(luajit))) {
    refuse(reader, "not a binary chunk of Lua 5.4: it is for LuaJIT");
  }
  expect(reader, LUA_SIGNATURE, strlen(LUA_SIGNATURE), "not a binary chunk");
  int version = read_byte(reader);
  if (version != CHUNK_VERSION) {
    refuse(reader, load_job_format(reader->job, "version mismatch: it is for Lua %d.%d",
                                   version >> 4, version & 0xf));
  }
  expect(reader, &(uint8_t){CHUNK_FORMAT}, 1, "format mismatch");
  expect(reader, CHUNK_TRANSFER_CHECK, strlen(CHUNK_TRANSFER_CHECK), "corrupted chunk");
  expect(reader, &(uint8_t){sizeof(StandardWord)}, 1, "Instruction size mismatch");
  expect(reader, &(uint8_t){sizeof(int64_t)}, 1, "lua_Integer size mismatch");
  expect(reader, &(uint8_t){sizeof(double)}, 1, "lua_Number size mismatch");
  expect(reader, &(int64_t){CHUNK_SAMPLE_INTEGER}, sizeof(int64_t), "integer format mismatch");
  expect(reader, &(double){CHUNK_SAMPLE_FLOAT}, sizeof(double), "float format mismatch");
}

static Value read_constant(Reader *reader) {
  switch (read_byte(reader)) {
    case CHUNK_NIL: return value_nil();
    case CHUNK_FALSE: return value_boolean(false);
    case CHUNK_TRUE: return value_boolean(true);
    case CHUNK_INTEGER: return (Value){read_payload(reader), TAG_INTEGER};
    case CHUNK_FLOAT: return (Value){read_payload(reader), TAG_FLOAT};
    case CHUNK_SHORT_STRING:
    case CHUNK_LONG_STRING: return value_string(read_required_string(reader, script_constant));
    default: refuse(reader, "damaged chunk: unknown kind of constant");
  }
}

static void read_constants(Reader *reader, Bytecode *draft) {
  draft->constant_count = read_count(reader, 1);
  Value *constants = ARENA_NEW(&reader->job->arena, Value, draft->constant_count);
  for (uint32_t i = 0; i < draft->constant_count; i++) {
    value_store(&constants[i], read_constant(reader));
  }
  draft->constants = constants;
}

static UpvalueInfo *read_upvalues(Reader *reader, FunctionInfo *info) {
  uint32_t count = read_count(reader, 3);
  if (count > UINT8_MAX) refuse_if_damaged(reader, "too many upvalues");
  UpvalueInfo *upvalues =
      load_job_require(reader->job, script_allocate(reader->script, count * sizeof *upvalues));
  for (uint32_t i = 0; i < count; i++) {
    const uint8_t *fields = take(reader, 3);
    upvalues[i] = (UpvalueInfo){NULL, fields[0] != 0, fields[1], fields[2]};
  }
  info->upvalue_count = (uint8_t)count;
  info->upvalues = upvalues;
  return upvalues;
}

// A function's code, as words and as instructions.
typedef struct Code {
  uint32_t word_count;
  DecodedCode decoded;
} Code;

static Code read_code(Reader *reader, Bytecode *draft) {
  Arena *arena = &reader->job->arena;
  uint32_t count = read_count(reader, sizeof(StandardWord));
  size_t size_bytes = count * sizeof(StandardWord);
  const StandardWord *words = arena_copy(arena, take(reader, size_bytes), size_bytes);
  DecodedCode decoded = standard_decode(arena, words, count, draft);
  refuse_if_damaged(reader, decoded.fault);
  draft->code = decoded.code;
  draft->length = decoded.length;
  return (Code){count, decoded};
}

static const int32_t *read_lines(Reader *reader, const Code *code, int32_t first_line) {
  uint32_t count = read_count(reader, 1);
  const int8_t *steps = take(reader, count);
  uint32_t listed_count = read_count(reader, 2);
  if (count && count != code->word_count) refuse_if_damaged(reader, "lines do not match the code");
  int32_t *lines = count ? ARENA_NEW(&reader->job->arena, int32_t, code->decoded.length) : NULL;
  int64_t line = first_line;
  for (uint32_t at = 0; at < count; at++) {
    if (steps[at] != CHUNK_LINE_ELSEWHERE) {
      line += steps[at];
    } else {
      if (!listed_count-- || read_number(reader) != at) refuse_if_damaged(reader, "missing line");
      line = read_number(reader);
    }
    if (line < 0 || line > INT32_MAX) refuse_if_damaged(reader, "line out of range");
    if (code->decoded.pcs[at] != STANDARD_NO_PC) lines[code->decoded.pcs[at]] = (int32_t)line;
  }
  if (listed_count) refuse_if_damaged(reader, "lines do not match the code");
  return lines;
}

static uint32_t read_pc(Reader *reader, const Code *code) {
  uint32_t at = read_number(reader);
  if (at > code->word_count || code->decoded.pcs[at] == STANDARD_NO_PC) {
    refuse_if_damaged(reader, "local variable outside the code");
  }
  return code->decoded.pcs[at];
}

static void read_locals(Reader *reader, const Code *code, Bytecode *draft) {
  draft->local_count = read_count(reader, 3);
  LocalVariable *locals = ARENA_NEW(&reader->job->arena, LocalVariable, draft->local_count);
  for (uint32_t i = 0; i < draft->local_count; i++) {
    locals[i].name = read_required_string(reader, script_string);
    locals[i].start_pc = read_pc(reader, code);
    locals[i].end_pc = read_pc(reader, code);
  }
  draft->locals = locals;
}

static FunctionInfo *read_function(Reader *reader) {
  if (--reader->levels_left < 0) load_job_fail(reader->job, "C stack overflow");
  LoadJob *job = reader->job;
  Script *script = reader->script;
  FunctionInfo *info = load_job_require(job, script_add_function(script));
  // Only a chunk that luac joined from several files has more than one name.
  String *chunk_name = read_string(reader, script_string);
  if (info->index == 0) script->chunk_name = chunk_name;
  info->first_line = (int32_t)read_number(reader);
  info->last_line = (int32_t)read_number(reader);
  Bytecode draft = {0};
  draft.parameter_count = info->parameter_count = read_byte(reader);
  draft.is_vararg = info->is_vararg = read_byte(reader) != 0;
  draft.frame_size = read_byte(reader);
  Code code = read_code(reader, &draft);
  read_constants(reader, &draft);
  UpvalueInfo *upvalues = read_upvalues(reader, info);

  draft.child_count = read_count(reader, 1);
  draft.children = ARENA_NEW(&job->arena, FunctionInfo *, draft.child_count);
  for (uint32_t i = 0; i < draft.child_count; i++) draft.children[i] = read_function(reader);
  info->descendant_count = script->function_count - info->index - 1;

  draft.lines = read_lines(reader, &code, info->first_line);
  read_locals(reader, &code, &draft);
  uint32_t name_count = read_count(reader, 1);
  if (name_count && name_count != info->upvalue_count) {
    refuse_if_damaged(reader, "names do not match the upvalues");
  }
  for (uint32_t i = 0; i < name_count; i++) upvalues[i].name = read_string(reader, script_string);

  refuse_if_damaged(reader, bytecode_verify(&job->arena, info, &draft));
  info->bytecode = load_job_require(job, bytecode_create(&draft));
  reader->levels_left++;
  return info;
}

static void load_chunk(LoadJob *job, void *unused) {
  (void)unused;
  const uint8_t *bytes = (const uint8_t *)job->input->bytes;
  Reader reader = {job, NULL, bytes, bytes + job->input->size_bytes, job->input->depth_limit};
  read_header(&reader);
  int upvalue_count = read_byte(&reader);
  reader.script = job->result.script = load_job_require(job, script_create(NULL, 0));
  if (read_function(&reader)->upvalue_count != upvalue_count) {
    refuse_if_damaged(&reader, "upvalues do not match the header");
  }
  script_complete(reader.script);
}

LoadResult chunk_read(const LoadInput *input) { return load_job_run(input, load_chunk, NULL); }
