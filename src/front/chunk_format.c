// The header of a binary chunk: its format, bytes that a text transfer would change, and the sizes
// and encodings of the types that it holds as they lie in memory.
#include "front/chunk_format.h"

#include "front/standard_code.h"

#define PART(type, value, mismatch) {&(const type){value}, sizeof(type), mismatch}
#define SIZE_OF(type, name) PART(uint8_t, sizeof(type), name " size mismatch")
#define SAMPLE(type, value, name) PART(type, value, name " format mismatch")
#define FIRST_PARTS \
  PART(uint8_t, 0, "format mismatch"), {"\x19\x93\r\n\x1a\n", 6, "corrupted chunk"}

static const ChunkHeaderPart sizes_then_samples[] = {
    FIRST_PARTS,
    SIZE_OF(StandardWord, "Instruction"),
    SIZE_OF(int64_t, "lua_Integer"),
    SIZE_OF(double, "lua_Number"),
    SAMPLE(int64_t, 0x5678, "integer"),
    SAMPLE(double, 370.5, "float"),
    {NULL},
};

static const ChunkHeaderPart every_type_sampled[] = {
    FIRST_PARTS,
    SIZE_OF(int32_t, "int"),
    SAMPLE(int32_t, -0x5678, "int"),
    SIZE_OF(StandardWord, "instruction"),
    SAMPLE(StandardWord, 0x12345678, "instruction"),
    SIZE_OF(int64_t, "Lua integer"),
    SAMPLE(int64_t, -0x5678, "Lua integer"),
    SIZE_OF(double, "Lua number"),
    SAMPLE(double, -370.5, "Lua number"),
    {NULL},
};

const ChunkHeaderPart *chunk_header_parts(void) {
  return DIALECT_CHUNK_SAMPLES_EVERY_TYPE ? every_type_sampled : sizes_then_samples;
}
