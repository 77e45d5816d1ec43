// What the library makes of the words of APOLUNE_OPTIONS that it cannot read. It may neither print
// nor exit, and warnings are off by default. So a warning is enough only for a word that protects
// nothing. One that seems to ask for the sandbox gets it. One that seems to ask for a limit cannot
// be guessed at, so no chunk may load.
#pragma once

#include "base/options.h"

typedef struct OptionFaults {
  char message[256];  // names the words, or as many as fit; empty if there are none
  bool refuses_loads;
} OptionFaults;

// Like options_apply_environment(), but goes on to deal with every word that it cannot read.
OptionFaults option_faults_apply_environment(Options *options);
