// Writes a function, and those inside it, as a binary chunk of PUC Lua: this is `string.dump`. Any
// that has no bytecode yet is compiled first. One of our instructions may take two of the format's
// words, so `positions` translates each pc that the debug information mentions.
#include "front/byte_writer.h"
#include "front/chunk_format.h"
#include "front/standard_code.h"

typedef struct ChunkRequest {
  FunctionInfo *root;
  bool strip;
} ChunkRequest;

// Leaves the gap before an array of 32-bit items.
static void align(ByteWriter *writer) {
  if (!DIALECT_CHUNK_ALIGNS_ARRAYS) return;
  write_bytes(writer, &(uint32_t){0}, -writer->output.size_bytes % sizeof(uint32_t));
}

static void write_lines(ByteWriter *writer, const ChunkRequest *dump, const FunctionInfo *info,
                        const Bytecode *bytecode, const uint32_t *positions) {
  uint32_t length = bytecode->lines && !dump->strip ? bytecode->length : 0;
  typedef struct {
    uint32_t at;
    int32_t line;
  } Listed;
  VECTOR(Listed) listed = {0};
  write_number(writer, positions[length]);
  int32_t previous_line = info->first_line;
  int run = 0;
  for (uint32_t pc = 0; pc < length; pc++) {
    int32_t line = bytecode->lines[pc];
    for (uint32_t at = positions[pc]; at < positions[pc + 1]; at++, previous_line = line) {
      int32_t step = line - previous_line;
      if (++run > CHUNK_LINE_STRIDE || step <= CHUNK_LINE_ELSEWHERE || step > INT8_MAX) {
        VECTOR_PUSH(&writer->job->arena, listed, (Listed){at, line});
        step = CHUNK_LINE_ELSEWHERE;
        run = 1;
      }
      write_byte(writer, step);
    }
  }
  write_number(writer, (size_t)listed.count);
  if (DIALECT_CHUNK_ALIGNS_ARRAYS && listed.count) {
    align(writer);
    write_bytes(writer, listed.items, (size_t)listed.count * sizeof(Listed));
    return;
  }
  for (int i = 0; i < listed.count; i++) {
    write_number(writer, listed.items[i].at);
    write_number(writer, (size_t)listed.items[i].line);
  }
}

static void write_names(ByteWriter *writer, const ChunkRequest *dump, const FunctionInfo *info,
                        const Bytecode *bytecode, const uint32_t *positions) {
  uint32_t local_count = dump->strip ? 0 : bytecode->local_count;
  write_number(writer, local_count);
  for (uint32_t i = 0; i < local_count; i++) {
    write_name(writer, bytecode->locals[i].name);
    write_number(writer, positions[bytecode->locals[i].start_pc]);
    write_number(writer, positions[bytecode->locals[i].end_pc]);
  }
  size_t upvalue_count = dump->strip ? 0 : info->upvalue_count;
  write_number(writer, upvalue_count);
  for (size_t i = 0; i < upvalue_count; i++) write_name(writer, info->upvalues[i].name);
}

static void write_function(ByteWriter *writer, const ChunkRequest *dump, FunctionInfo *info) {
  Arena *arena = &writer->job->arena;
  const Bytecode *bytecode = load_job_require(writer->job, function_ensure_bytecode(info));
  const String *chunk_name = dump->strip ? NULL : info->script->chunk_name;
  if (!DIALECT_CHUNK_NAME_COMES_LAST) write_string(writer, info == dump->root ? chunk_name : NULL);
  write_number(writer, (size_t)info->first_line);
  write_number(writer, (size_t)info->last_line);
  write_byte(writer, info->parameter_count);
  write_byte(writer, code_makes_vararg_table(bytecode->code) ? CHUNK_MAKES_VARARG_TABLE
                     : info->is_vararg                       ? CHUNK_HIDES_VARARGS
                                                             : 0);
  write_byte(writer, bytecode->frame_size);

  const uint32_t *positions = standard_positions(arena, bytecode->code, bytecode->length);
  size_t word_count = positions[bytecode->length];
  StandardWord *words = arena_allocate(arena, word_count * sizeof *words);
  standard_encode(bytecode, positions, words);
  write_number(writer, word_count);
  align(writer);
  write_bytes(writer, words, word_count * sizeof *words);

  write_constants(writer, bytecode);
  write_number(writer, info->upvalue_count);
  for (int i = 0; i < info->upvalue_count; i++) {
    const UpvalueInfo *upvalue = &info->upvalues[i];
    write_bytes(writer, (uint8_t[]){upvalue->is_register, upvalue->index, upvalue->declaration}, 3);
  }
  write_number(writer, bytecode->child_count);
  for (uint32_t i = 0; i < bytecode->child_count; i++)
    write_function(writer, dump, bytecode->children[i]);
  if (DIALECT_CHUNK_NAME_COMES_LAST) write_string(writer, chunk_name);
  write_lines(writer, dump, info, bytecode, positions);
  write_names(writer, dump, info, bytecode, positions);
}

static void write_chunk(ByteWriter *writer, void *context) {
  const ChunkRequest *dump = context;
  writer->is_chunk = true;
  write_bytes(writer, LUA_SIGNATURE, strlen(LUA_SIGNATURE));
  write_byte(writer, DIALECT_CHUNK_VERSION);
  for (const ChunkHeaderPart *part = chunk_header_parts(); part->bytes; part++) {
    write_bytes(writer, part->bytes, part->size_bytes);
  }
  write_byte(writer, dump->root->upvalue_count);
  write_function(writer, dump, dump->root);
}

ByteBuffer chunk_write(FunctionInfo *info, bool strip) {
  return writer_run(write_chunk, &(ChunkRequest){info, strip});
}
