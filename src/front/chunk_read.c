// Makes a script from a binary chunk of Lua 5.4. Each function's instructions are translated into
// ours (standard_code.h), and its lines and local variables are renumbered to match.
//
// Nothing in a chunk is trusted: a count is believed only if the bytes for it are there, and each
// function goes through the verifier.
#include "front/byte_reader.h"
#include "front/chunk_format.h"
#include "front/standard_code.h"
#include "front/verify.h"

static void expect(ByteReader *reader, const void *bytes, size_t size_bytes, const char *reason) {
  if (memcmp(read_bytes(reader, size_bytes), bytes, size_bytes) != 0) reader_refuse(reader, reason);
}

static void read_header(ByteReader *reader) {
  static const char luajit[] = "\x1bLJ";
  size_t size_bytes = (size_t)(reader->end - reader->cursor);
  if (size_bytes >= strlen(luajit) && !memcmp(reader->cursor, luajit, strlen(luajit))) {
    reader_refuse(reader, "not a binary chunk of Lua 5.4: it is for LuaJIT");
  }
  expect(reader, LUA_SIGNATURE, strlen(LUA_SIGNATURE), "not a binary chunk");
  int version = read_byte(reader);
  if (version != CHUNK_VERSION) {
    reader_refuse(reader, load_job_format(reader->job, "version mismatch: it is for Lua %d.%d",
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

static UpvalueInfo *read_upvalues(ByteReader *reader, FunctionInfo *info) {
  uint32_t count = read_count(reader, 3);
  if (count > UINT8_MAX) reader_check(reader, "too many upvalues");
  UpvalueInfo *upvalues =
      load_job_require(reader->job, script_allocate(reader->script, count * sizeof *upvalues));
  for (uint32_t i = 0; i < count; i++) {
    const uint8_t *fields = read_bytes(reader, 3);
    upvalues[i] = (UpvalueInfo){NULL, fields[0] != 0, fields[1], fields[2]};
  }
  info->upvalue_count = (uint8_t)count;
  info->upvalues = upvalues;
  return upvalues;
}

// A function's code, as words and as instructions.
typedef struct ChunkCode {
  uint32_t word_count;
  DecodedCode decoded;
} ChunkCode;

static ChunkCode read_code(ByteReader *reader, Bytecode *draft) {
  Arena *arena = &reader->job->arena;
  uint32_t count = read_count(reader, sizeof(StandardWord));
  size_t size_bytes = count * sizeof(StandardWord);
  const StandardWord *words = arena_copy(arena, read_bytes(reader, size_bytes), size_bytes);
  DecodedCode decoded = standard_decode(arena, words, count, draft);
  reader_check(reader, decoded.fault);
  draft->code = decoded.code;
  draft->length = decoded.length;
  return (ChunkCode){count, decoded};
}

static const int32_t *read_lines(ByteReader *reader, const ChunkCode *code, int32_t first_line) {
  uint32_t count = read_count(reader, 1);
  const int8_t *steps = read_bytes(reader, count);
  uint32_t listed_count = read_count(reader, 2);
  if (count && count != code->word_count) reader_check(reader, "lines do not match the code");
  int32_t *lines = count ? ARENA_NEW(&reader->job->arena, int32_t, code->decoded.length) : NULL;
  int64_t line = first_line;
  for (uint32_t at = 0; at < count; at++) {
    if (steps[at] != CHUNK_LINE_ELSEWHERE) {
      line += steps[at];
    } else {
      if (!listed_count-- || read_number(reader) != at) reader_check(reader, "missing line");
      line = read_number(reader);
    }
    if (line < 0 || line > INT32_MAX) reader_check(reader, "line out of range");
    if (code->decoded.pcs[at] != STANDARD_NO_PC) lines[code->decoded.pcs[at]] = (int32_t)line;
  }
  if (listed_count) reader_check(reader, "lines do not match the code");
  return lines;
}

static uint32_t read_pc(ByteReader *reader, const ChunkCode *code) {
  uint32_t at = read_number(reader);
  if (at > code->word_count || code->decoded.pcs[at] == STANDARD_NO_PC) {
    reader_check(reader, "local variable outside the code");
  }
  return code->decoded.pcs[at];
}

static void read_locals(ByteReader *reader, const ChunkCode *code, Bytecode *draft) {
  draft->local_count = read_count(reader, 3);
  LocalVariable *locals = ARENA_NEW(&reader->job->arena, LocalVariable, draft->local_count);
  for (uint32_t i = 0; i < draft->local_count; i++) {
    locals[i].name = read_required_name(reader)->bytes;
    locals[i].start_pc = read_pc(reader, code);
    locals[i].end_pc = read_pc(reader, code);
  }
  draft->locals = locals;
}

static FunctionInfo *read_function(ByteReader *reader, int depth) {
  LoadJob *job = reader->job;
  Script *script = reader->script;
  if (depth > job->input->depth_limit) load_job_fail(job, "C stack overflow");
  script->depth = MAXIMUM(script->depth, depth);
  FunctionInfo *info = load_job_require(job, script_add_function(script));
  // Only a chunk that luac joined from several files has more than one name.
  String *chunk_name = read_name(reader);
  if (info->index == 0) script->chunk_name = chunk_name;
  info->first_line = (int32_t)read_number(reader);
  info->last_line = (int32_t)read_number(reader);
  Bytecode draft = {0};
  draft.parameter_count = info->parameter_count = read_byte(reader);
  draft.is_vararg = info->is_vararg = read_byte(reader) != 0;
  draft.frame_size = read_byte(reader);
  ChunkCode code = read_code(reader, &draft);
  read_constants(reader, &draft);
  UpvalueInfo *upvalues = read_upvalues(reader, info);

  draft.child_count = read_count(reader, 1);
  draft.children = ARENA_NEW(&job->arena, FunctionInfo *, draft.child_count);
  for (uint32_t i = 0; i < draft.child_count; i++)
    draft.children[i] = read_function(reader, depth + 1);
  info->descendant_count = script->function_count - info->index - 1;

  draft.lines = read_lines(reader, &code, info->first_line);
  read_locals(reader, &code, &draft);
  uint32_t name_count = read_count(reader, 1);
  if (name_count && name_count != info->upvalue_count) {
    reader_check(reader, "names do not match the upvalues");
  }
  for (uint32_t i = 0; i < name_count; i++) {
    const String *name = read_name(reader);
    upvalues[i].name = name ? name->bytes : NULL;
  }

  reader_check(reader, bytecode_verify(&job->arena, info, &draft));
  info->bytecode = load_job_create_bytecode(job, &draft, memcpy);
  return info;
}

static void load_chunk(LoadJob *job, void *unused) {
  (void)unused;
  const LoadInput *input = job->input;
  ByteReader reader = reader_create(job, input->bytes, input->size_bytes);
  read_header(&reader);
  int upvalue_count = read_byte(&reader);
  load_job_check_size(job, input->size_bytes);
  reader.script = job->result.script = load_job_require(job, script_create(input->size_bytes));
  reader.script->is_binary = true;
  if (read_function(&reader, 1)->upvalue_count != upvalue_count) {
    reader_check(&reader, "upvalues do not match the header");
  }
  load_job_require(job, script_set_source(reader.script, input->bytes, input->size_bytes));
  script_complete(reader.script);
}

LoadResult chunk_read(const LoadInput *input) { return load_job_run(input, load_chunk, NULL); }
