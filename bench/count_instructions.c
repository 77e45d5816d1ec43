// A plug-in for qemu-user, which prints at exit how many instructions the guest has run. The count
// is not atomic, so the guest must keep to one thread. instructions.py builds and uses it.
#include <inttypes.h>
#include <stdio.h>

// From the plug-in interface of qemu 7.2, whose header Debian does not ship.
enum { INLINE_ADD = 0 };
size_t qemu_plugin_tb_n_insns(void *block);
void qemu_plugin_register_vcpu_tb_exec_inline(void *block, int operation, void *total,
                                              uint64_t amount);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t, void *));
void qemu_plugin_register_atexit_cb(uint64_t id, void (*callback)(uint64_t, void *), void *data);

int qemu_plugin_version = 1;
static uint64_t total;

// Has each run of this block add its length to the total.
static void on_translation(uint64_t id, void *block) {
  (void)id;
  qemu_plugin_register_vcpu_tb_exec_inline(block, INLINE_ADD, &total,
                                           qemu_plugin_tb_n_insns(block));
}

static void on_end(uint64_t id, void *data) {
  (void)id, (void)data;
  fprintf(stderr, "instructions %" PRIu64 "\n", total);
}

int qemu_plugin_install(uint64_t id, void *info, int count, char **arguments) {
  (void)info, (void)count, (void)arguments;
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_atexit_cb(id, on_end, NULL);
  return 0;
}
