// An archived heap: what the init modules added to a state that had only the standard libraries.
// Only the build that wrote it reads it, so this can change freely.
//
// It is an image (heap/image.h), with the *steps* that tie that to a new state. The file has a
// HeapHeader, the image's nodes, references and prompt nodes, a StoredConstant for each of its
// constants, the steps, and the text of strings.
#pragma once

#include "heap/image.h"

// What `a` and `b` are. Names and sources are References.
typedef enum {
  STORED_BITS,      // low bits, high bits
  STORED_STRING,    // offset in the text, length
  STORED_MODULE,    // name: the script of the archive's module
  STORED_CHUNK,     // chunk name, source: any other script
  STORED_FUNCTION,  // the constant of its script, its index there
  STORED_SHAPE,     // the node of a table that has it
  STORED_USERDATA,  // offset in the text of a StoredUserdata and then its bytes, unused
} StoredKind;

// See ImageUserdata. It may not be aligned.
typedef struct StoredUserdata {
  uint32_t size_bytes;
  uint32_t padding_bytes;
  uint32_t foreign_form;
  uint32_t is_buffer;
} StoredUserdata;

typedef struct StoredConstant {
  uint32_t kind;
  uint32_t a;
  uint32_t b;
} StoredConstant;

// What `a`, `b` and `c` are. All are References, unless it says otherwise. A *given* is the node
// that stands for the value which the step finds, and has the tag that this must have.
typedef enum {
  // What `require` found for a name. These come first, in the order of the searches.
  HEAP_STEP_MODULE,  // name: the archive's module
  HEAP_STEP_NATIVE,  // name, unused, given: the result of a C module's opener; see below
  HEAP_STEP_ABSENT,  // name: nothing

  // Externals, which a new state has already. Each follows its owner.
  HEAP_STEP_REGISTRY,          // unused, unused, given
  HEAP_STEP_STRING_METATABLE,  // the same
  HEAP_STEP_FIELD,             // owner, key, given
  HEAP_STEP_METATABLE,         // owner, unused, given

  // Changes to externals.
  HEAP_STEP_SET_FIELD,           // owner, key, value
  HEAP_STEP_SET_METATABLE,       // owner, value
  HEAP_STEP_SET_TYPE_METATABLE,  // a LUA_T constant, value
} HeapStepKind;

// The result of an opener has no node unless it has an identity of its own. Only its tag is there.
typedef struct HeapStep {
  uint32_t kind;
  Reference a;
  Reference b;
  Reference c;
} HeapStep;

typedef struct HeapHeader {
  uint32_t is_sandboxed;        // it was made in the sandbox, and is only for that
  uint32_t has_luajit_modules;  // the same for that option, which changes what `require` finds
  uint32_t node_count;
  uint32_t reference_count;
  uint32_t prompt_count;
  uint32_t constant_count;
  uint32_t search_count;    // the steps that are searches
  uint32_t external_count;  // those that follow them
  uint32_t change_count;    // the rest
} HeapHeader;
