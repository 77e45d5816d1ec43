// What must hold for any program. Each check takes some text and the script that it gave.
#pragma once

#include "support/scripts.h"

// The verifier accepts every function that we generate.
void check_verified(const LoadInput *input, Script *script);

// Compiling a function again gives the same bytes.
void check_rebuilt(const LoadInput *input, Script *script);

// A binary chunk gives back the same instructions.
void check_chunk(const LoadInput *input, Script *script);

// Code-cache data gives back the same script.
void check_code_data(const LoadInput *input, Script *script);

// Text that arrives in pieces of up to `largest_bytes` gives the same script, or the same error.
void assert_streams_alike(const LoadInput *input, uint32_t largest_bytes);
