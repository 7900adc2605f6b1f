/* What the hooks remember of a NIXL agent, beside its meter. */
#pragma once

#include "../meter/meter.h"
#include "nixl.h"

enum { BACKENDS = 32 };

struct backend {
  word handle;
  char name[BACKEND_BYTES];
};

struct backends {
  word count;
  struct backend all[BACKENDS];
};

struct state {
  const struct nixl *nixl;
  struct backends backends;
  word gpu_registrations;
  word list_bytes;
  word list_slots[SLOTS];
  struct list *lists[SLOTS];
};

static inline struct state *state_of(struct meter *meter) { return hooks_room(meter); }

/* agents.c */

/* Leaves out the parts whose layout is not confirmed, and says so. */
COLD void turn_off(struct meter *meter, unsigned parts);

/* backends.c. A set of backends has a bit for each, in the order of their creation. */

#define ANY_BACKEND UINT32_MAX

/* One of a transfer's two lists: its memory type, and the backends that it was prepared for. */
struct side {
  uint32_t type, backends;
};

/* Returns the name of the backend with this type, or NULL. */
const char *backend_named(const struct backends *backends, const char *type);
void backend_add(struct backends *backends, const void *handle, struct text name);
uint32_t backends_hinted(const struct backends *backends, const struct nixl *nixl,
                         const void *options);
/* Returns the name of the one backend that can have taken such a transfer, or else NULL. */
const char *backend_for(const struct backends *backends, uint32_t hinted, struct side local,
                        struct side remote);
/* The same for a transfer between the memories of two hosts. */
const char *network_backend(const struct backends *backends);

/* settings.c */

void note_settings(struct meter *meter);
void note_memory(struct meter *meter, const void *registered);
void note_ucx_version(struct meter *meter);

/* lists.c */

/* Blocks of one length, up to this index. */
struct run {
  uint64_t end, length;
};

struct list {
  struct peer peer; /* no name for a local list */
  uint64_t route;
  size_t size, run_count;
  enum list_kind kind;
  struct side side;
  struct run runs[];
};

void list_prepared(struct meter *meter, const void *handle, struct text peer, enum list_kind kind,
                   const void *descriptors, uint32_t backends);
void list_released(struct meter *meter, const void *handle);
const struct list *list_of(struct meter *meter, const void *handle);
/* Returns false if an index lies past the list's end. */
bool bytes_of_blocks(const struct list *list, struct span indices, uint64_t *bytes);
uint64_t bytes_of_descriptors(struct meter *meter, enum list_kind kind, const void *list);
