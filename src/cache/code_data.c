#include "cache/code_data.h"

#include "base/build_identity.h"
#include "base/hash.h"
#include "front/stored_bytecode.h"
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

// Where a function's bytecode starts in the data; 0 if it has none.
typedef uint32_t StoredOffset;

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
  if (header.build == build_identity) return NULL;
  const char *fault = build_version_fault(header.build);
  return fault ? fault : CODE_DATA_OTHER_BUILD;
}

const char *code_data_check_source(CodeData data, const LoadInput *input) {
  Header header = header_of(data);
  bool matches =
      header.source_bytes == input->size_bytes &&
      (data.is_archived ||
       XXH128_isEqual(header.source_digest, XXH3_128bits(input->bytes, input->size_bytes)));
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
    stored_name_write(writer, upvalue->name);
    write_bytes(
        writer,
        (uint8_t[]){upvalue->is_register, upvalue->index, upvalue->declaration, upvalue->assigners},
        4);
  }
  write_number(writer, source->constant_count);
  for (uint32_t i = 0; i < source->constant_count; i++) {
    stored_name_write(writer, source->constants[i].name);
    write_constant(writer, source->constants[i].value);
  }
}

static void write_script(ByteWriter *writer, void *context) {
  const Script *script = context;
  load_job_require(writer->job, function_ensure_bytecode(script->functions[0]));
  Header header = {.magic = MAGIC,
                   .build = build_identity,
                   .source_bytes = script->source.length,
                   .source_digest = XXH3_128bits(script->source.bytes, script->source.length)};
  write_bytes(writer, &header, sizeof header);
  write_number(writer, (size_t)script->depth);
  write_number(writer, script->function_count);
  const ByteBuffer *output = &writer->output;
  size_t offsets = output->size_bytes;
  for (uint32_t i = 0; i < script->function_count; i++) {
    write_bytes(writer, &(StoredOffset){0}, sizeof(StoredOffset));
  }
  for (uint32_t i = 0; i < script->function_count; i++) write_info(writer, script->functions[i]);
  for (uint32_t i = 0; i < script->function_count; i++) {
    const Bytecode *bytecode = function_revive(script->functions[i]);
    if (!bytecode) continue;
    StoredOffset offset = (StoredOffset)output->size_bytes;
    memcpy(output->bytes + offsets + i * sizeof offset, &offset, sizeof offset);
    stored_bytecode_write(writer, bytecode);
  }
  if (output->size_bytes > UINT32_MAX) load_job_require(writer->job, NULL);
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
    const char *name = stored_name_read(reader);
    const uint8_t *fields = read_bytes(reader, 4);
    upvalues[i] = (UpvalueInfo){name, fields[0] != 0, fields[1], fields[2], fields[3]};
  }
  info->upvalues = upvalues;
  uint32_t count = info->source.constant_count = read_count(reader, 2);
  OuterConstant *constants = allocate_in_script(reader, count * sizeof *constants);
  for (uint32_t i = 0; i < count; i++) {
    constants[i].name = stored_name_read(reader);
    constants[i].value = read_constant(reader, 0);
  }
  info->source.constants = constants;
}

static void read_info(ByteReader *reader, uint32_t function_count, const char *offsets) {
  FunctionInfo *info = load_job_require(reader->job, script_add_function(reader->script));
  FunctionSource *source = &info->source;
  memcpy(&source->stored_offset, offsets + info->index * sizeof(StoredOffset),
         sizeof(StoredOffset));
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

static void read_script(LoadJob *job, void *context) {
  const CodeData *data = context;
  ByteReader reader = reader_create(job, data->bytes, data->size_bytes);
  read_bytes(&reader, sizeof(Header));
  Script *script = reader.script = job->result.script =
      load_job_require(job, script_create(header_of(*data).source_bytes));
  load_job_require(job, script_set_chunk_name(script, job->input->chunk_name));
  script->depth = (int)read_number(&reader);
  if (data->is_archived) {
    assert((uintptr_t)data->bytes % STORED_ALIGNMENT_BYTES == 0);
    script->stored_data = (const uint8_t *)data->bytes;
    script->stored_bytes = (uint32_t)data->size_bytes;
  }
  uint32_t count = read_count(&reader, sizeof(StoredOffset));
  const char *offsets = read_bytes(&reader, count * sizeof(StoredOffset));
  load_job_require(job, script_reserve_functions(script, count));
  for (uint32_t i = 0; i < count; i++) read_info(&reader, count, offsets);
  if (!count || !script->functions[0]->source.stored_offset) reader_check(&reader, "no top level");
  for (uint32_t i = 0; !data->is_archived && i < count; i++) {
    FunctionInfo *info = script->functions[i];
    if (info->source.stored_offset) info->bytecode = stored_bytecode_read(&reader, info);
  }
}

LoadResult code_data_read(CodeData data, const LoadInput *input) {
  return load_job_run(input, read_script, &data);
}
