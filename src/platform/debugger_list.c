// gdb looks for the two names below in the symbol table of each object that is loaded. They are not
// exported, so that no two compilers come to share a list without sharing its lock.
#include "platform/debugger_list.h"

typedef enum { ACTION_NONE, ACTION_ADD, ACTION_REMOVE } DebuggerAction;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the names are gdb's.
__attribute__((used)) static struct {
  uint32_t version;
  uint32_t action;  // a DebuggerAction
  DebuggerEntry *changed;
  DebuggerEntry *first;
} __jit_debug_descriptor = {.version = 1};

// gdb keeps a breakpoint here. The assembly stops the compiler from dropping the calls, or the
// stores before them.
__attribute__((used)) static NOINLINE void __jit_debug_register_code(void) {
  __asm__ volatile("" : : "r"(&__jit_debug_descriptor) : "memory");
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void announce(DebuggerAction action, DebuggerEntry *entry) {
  __jit_debug_descriptor.action = action;
  __jit_debug_descriptor.changed = entry;
  __jit_debug_register_code();
}

void debugger_list_add(DebuggerEntry *entry) {
  entry->previous = NULL;
  entry->next = __jit_debug_descriptor.first;
  if (entry->next) entry->next->previous = entry;
  // A core file may be written between any two stores.
  __asm__ volatile("" : : : "memory");
  __jit_debug_descriptor.first = entry;
  announce(ACTION_ADD, entry);
}

void debugger_list_remove(DebuggerEntry *entry) {
  *(entry->previous ? &entry->previous->next : &__jit_debug_descriptor.first) = entry->next;
  if (entry->next) entry->next->previous = entry->previous;
  announce(ACTION_REMOVE, entry);
}
