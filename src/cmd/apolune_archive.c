// The command `apolune-archive`.
#include "archiver/command.h"

int main(int word_count, char **words) { return archiver_main(word_count, words); }
