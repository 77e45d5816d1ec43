// Signatures against the prototypes that they pack, and the rows that C types are read from.
#include "model/signature.h"

#include "model/callee_id.h"
#include "model/helpers.h"
#include "support/host.h"
#include "support/random.h"

static Prototype random_prototype(uint64_t *seed) {
  static const uint8_t results[] = {C_VOID, C_INTEGER, C_NUMBER, C_BOOLEAN, C_TEXT};
  static const uint8_t types[] = {C_ISOLATE, C_INTEGER,    C_NUMBER, C_NUMBER,
                                  C_BOOLEAN, C_SIZED_TEXT, C_TEXT,   C_USERDATA};
  Prototype prototype = {.result = results[random_below(seed, COUNT_OF(results))],
                         .effects = CHANGES_HIDDEN_STATE};
  int count = (int)random_below(seed, SIGNATURE_PARAMETER_LIMIT + 1);
  for (int i = 0; i < count; i++)
    prototype.parameters[i] = types[random_below(seed, COUNT_OF(types))];
  return prototype;
}

static void a_prototype_survives_packing_into_a_callee_id(void **state) {
  (void)state;
  uint64_t seed = 1;
  int longest_count = 0;
  for (int round = 0; round < 20000; round++) {
    Prototype prototype = random_prototype(&seed);
    if (signature_fault(&prototype)) continue;
    longest_count += prototype.parameters[SIGNATURE_PARAMETER_LIMIT - 1] != C_VOID;
    Signature signature = signature_pack(&prototype);
    assert_true(signature_is_valid(signature));
    assert_true(callee_id_is_typed(CALLEE_FIRST_TYPED + signature));
    Prototype unpacked = signature_unpack(signature);
    assert_int_equal(unpacked.result, prototype.result);
    assert_memory_equal(unpacked.parameters, prototype.parameters, sizeof prototype.parameters);
  }
  assert_true(longest_count > 100);
}

static void numbers_that_no_prototype_packs_to_are_invalid(void **state) {
  (void)state;
  enum { FIRST = SIGNATURE_RESULT_BASE, SECOND = FIRST * SIGNATURE_PARAMETER_BASE };
  Signature isolate = signature_pack(&(Prototype){.parameters = {C_ISOLATE}}) / FIRST;
  Signature integer = signature_pack(&(Prototype){.parameters = {C_INTEGER}}) / FIRST;
  assert_true(signature_is_valid(isolate * FIRST + integer * SECOND));
  assert_false(signature_is_valid(integer * FIRST + isolate * SECOND));
  assert_false(signature_is_valid(integer * SECOND));           // a parameter after the end
  assert_false(signature_is_valid(SIGNATURE_RESULT_BASE - 1));  // free digits
  assert_false(signature_is_valid((SIGNATURE_PARAMETER_BASE - 1) * FIRST));
  assert_false(signature_is_valid((1U << SIGNATURE_BITS) - 1));
}

static void a_row_gives_the_types_that_it_spells(void **state) {
  (void)state;
  const Prototype *prototype = &helper_prototypes[HELPER_TABLE_SET_FIELD];
  const uint8_t parameters[] = {C_ISOLATE, C_TABLE, C_STRING, C_VALUE, C_VOID};
  assert_int_equal(prototype->result, C_BOOLEAN);
  assert_memory_equal(prototype->parameters, parameters, sizeof parameters);
  assert_int_equal(prototype->effects, CHANGES_LAYOUT | CHANGES_NAMED_FIELD);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_prototype_survives_packing_into_a_callee_id),
      cmocka_unit_test(numbers_that_no_prototype_packs_to_are_invalid),
      cmocka_unit_test(a_row_gives_the_types_that_it_spells),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
