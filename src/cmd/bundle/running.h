// What a bundle does when it is run: it gives all its arguments to its main script.
#pragma once

#include "archive/archive.h"

// Returns the exit status.
int bundle_main(Bytes attachment, int word_count, char **words);
