// Writes and reads one function of code-cache data. Unlike a binary chunk, this holds our own
// instructions as they lie in memory, so there is nothing to translate.
#include "front/stored_bytecode.h"

#include "front/verify.h"

void stored_name_write(ByteWriter *writer, const char *name) {
  size_t size_bytes = strlen(name) + 1;
  write_number(writer, size_bytes);
  write_bytes(writer, name, size_bytes);
}

void stored_bytecode_write(ByteWriter *writer, const Bytecode *bytecode) {
  write_number(writer, bytecode->length);
  write_byte(writer, bytecode->frame_size);
  size_t gap_bytes = -(writer->output.size_bytes + 1) % STORED_ALIGNMENT_BYTES;
  write_bytes(writer, (uint8_t[STORED_ALIGNMENT_BYTES]){(uint8_t)gap_bytes}, 1 + gap_bytes);
  write_bytes(writer, bytecode->code, bytecode->length * sizeof *bytecode->code);
  write_bytes(writer, bytecode->lines, bytecode->length * sizeof *bytecode->lines);
  write_constants(writer, bytecode);
  write_number(writer, bytecode->local_count);
  for (uint32_t i = 0; i < bytecode->local_count; i++) {
    stored_name_write(writer, bytecode->locals[i].name);
    write_number(writer, bytecode->locals[i].start_pc);
    write_number(writer, bytecode->locals[i].end_pc);
  }
}

const char *stored_name_read(ByteReader *reader) {
  size_t size_bytes = read_number(reader);
  const char *name = read_bytes(reader, size_bytes);
  if (reader->script->stored_data) return name;
  if (!size_bytes) reader_check(reader, "missing name");
  return load_job_require(reader->job, script_name(reader->script, name, size_bytes - 1));
}

static const void *read_array(ByteReader *reader, size_t size_bytes) {
  const void *items = read_bytes(reader, size_bytes);
  return reader->script->stored_data ? items
                                     : arena_copy(&reader->job->tree_arena, items, size_bytes);
}

Bytecode *stored_bytecode_read(ByteReader *reader, const FunctionInfo *info) {
  Arena *arena = &reader->job->tree_arena;
  const Arena before = *arena;
  Bytecode draft = {.length = read_number(reader),
                    .parameter_count = info->parameter_count,
                    .is_vararg = info->is_vararg,
                    .borrows_code = reader->script->stored_data != NULL};
  draft.frame_size = read_byte(reader);
  read_bytes(reader, read_byte(reader));  // the gap that aligns the instructions
  draft.code = read_array(reader, draft.length * sizeof *draft.code);
  draft.lines = read_array(reader, draft.length * sizeof *draft.lines);
  read_constants(reader, &draft);
  draft.local_count = read_count(reader, 3);
  LocalVariable *locals = ARENA_NEW(arena, LocalVariable, draft.local_count);
  for (uint32_t i = 0; i < draft.local_count; i++) {
    locals[i].name = stored_name_read(reader);
    locals[i].start_pc = read_number(reader);
    locals[i].end_pc = read_number(reader);
  }
  draft.locals = locals;
  draft_children(arena, info, &draft);
  if (!draft.borrows_code) reader_check(reader, bytecode_verify(arena, info, &draft));
  Bytecode *bytecode = load_job_create_bytecode(reader->job, &draft, memcpy);
  arena_reuse(arena, &before);
  return bytecode;
}
