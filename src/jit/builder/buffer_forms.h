// The inline forms of the methods of a buffer (builtins.h), and its length.
#pragma once

#include "jit/builder/builtins.h"

InlineForm inline_buffer_put, inline_buffer_putf;

// Requires that the value is a buffer.
Node *length_of_buffer(const Context *c, Operand value);
