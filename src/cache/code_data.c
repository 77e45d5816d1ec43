#include "cache/code_data.h"

#include "base/build_identity.h"
#include "base/hash.h"
#include "front/byte_reader.h"
#include "front/byte_writer.h"
#include "front/verify.h"
#include "model/retirement.h"

#define MAGIC \
  "\x1b"      \
  "Apolune"

// The first three fields keep their meaning in every release, so that any build can tell damage
// from another's data.
typedef struct Header {
  char magic[sizeof MAGIC - 1];
  uint64_t checksum;  // of everything after it
  uint64_t size_bytes;
  uint64_t build;
  uint64_t source_bytes;
  XXH128_hash_t source_digest;
} Header;

static uint64_t checksum_of(const char *bytes, size_t size_bytes) {
  size_t start = offsetof(Header, size_bytes);
  return hash_bytes(bytes + start, size_bytes - start, 0);
}

static Header header_of(CodeData data) {
  Header header;
  memcpy(&header, data.bytes, sizeof header);
  return header;
}

const char *code_data_check(CodeData data) {
  if (memcmp(data.bytes, MAGIC, MINIMUM(data.size_bytes, strlen(MAGIC))) != 0) {
    return CODE_DATA_FOREIGN;
  }
  if (data.size_bytes < sizeof(Header)) return CODE_DATA_TRUNCATED;
  Header header = header_of(data);
  if (data.size_bytes < header.size_bytes) return CODE_DATA_TRUNCATED;
  if (header.checksum != checksum_of(data.bytes, data.size_bytes)) return CODE_DATA_DAMAGED;
  return header.build == build_identity ? NULL : CODE_DATA_OTHER_BUILD;
}

const char *code_data_check_source(CodeData data, const LoadInput *input) {
  Header header = header_of(data);
  bool matches =
      header.source_bytes == input->size_bytes &&
      XXH128_isEqual(header.source_digest, XXH3_128bits(input->bytes, input->size_bytes));
  return matches ? NULL : CODE_DATA_OTHER_SOURCE;
}

// ---- Writing ----

static void write_info(ByteWriter *writer, const FunctionInfo *info) {
  const FunctionSource *source = &info->source;
  const size_t numbers[] = {(size_t)info->first_line,
                            (size_t)info->last_line,
                            info->descendant_count,
                            source->start,
                            source->end,
                            (size_t)source->start_line};
  for (size_t i = 0; i < COUNT_OF(numbers); i++) write_number(writer, numbers[i]);
  write_bytes(
      writer,
      (uint8_t[]){source->is_method, info->is_vararg, info->parameter_count, info->upvalue_count},
      4);
  for (int i = 0; i < info->upvalue_count; i++) {
    const UpvalueInfo *upvalue = &info->upvalues[i];
    write_string(writer, upvalue->name);
    write_bytes(writer, (uint8_t[]){upvalue->is_register, upvalue->index, upvalue->declaration}, 3);
  }
  write_number(writer, source->constant_count);
  for (uint32_t i = 0; i < source->constant_count; i++) {
    write_string(writer, source->constants[i].name);
    write_constant(writer, source->constants[i].value);
  }
}

static void write_bytecode(ByteWriter *writer, const Bytecode *bytecode) {
  write_number(writer, bytecode ? bytecode->length : 0);
  if (!bytecode) return;
  write_bytes(writer, bytecode->code, bytecode->length * sizeof *bytecode->code);
  write_bytes(writer, bytecode->lines, bytecode->length * sizeof *bytecode->lines);
  write_byte(writer, bytecode->frame_size);
  write_constants(writer, bytecode);
  write_number(writer, bytecode->local_count);
  for (uint32_t i = 0; i < bytecode->local_count; i++) {
    write_string(writer, bytecode->locals[i].name);
    write_number(writer, bytecode->locals[i].start_pc);
    write_number(writer, bytecode->locals[i].end_pc);
  }
}

static void write_script(ByteWriter *writer, void *context) {
  const Script *script = context;
  load_job_require(writer->job, function_ensure_bytecode(script->functions[0]));
  Header header = {.magic = MAGIC,
                   .build = build_identity,
                   .source_bytes = script->source->length,
                   .source_digest = XXH3_128bits(script->source->bytes, script->source->length)};
  write_bytes(writer, &header, sizeof header);
  write_number(writer, (size_t)script->depth);
  write_number(writer, script->function_count);
  for (uint32_t i = 0; i < script->function_count; i++) write_info(writer, script->functions[i]);
  for (uint32_t i = 0; i < script->function_count; i++) {
    write_bytecode(writer, function_revive(script->functions[i]));
  }
  const ByteBuffer *output = &writer->output;
  Header *written = (Header *)output->bytes;
  written->size_bytes = output->size_bytes;
  written->checksum = checksum_of(output->bytes, output->size_bytes);
}

