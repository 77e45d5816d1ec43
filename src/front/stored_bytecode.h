// One function's bytecode as code-cache data holds it. Instructions and lines are aligned, and
// names end in a zero byte, so that data which is never freed can be used where it lies.
#pragma once

#include "front/byte_reader.h"
#include "front/byte_writer.h"

// Data that is used in place must start at a multiple of this.
enum { STORED_ALIGNMENT_BYTES = sizeof(Instruction) };

void stored_name_write(ByteWriter *writer, const char *name);
void stored_bytecode_write(ByteWriter *writer, const Bytecode *bytecode);

// If the reader's script has `stored_data`, the results of these point into it. Otherwise they are
// copies, and the bytecode is verified.
const char *stored_name_read(ByteReader *reader);
Bytecode *stored_bytecode_read(ByteReader *reader, const FunctionInfo *info);
