// The settings that the command line and APOLUNE_OPTIONS share. They are fixed before the first
// isolate exists and only read afterwards.
#pragma once

#include <limits.h>
#include <stdio.h>

#include "base/attributes.h"

typedef enum { JIT_ON, JIT_OFF, JIT_EAGER } JitMode;
typedef enum { PROFILE_NONE, PROFILE_WALL, PROFILE_CPU, PROFILE_ALLOCATIONS } ProfileKind;
typedef enum { PROCESSOR_NATIVE, PROCESSOR_BASELINE } ProcessorChoice;

enum {
  STRESS_GC = 1 << 0,
  STRESS_FLUSH = 1 << 1,
  STRESS_DEOPT = 1 << 2,
  STRESS_ALLOCATION = 1 << 3,
  STRESS_L2 = 1 << 4,
  STRESS_LIFETIME = 1 << 5,
  STRESS_FORGET = 1 << 6,
};
enum {
  DUMP_BYTECODE = 1 << 0,
  DUMP_IR = 1 << 1,
  DUMP_LOWERED = 1 << 2,
  DUMP_CODE = 1 << 3,
  DUMP_EXITS = 1 << 4,
};

typedef char OptionText[PATH_MAX];

typedef struct JitServerOptions {
  OptionText address;
  OptionText user;
  OptionText ca;
  OptionText certificate;
  OptionText key;
  double timeout_seconds;
  bool is_required;
} JitServerOptions;

// All zeros is the default.
typedef struct Options {
  JitMode jit;
  bool no_threads;
  bool keeps_feedback;
  ProcessorChoice processor;
  ProfileKind profile;
  JitServerOptions jit_server;
  unsigned stress;  // STRESS_ bits
  unsigned dump;    // DUMP_ bits; dumps go to standard error
  double time_limit_seconds;
  double cpu_limit_seconds;
  size_t memory_limit_bytes;
  size_t process_memory_limit_bytes;
  size_t atom_limit;
  size_t shape_limit;
  size_t pattern_limit_bytes;
  bool sandbox;
  bool luajit_modules;
  bool stats;
  bool perf_map;
  bool gdb;
  bool archive_is_sealed;
  bool archive_is_strict;
  bool debug_waits;
  OptionText coverage;
  OptionText sandbox_modules;
  OptionText archive;
  OptionText archive_record;
  OptionText archive_record_code;
  OptionText debug_socket;
  OptionText jitdump;
} Options;

typedef enum { OPTION_ACCEPTED, OPTION_UNKNOWN, OPTION_BAD_VALUE, OPTION_TOO_LATE } OptionStatus;

// Applies one word such as "--jit=eager".
OptionStatus options_apply(Options *options, const char *word, size_t length);

// The first word of a list that was not accepted, if any.
typedef struct OptionFault {
  OptionStatus status;
  const char *word;
  size_t length;
} OptionFault;

// Applies the words of a list, up to the first that is not accepted.
OptionFault options_apply_until_fault(Options *options, const char *words);

// The words of APOLUNE_OPTIONS. A set-uid program has none.
const char *options_environment(void);

// Applies each of those that it can.
OptionFault options_apply_environment(Options *options);

// Describes every option, for --help.
void options_print_help(FILE *out);