ByteBuffer code_data_write(Script *script) { return writer_run(write_script, script); }

// ---- Reading ----

static void *allocate_in_script(const ByteReader *reader, size_t size_bytes) {
  return load_job_require(reader->job, script_allocate(reader->script, size_bytes));
}

static void read_captures(ByteReader *reader, FunctionInfo *info) {
  UpvalueInfo *upvalues = allocate_in_script(reader, info->upvalue_count * sizeof *upvalues);
  for (int i = 0; i < info->upvalue_count; i++) {
    String *name = read_required_string(reader, STRING_IS_NAME);
    const uint8_t *fields = read_bytes(reader, 3);
    upvalues[i] = (UpvalueInfo){name, fields[0] != 0, fields[1], fields[2]};
  }
  info->upvalues = upvalues;
  uint32_t count = info->source.constant_count = read_count(reader, 2);
  OuterConstant *constants = allocate_in_script(reader, count * sizeof *constants);
  for (uint32_t i = 0; i < count; i++) {
    constants[i].name = read_required_string(reader, STRING_IS_NAME);
    constants[i].value = read_constant(reader);
  }
  info->source.constants = constants;
}

static void read_info(ByteReader *reader, uint32_t function_count) {
  FunctionInfo *info = load_job_require(reader->job, script_add_function(reader->script));
  FunctionSource *source = &info->source;
  info->first_line = (int32_t)read_number(reader);
  info->last_line = (int32_t)read_number(reader);
  info->descendant_count = read_number(reader);
  source->start = read_number(reader);
  source->end = read_number(reader);
  source->start_line = (int32_t)read_number(reader);
  source->is_method = read_byte(reader) != 0;
  info->is_vararg = read_byte(reader) != 0;
  info->parameter_count = read_byte(reader);
  info->upvalue_count = read_byte(reader);
  if (info->descendant_count >= function_count - info->index || source->start > source->end ||
      source->end > reader->script->expected_bytes) {
    reader_check(reader, "function out of range");
  }
  read_captures(reader, info);
}

static const void *read_array(ByteReader *reader, size_t size_bytes) {
  return arena_copy(&reader->job->tree_arena, read_bytes(reader, size_bytes), size_bytes);
}

static void read_bytecode(ByteReader *reader, FunctionInfo *info) {
  Bytecode draft = {.length = read_number(reader),
                    .parameter_count = info->parameter_count,
                    .is_vararg = info->is_vararg};
  if (!draft.length) return;
  Arena *arena = &reader->job->tree_arena;
  const Arena before = *arena;
  draft.code = read_array(reader, draft.length * sizeof *draft.code);
  draft.lines = read_array(reader, draft.length * sizeof *draft.lines);
  draft.frame_size = read_byte(reader);
  read_constants(reader, &draft);
  draft.local_count = read_count(reader, 3);
  LocalVariable *locals = ARENA_NEW(arena, LocalVariable, draft.local_count);
  for (uint32_t i = 0; i < draft.local_count; i++) {
    locals[i].name = read_required_string(reader, STRING_IS_NAME);
    locals[i].start_pc = read_number(reader);
    locals[i].end_pc = read_number(reader);
  }
  draft.locals = locals;
  draft_children(arena, info, &draft);
  reader_check(reader, bytecode_verify(arena, info, &draft));
  info->bytecode = load_job_require(reader->job, bytecode_create(&draft));
  arena_reuse(arena, &before);
}

static void read_script(LoadJob *job, void *context) {
  const CodeData *data = context;
  ByteReader reader = reader_create(job, data->bytes, data->size_bytes);
  read_bytes(&reader, sizeof(Header));
  Script *script = reader.script = job->result.script =
      load_job_require(job, script_create(header_of(*data).source_bytes));
  load_job_require(job, script_set_chunk_name(script, job->input->chunk_name));
  script->depth = (int)read_number(&reader);
  uint32_t count = read_count(&reader, 1);
  for (uint32_t i = 0; i < count; i++) read_info(&reader, count);
  for (uint32_t i = 0; i < count; i++) read_bytecode(&reader, script->functions[i]);
  if (!count || !script->functions[0]->bytecode) reader_check(&reader, "no top level");
}

LoadResult code_data_read(CodeData data, const LoadInput *input) {
  return load_job_run(input, read_script, &data);
}
