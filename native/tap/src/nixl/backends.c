/*
 * Tells which backend NIXL gave a transfer. Asking NIXL would take its agent's exclusive lock, and
 * so wait for every other thread's post. Instead, the backends that cannot have taken the transfer
 * are ruled out. If several remain, NIXL's choice rests on their addresses and on what was
 * registered where, and the tap names none.
 */
#include <strings.h>

#include "state.h"

/* NIXL's own backends. One for storage refuses a transfer unless a side is of its storage type. */
static const struct {
  const char *name;
  uint32_t memory, storage;
} KNOWN_BACKENDS[] = {
    {"UCX", DRAM | VRAM, 0},          {"LIBFABRIC", DRAM | VRAM, 0}, {"MOONCAKE", DRAM | VRAM, 0},
    {"UCCL", DRAM | VRAM, 0},         {"GPUNETIO", DRAM | VRAM, 0},  {"POSIX", DRAM, FILES},
    {"HF3FS", DRAM, FILES},           {"GDS", DRAM | VRAM, FILES},   {"GDS_MT", DRAM | VRAM, FILES},
    {"OBJ", DRAM | VRAM, OBJECT},     {"AZURE_BLOB", DRAM, OBJECT},  {"GUSLI", DRAM, BLOCK},
    {"INFINIA", DRAM | VRAM, OBJECT},
};

/* A backend or a type that the tap does not know rules nothing out. */
static bool can_move(const char *backend, uint32_t types) {
  if (types > ALL_TYPES) return true;
  for (size_t i = 0; i < sizeof KNOWN_BACKENDS / sizeof *KNOWN_BACKENDS; i++) {
    if (strcasecmp(backend, KNOWN_BACKENDS[i].name) == 0) {
      return (types & ~KNOWN_BACKENDS[i].memory) == KNOWN_BACKENDS[i].storage;
    }
  }
  return true;
}

void backend_add(struct backends *backends, const void *handle, struct text name) {
  uint64_t index = add(&backends->count, 1, true);
  if (index >= BACKENDS) return;
  copy_text(backends->all[index].name, BACKEND_BYTES - 1, name);
  /* Release pairs with the acquire in backend_for and backend_named: the name is whole. */
  put_release(&backends->all[index].handle, (uintptr_t)handle);
}

const char *backend_named(const struct backends *backends, const char *type) {
  for (const struct backend *each = backends->all; each < backends->all + BACKENDS; each++) {
    if (get_acquire(&each->handle) != 0 && strcmp(each->name, type) == 0) return each->name;
  }
  return NULL;
}

uint32_t backends_hinted(const struct backends *backends, const struct nixl *nixl,
                         const void *options) {
  struct vector hint = read_hint(nixl, options);
  uint32_t hinted = 0;
  for (const uint64_t *at = hint.begin; at != hint.end; at++) {
    unsigned index = 0;
    while (index < BACKENDS && get(&backends->all[index].handle) != *at) index++;
    if (index == BACKENDS) return ANY_BACKEND;
    hinted |= 1U << index;
  }
  return hinted != 0 ? hinted : ANY_BACKEND;
}

const char *backend_for(const struct backends *backends, uint32_t hinted, struct side local,
                        struct side remote) {
  if (get(&backends->count) > BACKENDS) return NULL;
  uint32_t types = 0;
  types |= local.type < 31 ? 1U << local.type : UINT32_MAX;
  types |= remote.type < 31 ? 1U << remote.type : UINT32_MAX;
  uint32_t allowed = 0;
  uint32_t able = 0;
  for (unsigned i = 0; i < BACKENDS; i++) {
    if (get_acquire(&backends->all[i].handle) == 0) continue;
    allowed |= 1U << i & hinted & local.backends & remote.backends;
    if (can_move(backends->all[i].name, types)) able |= 1U << i;
  }
  /* The only one that is allowed took it, even if it has since learnt to move more. */
  uint32_t left = __builtin_popcount(allowed) == 1 ? allowed : allowed & able;
  return __builtin_popcount(left) == 1 ? backends->all[__builtin_ctz(left)].name : NULL;
}

const char *network_backend(const struct backends *backends) {
  struct side host = {(uint32_t)__builtin_ctz(DRAM), ANY_BACKEND};
  return backend_for(backends, ANY_BACKEND, host, host);
}
