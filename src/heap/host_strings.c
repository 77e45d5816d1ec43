// A *loan* is the Owner of a host's bytes. Only one object ever has a count on it, so it lies
// inside that object: the holder of a long string's view, or a short string itself.
#include "heap/host_strings.h"

#include "heap/private.h"
#include "model/runtime.h"
#include "model/short_text.h"

typedef struct Loan {
  Owner owner;
  Heap *heap;
  HostBytes host;
} Loan;

typedef struct HostHolder {
  ExternalHolder holder;
  Loan loan;
} HostHolder;

static void end_loan(Owner *owner) {
  Loan *loan = CONTAINER_OF(owner, Loan, owner);
  loan->heap->host_string_bytes -= owner->size_bytes;
  host_bytes_release(&loan->host);
}

bool owner_is_host_loan(const Owner *owner) { return owner->destroy == end_loan; }

// Charges for the bytes until `object` dies. The loan releases nothing until it is given `host`.
static bool begin_loan(Heap *heap, Loan *loan, Object *object, const HostBytes *host) {
  size_t size_bytes = host->release ? host->length + 1 : 0;
  if (!system_adopt(heap, size_bytes)) return false;
  heap_charge(heap, size_bytes);
  heap->host_string_bytes += size_bytes;
  *loan = (Loan){{.count = 1, .size_bytes = size_bytes, .destroy = end_loan}, heap};
  object->marks |= MARK_HAS_BLOCKS;
  return true;
}

// A holder that is left without a view is garbage like any other.
static String *new_view(Isolate *isolate, const HostBytes *host) {
  HostHolder *whole = heap_allocate(isolate, KIND_STRING_EXTERNAL, sizeof *whole);
  if (!whole || !begin_loan(isolate->heap, &whole->loan, &whole->holder.object, host)) return NULL;
  whole->holder.owner = &whole->loan.owner;
  StringView *view = string_view_new(isolate, &whole->holder.object, host->bytes, host->length);
  if (view) whole->loan.host = *host;
  return (String *)view;
}

static Loan *loan_of_copy(const String *copy) {
  return (Loan *)((char *)copy + string_size_bytes(copy->length));
}

static String *new_copy(Isolate *isolate, const HostBytes *host) {
  ShortText text;
  uint32_t hash = short_text_load(&text, host->bytes, host->length, TEXT_ALONE, runtime.hash_seed);
  String *atom = atom_find_short(NULL, &text, host->length, hash);
  if (atom && shape_events_of(atom)) {
    host_bytes_release(host);
    return atom;
  }
  String *copy = heap_allocate(isolate, TAG_STRING, string_size_bytes(host->length) + sizeof(Loan));
  if (!copy) return NULL;
  copy->hash = hash;
  copy->length = host->length;
  short_text_store(&text, host->length, copy);
  if (!begin_loan(isolate->heap, loan_of_copy(copy), &copy->object, host)) return NULL;
  loan_of_copy(copy)->host = *host;
  return copy;
}

String *host_string_new(Isolate *isolate, const HostBytes *host) {
  return host->length > SHORT_STRING_LENGTH ? new_view(isolate, host) : new_copy(isolate, host);
}

const char *host_bytes_of_copy(const String *copy) { return loan_of_copy(copy)->host.bytes; }

size_t host_copy_lent_bytes(const String *copy) { return loan_of_copy(copy)->owner.size_bytes; }

void host_copy_release(Heap *heap, const String *copy) {
  external_holder_release(heap, &(ExternalHolder){.owner = &loan_of_copy(copy)->owner});
}
