// The code space may be any distance from the library, so compiled code reaches each routine and
// helper through a veneer in the head of its own piece. A jump goes to the veneer's instruction. A
// call takes the address from the veneer instead, which saves an instruction, and means that no
// instruction of a piece ever runs with a return address pushed.
#pragma once

#include <stdint.h>

typedef struct Veneer {
  uint8_t jump[8];
  uint64_t address;
} Veneer;

static inline Veneer veneer_to(void (*function)(void)) {
  // jmp [rip + 2], and two breakpoints.
  return (Veneer){{0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc}, (uintptr_t)function};
}
