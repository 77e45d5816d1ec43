// Encodes counts, strings and constants, in the forms that chunk_format.h describes. The writing
// runs as a load job, so that running out of memory jumps out of it and no caller tests a result.
#include "front/byte_writer.h"

#include "front/chunk_format.h"

void write_bytes(ByteWriter *writer, const void *bytes, size_t size_bytes) {
  if (!byte_buffer_append(&writer->output, bytes, size_bytes)) load_job_require(writer->job, NULL);
}

void write_byte(ByteWriter *writer, int byte) { write_bytes(writer, &(uint8_t){(uint8_t)byte}, 1); }

void write_number(ByteWriter *writer, size_t number) {
  int shift = 0;
  while (number >> shift >= CHUNK_COUNT_END) shift += 7;
  for (; shift; shift -= 7) write_byte(writer, (int)(number >> shift) & (CHUNK_COUNT_END - 1));
  write_byte(writer, (int)number | CHUNK_COUNT_END);
}

void write_string(ByteWriter *writer, const String *string) {
  write_number(writer, string ? string->length + 1 : 0);
  if (string) write_bytes(writer, string->bytes, string->length);
}

void write_name(ByteWriter *writer, const char *name) {
  write_number(writer, name ? strlen(name) + 1 : 0);
  if (name) write_bytes(writer, name, strlen(name));
}

void write_constant(ByteWriter *writer, Value value) {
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

void write_constants(ByteWriter *writer, const Bytecode *bytecode) {
  write_number(writer, bytecode->constant_count);
  for (uint32_t i = 0; i < bytecode->constant_count; i++) {
    write_constant(writer, bytecode->constants[i]);
  }
}

typedef struct WriterTask {
  ByteWriter writer;
  void (*write)(ByteWriter *writer, void *context);
  void *context;
} WriterTask;

static void perform(LoadJob *job, void *context) {
  WriterTask *task = context;
  task->writer.job = job;
  task->write(&task->writer, task->context);
}

ByteBuffer writer_run(void (*write)(ByteWriter *writer, void *context), void *context) {
  WriterTask task = {.write = write, .context = context};
  if (load_job_run(NULL, perform, &task).status != LOAD_OK) byte_buffer_free(&task.writer.output);
  return task.writer.output;
}
