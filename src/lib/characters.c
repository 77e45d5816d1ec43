#include "lib/characters.h"

#include "base/memory.h"

static bool is_zero(int byte) { return byte == 0; }

// clang-format off
#define CLASSES(X) \
  X('a', isalpha) X('c', iscntrl) X('d', isdigit) X('g', isgraph) X('l', islower) X('p', ispunct) \
  X('s', isspace) X('u', isupper) X('w', isalnum) X('x', isxdigit) X('z', is_zero)
// clang-format on

static void describe_byte(Characters *characters, int byte) {
#define AS_TEST(letter, test) \
  characters->classes[(letter) - 'a'].words[byte / 64] |= (uint64_t)!!test(byte) << (byte % 64);
  CLASSES(AS_TEST)
#undef AS_TEST
  characters->upper[byte] = (char)toupper(byte);
  characters->lower[byte] = (char)tolower(byte);
}

static const Characters *find_characters(const void *locale) {
  const Characters *known = LOAD_ACQUIRE(runtime.libraries.characters);
  while (known && known->locale != locale) known = known->next;
  return known;
}

static Characters *describe_current_locale(void) {
  Characters *characters = memory_allocate(MEMORY_PATTERNS, sizeof *characters);
  if (!characters) return NULL;
  characters->handle = duplocale(uselocale((locale_t)0));
  if (!characters->handle) {
    memory_free(MEMORY_PATTERNS, characters, sizeof *characters);
    return NULL;
  }
  characters->locale = locale_identity();
  for (int byte = 0; byte < 256; byte++) describe_byte(characters, byte);
  return characters;
}

static COLD const Characters *add_characters(lua_State *L, const void *locale) {
  runtime_lock(LOCK_PATTERNS);
  Characters *added = find_characters(locale) ? NULL : describe_current_locale();
  if (added) {
    added->next = runtime.libraries.characters;
    STORE_RELEASE(runtime.libraries.characters, added);
  }
  runtime_unlock(LOCK_PATTERNS);
  const Characters *characters = find_characters(locale);
  if (!characters) vm_throw_out_of_memory(L);
  return characters;
}

const Characters *characters_of_current_locale(lua_State *L) {
  const void *locale = locale_identity();
  const Characters *characters = find_characters(locale);
  return LIKELY(characters != NULL) ? characters : add_characters(L, locale);
}

void characters_close_all(void) {
  for (; runtime.libraries.characters;
       runtime.libraries.characters = runtime.libraries.characters->next) {
    freelocale(runtime.libraries.characters->handle);
  }
}
