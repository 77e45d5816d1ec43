// What a client and the compile server say to each other; docs/formats/compile-protocol.md
// describes it in full. Numbers are little-endian. The header, HELLO and END never change, so that
// any two versions can tell that they differ.
#pragma once

#include "base/attributes.h"

enum { PROTOCOL_MAGIC = 0x534a5041 /* "APJS" */, PROTOCOL_VERSION = 2 };

// Of a message's body, whatever a server is told to allow.
enum { MESSAGE_LIMIT_BYTES = 64 << 20 };

typedef enum {
  MESSAGE_HELLO = 1,        // Hello
  MESSAGE_WELCOME = 2,      // Welcome
  MESSAGE_END = 3,          // an Ending, in 32 bits; the server then closes the connection
  MESSAGE_COMPILE = 4,      // pieces, which add up to an encoded Job
  MESSAGE_CODE = 5,         // an encoded Output
  MESSAGE_CACHED_CODE = 6,  // the same, from the server's cache
  MESSAGE_TOO_LARGE = 7,    // nothing: the compiler refuses the function
  MESSAGE_INQUIRE = 8,      // an Inquiry, less the digests that it does not use
  MESSAGE_OFFERS = 9,       // a Progress, and offers as offer_format.h has them
} MessageKind;

typedef struct MessageHeader {
  uint32_t kind;
  uint32_t size_bytes;  // of the body that follows
} MessageHeader;

typedef struct Hello {
  uint32_t magic;
  uint32_t version;
  uint64_t build;
} Hello;

typedef struct Welcome {
  uint32_t request_limit_bytes;
  uint32_t parts_limit_bytes;  // what the session keeps, counted by part_cost_bytes()
} Welcome;

// Of a script's text. Only a client that has the text can know it.
typedef struct ScriptDigest {
  uint64_t low;
  uint64_t high;
} ScriptDigest;

// Names a function of a job in a way that means the same in every process.
typedef struct Origin {
  ScriptDigest script;
  uint64_t function_index;
} Origin;

// A short reply stays in the processor's cache, and the next uses its memory again.
enum { INQUIRY_SCRIPT_LIMIT = 128, OFFERS_LIMIT_BYTES = 256 << 10 };

typedef struct Inquiry {
  uint32_t first_offer;  // of the first script; a Progress's `next_offer`, or 0
  uint32_t count;
  ScriptDigest scripts[INQUIRY_SCRIPT_LIMIT];
} Inquiry;

static inline size_t inquiry_size_bytes(uint32_t count) {
  return offsetof(Inquiry, scripts) + count * sizeof(ScriptDigest);
}

// How far a reply has got.
typedef struct Progress {
  uint32_t script_count;  // those that it finishes
  uint32_t next_offer;    // of the script after them
} Progress;

// A piece starts with 32 bits: its kind in the lowest two, its role in the next two, and a number.
typedef enum {
  PIECE_PLAIN,     // that many bytes follow
  PIECE_NEW_PART,  // the same, and the session keeps them as its next part
  PIECE_OLD_PART,  // the part of that index
} PieceKind;

// What its bytes are.
typedef enum {
  ROLE_JOB,      // the next of the job
  ROLE_STRING,   // the same, and they are its next string
  ROLE_SHAPE,    // its next 32-bit indexes of strings, each given as the part that the string is
  ROLE_ORIGINS,  // an Origin for each of its functions, so that its code can be offered
} PieceRole;

enum { PIECE_ROLE_SHIFT = 2, PIECE_NUMBER_SHIFT = 4, PART_OVERHEAD_BYTES = 64 };

static inline size_t part_cost_bytes(size_t size_bytes) { return size_bytes + PART_OVERHEAD_BYTES; }

// Why a session ends. The numbers are part of the protocol, and the names label metrics.
// clang-format off
#define ENDINGS(X) \
  X(NONE,            0, "none") \
  X(DISCONNECTED,    1, "disconnected") \
  X(IDLE,            2, "idle") \
  X(LOW_MEMORY,      3, "low_memory") \
  X(STOPPING,        4, "stopping") \
  X(OTHER_BUILD,     5, "other_build") \
  X(UNTRUSTED,       6, "untrusted") \
  X(BUSY,            7, "busy") \
  X(OUT_OF_MEMORY,   8, "out_of_memory") \
  X(MALFORMED,       9, "malformed") \
  X(OVERSIZED,      10, "oversized") \
  X(BAD_JOB,        11, "bad_job") \
  X(COMPILER_FAULT, 12, "compiler_fault") \
  X(COMPILER_SLOW,  13, "compiler_slow") \
  X(OTHER_LUA,      14, "other_lua_version")
// clang-format on

#define AS_ENUM(id, number, name) ENDING_##id = number,
typedef enum { ENDINGS(AS_ENUM) ENDING_COUNT } Ending;
#undef AS_ENUM

static inline const char *ending_name(Ending ending) {
#define AS_NAME(id, number, name) [number] = name,
  static const char *const names[] = {ENDINGS(AS_NAME)};
#undef AS_NAME
  return names[ending];
}
