#include "base/memory.h"
#include "front/chunk_format.h"
#include "front/load_job.h"
#include "front/standard_code.h"

typedef struct Writer {
  LoadJob *job;
  FunctionInfo *root;
  bool strip;
  char *bytes;
  size_t size_bytes;
  size_t capacity_bytes;
} Writer;

static void resize(Writer *writer, size_t capacity_bytes) {
  writer->bytes = load_job_require(
      writer->job,
      memory_resize(MEMORY_SCRATCH, writer->bytes, writer->capacity_bytes, capacity_bytes));
  writer->capacity_bytes = capacity_bytes;
}

static void write_bytes(Writer *writer, const void *bytes, size_t size_bytes) {
  size_t total_bytes = writer->size_bytes + size_bytes;
  if (total_bytes > writer->capacity_bytes) resize(writer, total_bytes * 2);
  memcpy(writer->bytes + writer->size_bytes, bytes, size_bytes);
  writer->size_bytes = total_bytes;
}

static void write_byte(Writer *writer, int byte) {
  write_bytes(writer, &(uint8_t){(uint8_t)byte}, 1);
}

static void write_number(Writer *writer, size_t number) {
  int shift = 0;
  while (number >> shift >= CHUNK_COUNT_END) shift += 7;
  for (; shift; shift -= 7) write_byte(writer, (int)(number >> shift) & (CHUNK_COUNT_END - 1));
  write_byte(writer, (int)number | CHUNK_COUNT_END);
}

static void write_string(Writer *writer, const String *string) {
  write_number(writer, string ? string->length + 1 : 0);
  if (string) write_bytes(writer, string->bytes, string->length);
}

static void write_constant(Writer *writer, Value value) {
  static const uint8_t kinds[] = {[TAG_NIL] = CHUNK_NIL,
                                  [TAG_FALSE] = CHUNK_FALSE,
                                  [TAG_TRUE] = CHUNK_TRUE,
                                  [TAG_INTEGER] = CHUNK_INTEGER,
                                  [TAG_FLOAT] = CHUNK_FLOAT};
  if (value.tag == TAG_STRING) {
    write_byte(writer, string_is_short(value.as.string) ? CHUNK_SHORT_STRING : CHUNK_LONG_STRING);
    write_string(writer, value.as.string);
    return;
  }
  write_byte(writer, kinds[value.tag]);
  if (tag_is_number(value.tag)) write_bytes(writer, &value.as, sizeof value.as);
}

static void write_lines(Writer *writer, const FunctionInfo *info, const Bytecode *bytecode,
                        const uint32_t *positions) {
  uint32_t length = bytecode->lines && !writer->strip ? bytecode->length : 0;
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
  for (int i = 0; i < listed.count; i++) {
    write_number(writer, listed.items[i].at);
    write_number(writer, (size_t)listed.items[i].line);
  }
}

static void write_names(Writer *writer, const FunctionInfo *info, const Bytecode *bytecode,
                        const uint32_t *positions) {
  uint32_t local_count = writer->strip ? 0 : bytecode->local_count;
  write_number(writer, local_count);
  for (uint32_t i = 0; i < local_count; i++) {
    write_string(writer, bytecode->locals[i].name);
    write_number(writer, positions[bytecode->locals[i].start_pc]);
    write_number(writer, positions[bytecode->locals[i].end_pc]);
  }
  size_t upvalue_count = writer->strip ? 0 : info->upvalue_count;
  write_number(writer, upvalue_count);
  for (size_t i = 0; i < upvalue_count; i++) write_string(writer, info->upvalues[i].name);
}

static void write_function(Writer *writer, FunctionInfo *info) {
  Arena *arena = &writer->job->arena;
  const Bytecode *bytecode = load_job_require(writer->job, function_ensure_bytecode(info));
  write_string(writer, info == writer->root && !writer->strip ? info->script->chunk_name : NULL);
  write_number(writer, (size_t)info->first_line);
  write_number(writer, (size_t)info->last_line);
  write_byte(writer, info->parameter_count);
  write_byte(writer, info->is_vararg);
  write_byte(writer, bytecode->frame_size);

  const uint32_t *positions = standard_positions(arena, bytecode->code, bytecode->length);
  size_t word_count = positions[bytecode->length];
  StandardWord *words = arena_allocate(arena, word_count * sizeof *words);
  standard_encode(bytecode, positions, words);
  write_number(writer, word_count);
  write_bytes(writer, words, word_count * sizeof *words);

  write_number(writer, bytecode->constant_count);
  for (uint32_t i = 0; i < bytecode->constant_count; i++) {
    write_constant(writer, bytecode->constants[i]);
  }
  write_number(writer, info->upvalue_count);
  for (int i = 0; i < info->upvalue_count; i++) {
    const UpvalueInfo *upvalue = &info->upvalues[i];
    write_bytes(writer, (uint8_t[]){upvalue->is_register, upvalue->index, upvalue->declaration}, 3);
  }
  write_number(writer, bytecode->child_count);
  for (uint32_t i = 0; i < bytecode->child_count; i++)
    write_function(writer, bytecode->children[i]);
  write_lines(writer, info, bytecode, positions);
  write_names(writer, info, bytecode, positions);
}

static void write_chunk(LoadJob *job, void *context) {
  Writer *writer = context;
  writer->job = job;
  write_bytes(writer, LUA_SIGNATURE, strlen(LUA_SIGNATURE));
  write_bytes(writer, (uint8_t[]){CHUNK_VERSION, CHUNK_FORMAT}, 2);
  write_bytes(writer, CHUNK_TRANSFER_CHECK, strlen(CHUNK_TRANSFER_CHECK));
  write_bytes(writer, (uint8_t[]){sizeof(StandardWord), sizeof(int64_t), sizeof(double)}, 3);
  write_bytes(writer, &(int64_t){CHUNK_SAMPLE_INTEGER}, sizeof(int64_t));
  write_bytes(writer, &(double){CHUNK_SAMPLE_FLOAT}, sizeof(double));
  write_byte(writer, writer->root->upvalue_count);
  write_function(writer, writer->root);
  resize(writer, writer->size_bytes);
}

char *chunk_write(FunctionInfo *info, bool strip, size_t *size_bytes) {
  Writer writer = {.root = info, .strip = strip};
  if (load_job_run(NULL, write_chunk, &writer).status != LOAD_OK) {
    memory_free(MEMORY_SCRATCH, writer.bytes, writer.capacity_bytes);
    return NULL;
  }
  *size_bytes = writer.size_bytes;
  return writer.bytes;
}
