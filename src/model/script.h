// A script is one loaded chunk: its text, its constants and an info for each function in it. It is
// process-wide, and an isolate keeps nothing per function: a closure is an info plus upvalues.
#pragma once

#include "model/bytecode.h"
#include "model/owner.h"

typedef struct Script Script;

// How a local variable was declared, as binary chunks number it.
typedef enum {
  DECLARED_PLAIN,
  DECLARED_CONST,
  DECLARED_CLOSE,
  DECLARED_KNOWN,  // <const> with a value known to the compiler: it has no register
} Declaration;

typedef struct UpvalueInfo {
  String *name;         // NULL if stripped
  bool is_register;     // of the enclosing function; otherwise one of its upvalues
  uint8_t index;        // of that register or upvalue
  uint8_t declaration;  // a Declaration
} UpvalueInfo;

// A DECLARED_KNOWN variable of an enclosing function.
typedef struct OuterConstant {
  String *name;
  Value value;
} OuterConstant;

// With the names of its upvalues, all that it takes to compile a function alone.
typedef struct FunctionSource {
  uint32_t start;      // the offset of the parenthesis before its parameters
  uint32_t end;        // the offset just past its `end`
  int32_t start_line;  // of that parenthesis
  bool is_method;
  uint32_t constant_count;
  const OuterConstant *constants;
} FunctionSource;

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
  uint32_t index;             // in script->functions
  uint32_t descendant_count;  // the functions inside it, at any depth, which follow it there
  FunctionSource source;
} FunctionInfo;

struct Script {
  // Its size is what loading took. Bytecode made later does not change it, so an isolate gives back
  // exactly what it was charged.
  Owner owner;
  String *source;            // NULL for a binary chunk, whose bytecode is never dropped
  String *chunk_name;        // NULL if stripped
  FunctionInfo **functions;  // in source order; the main chunk is first
  uint32_t function_count;

  // The rest is private to script.c, and guarded by LOCK_SCRIPTS once the script is complete.
  uint32_t function_capacity;
  bool is_complete;
  struct ScriptBlock *blocks;
  String **strings;  // a hash set of the strings that the script owns
  uint32_t string_count;
  uint32_t string_capacity;
};

// Each function below that returns a pointer returns NULL out of memory.

// An empty script with one count, which only the caller sees until script_complete(). `source` is
// copied, and is NULL for a binary chunk.
Script *script_create(const char *source, size_t length);

// Zeroed memory that lasts as long as the script, which is not yet complete.
void *script_allocate(Script *script, size_t size_bytes);

// Appends an info, with its id and index set, to a script that is not yet complete.
FunctionInfo *script_add_function(Script *script);

// Fixes the script's size. After this any thread may use it.
void script_complete(Script *script);

// A string that lasts as long as the script, with one address for one text. `hash` is that of
// string_hash_bytes(). This makes no atom, so it suits names that only the debug library wants.
String *script_string(Script *script, const char *bytes, size_t length, uint32_t hash);

// The same for a constant of the program, which is made an atom if it can be.
String *script_constant(Script *script, const char *bytes, size_t length, uint32_t hash);
