// Turns machine code into text for --dump=code. Capstone does the decoding. It is loaded only when
// a listing is wanted, so Apolune neither links with it nor needs its headers.
#pragma once

#include <stdio.h>

#include "jit/job.h"
#include "jit/output.h"

// Lists the linked `output` by offsets from its start, and names the symbols and exits that its
// instructions refer to. Without Capstone it says so, and prints the bytes in hexadecimal.
void disassemble(const char *heading, const Output *output, const JobBindings *bindings, FILE *out);
