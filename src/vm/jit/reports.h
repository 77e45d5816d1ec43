// What --dump and --perf-map say about machine code. Each does nothing unless it was asked for.
#pragma once

#include <stdio.h>

#include "model/code.h"
#include "model/script.h"

// Prints a heading, and returns where the IR is to go; or NULL.
FILE *report_ir(const FunctionInfo *info, int32_t loop_pc);

void report_code(const Code *code);
void report_exit(const Code *code, const Exit *exit);
