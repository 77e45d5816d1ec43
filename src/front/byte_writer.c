// Encodes counts, strings and constants, in the forms that chunk_format.h describes. The writing
// runs as a load job, so that running out of memory jumps out of it and no caller tests a result.
#include "front/byte_writer.h"

#include "front/chunk_format.h"

void write_bytes(ByteWriter *writer, const void *bytes, size_t size_bytes) {
  if (!byte_buffer_append(&writer->output, bytes, size_bytes)) load_job_require(writer->job, NULL);
}

void write_byte(ByteWriter *writer, int byte) { write_bytes(writer, &(uint8_t){(uint8_t)byte}, 1); }

void write_number(ByteWriter *writer, uint64_t number) {
  int end_mark = writer->is_chunk ? DIALECT_CHUNK_COUNT_END : CHUNK_COUNT_MARK;
  int shift = 0;
  while (number >> shift >= CHUNK_COUNT_MARK) shift += 7;
  for (; shift >= 0; shift -= 7) {
    int mark = shift ? end_mark ^ CHUNK_COUNT_MARK : end_mark;
    write_byte(writer, (int)(number >> shift & (CHUNK_COUNT_MARK - 1)) | mark);
  }
}

// The number of an equal string that has been written, from 1. If there is none, this one gets the
// next number, and the answer is 0.
static size_t number_of_earlier(ByteWriter *writer, const char *bytes, size_t length) {
  Arena *arena = &writer->job->arena;
  uint64_t key = (uint64_t)length << 32 | string_hash_bytes(bytes, length);
  for (uint32_t collision_count = 0;; collision_count++) {
    uintptr_t *number = word_map_place(arena, &writer->string_numbers, key, collision_count);
    if (!*number) {
      VECTOR_PUSH(arena, writer->strings, bytes);
      *number = (uintptr_t)writer->strings.count;
      return 0;
    }
    const char *earlier = writer->strings.items[*number - 1];
    if (earlier == bytes || !memcmp(earlier, bytes, length)) return *number;
  }
}

// `bytes` end in a zero, or are NULL.
static void write_text(ByteWriter *writer, const char *bytes, size_t length) {
  bool is_shared = DIALECT_CHUNK_SHARES_STRINGS && writer->is_chunk;
  size_t earlier = is_shared && bytes ? number_of_earlier(writer, bytes, length) : 0;
  if (bytes && !earlier) {
    write_number(writer, length + 1);
    write_bytes(writer, bytes, length + is_shared);
    return;
  }
  write_number(writer, 0);
  if (is_shared) write_number(writer, earlier);
}

void write_string(ByteWriter *writer, const String *string) {
  write_text(writer, string ? string->bytes : NULL, string ? string->length : 0);
}

void write_name(ByteWriter *writer, const char *name) {
  write_text(writer, name, name ? strlen(name) : 0);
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
  if (DIALECT_CHUNK_PACKS_INTEGERS && writer->is_chunk && value.tag == TAG_INTEGER) {
    // The sign goes in the lowest bit, so that small negative numbers are short too.
    write_number(writer, value.as.integer < 0 ? ~(value.as.bits << 1) : value.as.bits << 1);
  } else if (tag_is_number(value.tag)) {
    write_bytes(writer, &value.as, sizeof value.as);
  }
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
