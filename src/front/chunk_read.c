// Makes a script from a binary chunk of PUC Lua. Each function's instructions are translated into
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
    reader_refuse(reader, "not a binary chunk of Lua " DIALECT_NAME ": it is for LuaJIT");
  }
  expect(reader, LUA_SIGNATURE, strlen(LUA_SIGNATURE), "not a binary chunk");
  int version = read_byte(reader);
  if (version != DIALECT_CHUNK_VERSION) {
    reader_refuse(reader, load_job_format(reader->job, "version mismatch: it is for Lua %d.%d",
                                          version >> 4, version & 0xf));
  }
  for (const ChunkHeaderPart *part = chunk_header_parts(); part->bytes; part++) {
    expect(reader, part->bytes, part->size_bytes, part->mismatch);
  }
}

// Passes the gap before an array of 32-bit items.
static void align(ByteReader *reader) {
  if (!DIALECT_CHUNK_ALIGNS_ARRAYS) return;
  size_t offset = (size_t)((const char *)reader->cursor - reader->job->input->bytes);
  read_bytes(reader, -offset % sizeof(uint32_t));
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

static ChunkCode read_code(ByteReader *reader, Bytecode *draft, bool makes_table) {
  Arena *arena = &reader->job->arena;
  uint32_t count = read_count(reader, sizeof(StandardWord));
  size_t size_bytes = count * sizeof(StandardWord);
  align(reader);
  const StandardWord *words = arena_copy(arena, read_bytes(reader, size_bytes), size_bytes);
  DecodedCode decoded = standard_decode(arena, words, count, draft, makes_table);
  reader_check(reader, decoded.fault);
  draft->code = decoded.code;
  draft->length = decoded.length;
  return (ChunkCode){count, decoded};
}

// A word's index or its line, in the list of the lines that are too far from the one before.
static int64_t read_listed(ByteReader *reader) {
  if (!DIALECT_CHUNK_ALIGNS_ARRAYS) return read_number(reader);
  int32_t number;
  memcpy(&number, read_bytes(reader, sizeof number), sizeof number);
  return number;
}

static const int32_t *read_lines(ByteReader *reader, const ChunkCode *code, int32_t first_line) {
  uint32_t count = read_count(reader, 1);
  const int8_t *steps = read_bytes(reader, count);
  uint32_t listed_count = read_count(reader, 2);
  if (listed_count) align(reader);
  if (count && count != code->word_count) reader_check(reader, "lines do not match the code");
  int32_t *lines = count ? ARENA_NEW(&reader->job->arena, int32_t, code->decoded.length) : NULL;
  int64_t line = first_line;
  for (uint32_t at = 0; at < count; at++) {
    if (steps[at] != CHUNK_LINE_ELSEWHERE) {
      line += steps[at];
    } else {
      if (!listed_count-- || read_listed(reader) != at) reader_check(reader, "missing line");
      line = read_listed(reader);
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

// Only a chunk that luac joined from several files has more than one name.
static void read_chunk_name(ByteReader *reader, const FunctionInfo *info) {
  String *chunk_name = read_name(reader);
  if (info->index == 0) reader->script->chunk_name = chunk_name;
}

static FunctionInfo *read_function(ByteReader *reader, int depth) {
  LoadJob *job = reader->job;
  Script *script = reader->script;
  if (depth > job->input->depth_limit) load_job_fail(job, "C stack overflow");
  script->depth = MAXIMUM(script->depth, depth);
  FunctionInfo *info = load_job_require(job, script_add_function(script));
  if (!DIALECT_CHUNK_NAME_COMES_LAST) read_chunk_name(reader, info);
  info->first_line = (int32_t)read_number(reader);
  info->last_line = (int32_t)read_number(reader);
  Bytecode draft = {0};
  draft.parameter_count = info->parameter_count = read_byte(reader);
  int varargs = read_byte(reader);
  // The other flags say nothing about the function, only about how PUC Lua had loaded it.
  if (DIALECT_HAS_VARARG_TABLES) varargs &= CHUNK_HIDES_VARARGS | CHUNK_MAKES_VARARG_TABLE;
  draft.is_vararg = info->is_vararg = varargs != 0;
  draft.frame_size = read_byte(reader);
  ChunkCode code =
      read_code(reader, &draft, DIALECT_HAS_VARARG_TABLES && varargs & CHUNK_MAKES_VARARG_TABLE);
  read_constants(reader, &draft);
  UpvalueInfo *upvalues = read_upvalues(reader, info);

  draft.child_count = read_count(reader, 1);
  draft.children = ARENA_NEW(&job->arena, FunctionInfo *, draft.child_count);
  for (uint32_t i = 0; i < draft.child_count; i++)
    draft.children[i] = read_function(reader, depth + 1);
  info->descendant_count = script->function_count - info->index - 1;
  if (DIALECT_CHUNK_NAME_COMES_LAST) read_chunk_name(reader, info);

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
  reader.is_chunk = true;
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
