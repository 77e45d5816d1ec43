#include "server/catalogue.h"

#include "jit/encoding/encoding.h"

enum { LISTING_LIMIT = 4096 };

// What has an offer. A script's listing is an array of these, in the order that they were filed.
typedef struct Entry {
  uint32_t function_index;
  int32_t loop_pc;
} Entry;

static CodeKey key_of_offer(ScriptDigest script, Entry entry) {
  struct {
    ScriptDigest script;
    Entry entry;
  } name = {script, entry};
  return code_key_of_kind(KEY_OF_OFFER, &name, sizeof name);
}

static CodeKey key_of_listing(ScriptDigest script) {
  return code_key_of_kind(KEY_OF_LISTING, &script, sizeof script);
}

static uint32_t read_listing(CodeCache *cache, const CodeKey *key, Entry *entries) {
  size_t room_bytes = LISTING_LIMIT * sizeof *entries;
  size_t size_bytes = code_cache_read(cache, key, entries, room_bytes);
  return size_bytes <= room_bytes ? (uint32_t)(size_bytes / sizeof *entries) : 0;
}

void catalogue_file(CodeCache *cache, const uint8_t *offer, size_t size_bytes) {
  Offer read;
  if (size_bytes > OFFERS_LIMIT_BYTES - sizeof(Progress) || !offer_read(offer, size_bytes, &read)) {
    return;
  }
  Origin origin = offer_origin(&read, 0);
  Entry entry = {(uint32_t)origin.function_index, job_peek_loop_pc(read.job)};
  CodeKey key = key_of_offer(origin.script, entry), listing_key = key_of_listing(origin.script);
  Entry entries[LISTING_LIMIT];
  code_cache_put(cache, &key, offer, size_bytes);

  pthread_mutex_lock(&cache->listings_lock);
  uint32_t count = read_listing(cache, &listing_key, entries), at = 0;
  while (at < count && memcmp(&entries[at], &entry, sizeof entry) != 0) at++;
  if (at == count && count < LISTING_LIMIT) {
    entries[count++] = entry;
    code_cache_put(cache, &listing_key, entries, count * sizeof entry);
  }
  pthread_mutex_unlock(&cache->listings_lock);
}

size_t catalogue_answer(CodeCache *cache, const Inquiry *inquiry, uint8_t *body,
                        size_t limit_bytes) {
  Entry entries[LISTING_LIMIT];
  Progress progress = {0, inquiry->first_offer};
  size_t used_bytes = sizeof progress;
  for (; progress.script_count < inquiry->count; progress = (Progress){progress.script_count + 1}) {
    ScriptDigest script = inquiry->scripts[progress.script_count];
    CodeKey key = key_of_listing(script);
    uint32_t count = read_listing(cache, &key, entries);
    for (; progress.next_offer < count; progress.next_offer++) {
      key = key_of_offer(script, entries[progress.next_offer]);
      size_t room_bytes = limit_bytes - used_bytes;
      size_t size_bytes = code_cache_read(cache, &key, body + used_bytes, room_bytes);
      if (size_bytes > limit_bytes - sizeof progress) continue;
      if (size_bytes > room_bytes) break;
      used_bytes += size_bytes;
    }
    if (progress.next_offer < count) break;
  }
  memcpy(body, &progress, sizeof progress);
  return used_bytes;
}
