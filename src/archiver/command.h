// The archiver builds startup archives and bundles, and explains them. src/archive is the other
// half, which reads them; it is in the library, and this folder is only in the command.
#pragma once

// Does what the command line asks, and returns the exit status.
int archiver_main(int word_count, char **words);
