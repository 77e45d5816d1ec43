// The lexer's readers of numerals and strings. Each starts at the cursor and leaves it just past
// what it read.
#pragma once

#include "front/lexer.h"

// The number of '=' in the opening long bracket at `at`, or -1 if there is none.
int long_bracket_level(const char *at);

Value literal_scan_number(Lexer *lexer);
Value literal_scan_quoted(Lexer *lexer);
Value literal_scan_long(Lexer *lexer);

// Passes a long "string" or "comment" with its brackets.
void literal_skip_long(Lexer *lexer, int level, const char *what);
