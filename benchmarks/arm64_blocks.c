/* A plugin for user-mode QEMU 7.2: how often each block of instructions runs between two calls of
   getppid(). At every second call it writes "COUNT ADDRESS CODE" lines to stderr, then "end".
   Debian ships no header for plugins, so the few declarations are here. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { GETPPID = 173, INLINE_ADD_U64 = 0 };

size_t qemu_plugin_tb_n_insns(void *tb);
uint64_t qemu_plugin_tb_vaddr(void *tb);
void *qemu_plugin_tb_get_insn(void *tb, size_t index);
const uint32_t *qemu_plugin_insn_data(void *instruction);
void qemu_plugin_register_vcpu_tb_exec_inline(void *tb, int operation, void *counter, uint64_t step);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t, void *));
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void (*callback)(uint64_t, unsigned, int64_t));

int qemu_plugin_version = 1;

static struct block {
  struct block *next;
  uint64_t count, address, length;
  uint32_t code[];
} *blocks;

static void on_translation(uint64_t id, void *tb) {
  size_t length = qemu_plugin_tb_n_insns(tb);
  struct block *block = malloc(sizeof *block + 4 * length);
  *block = (struct block){blocks, 0, qemu_plugin_tb_vaddr(tb), length};
  for (size_t i = 0; i < length; i++)
    block->code[i] = *qemu_plugin_insn_data(qemu_plugin_tb_get_insn(tb, i));
  qemu_plugin_register_vcpu_tb_exec_inline(tb, INLINE_ADD_U64, &block->count, 1);
  blocks = block;
}

static void on_syscall(uint64_t id, unsigned cpu, int64_t number) {
  static int counting;
  if (number != GETPPID) return;
  for (struct block *block = blocks; block; block = block->next) {
    if (counting && block->count) {
      fprintf(stderr, "%lu %lu ", block->count, block->address);
      for (size_t i = 0; i < block->length; i++)
        fprintf(stderr, "%08x", __builtin_bswap32(block->code[i]));
      fputc('\n', stderr);
    }
    block->count = 0;
  }
  if (counting) fputs("end\n", stderr);
  counting = !counting;
}

int qemu_plugin_install(uint64_t id, void *info, int argc, char **argv) {
  setvbuf(stderr, NULL, _IOLBF, 1 << 16);
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
  return 0;
}
