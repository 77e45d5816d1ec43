// A script is one loaded chunk: its text, its constants and an info for each function in it. It is
// process-wide, and an isolate keeps nothing per function: a closure is an info plus upvalues.
#pragma once

#include "model/bytecode.h"
#include "model/owner.h"

typedef struct Script Script;

typedef struct UpvalueInfo {
  String *name;         // NULL if stripped
  bool is_register;     // of the enclosing function; otherwise one of its upvalues
  uint8_t index;        // of that register or upvalue
  uint8_t declaration;  // plain, <const> or <close>, as binary chunks number them
} UpvalueInfo;

// Written by vm/tiering.c and model/code.c alone.
typedef struct Tiering {
  uint32_t entry;     // where in the code space a call starts; 0 while it is interpreted
  uint16_t hotness;   // samples taken in the interpreter
  uint8_t compiles;   // how often its code has been replaced
  uint8_t is_queued;  // a job for it is under way
  struct Code *code;  // everything compiled for it, newest first
} Tiering;

typedef struct FunctionInfo {
  Tiering tiering;
  // NULL until it is needed; read it with LOAD_ACQUIRE. Compiling again gives the same bytes.
  Bytecode *bytecode;
  Script *script;
  struct FunctionInfo *next_registered;  // see function_registry.h
  // Never reused. TAG_CLOSURE once ids have run out, which no guard names.
  Target id;
  bool is_registered;
  bool is_vararg;
  uint8_t parameter_count;
  uint8_t upvalue_count;
  const UpvalueInfo *upvalues;
  int32_t first_line;  // 0 for a main chunk
  int32_t last_line;
} FunctionInfo;

struct Script {
  Owner owner;
  String *chunk_name;        // NULL if stripped
  FunctionInfo **functions;  // in source order; the main chunk is first
  uint32_t function_count;
};
