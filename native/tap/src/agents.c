/* Entries are reused but never freed or unlinked, so a search needs no lock. */
#include "agents.h"

#include <stdlib.h>

enum { CHAIN_BITS = 6, CHAINS = 1 << CHAIN_BITS };

/* The first entry of each chain lies here, which saves most calls a cache miss. */
static struct agent chains[CHAINS];

/* Held for every change, and across a fork. Never held while calling NIXL or the loader. */
static pthread_mutex_t agents_lock = PTHREAD_MUTEX_INITIALIZER;

static struct agent *chain_of(const void *self) {
  return &chains[spread((uintptr_t)self) >> (64 - CHAIN_BITS)];
}

/* Both loads acquire, and pair with the stores in enter: the entry is whole. */
static struct agent *search(struct agent *agent, const void *self) {
  while (agent != NULL && RARELY(atomic_load(&agent->self) != self)) {
    agent = atomic_load(&agent->next);
  }
  return agent;
}

static void lock_agents(void) { pthread_mutex_lock(&agents_lock); }

static void unlock_agents(void) { pthread_mutex_unlock(&agents_lock); }

/* A child that kept a file would spoil its totals, and make a dead parent seem alive. */
static void after_fork_in_child(void) {
  KEEP_ERRNO;
  for (int chain = 0; chain < CHAINS; chain++) {
    for (struct agent *agent = &chains[chain]; agent != NULL; agent = agent->next) {
      struct meter *meter = atomic_exchange(&agent->meter, NULL);
      if (meter != NULL) meter_disown(meter);
    }
  }
  unlock_agents();
}

static struct agent *enter(const void *self, const struct nixl *nixl) {
  static struct agent spare;
  struct agent *chain = chain_of(self);
  struct agent *agent = search(chain, NULL);
  if (agent == NULL) {
    agent = aligned_alloc(alignof(struct agent), sizeof *agent);
    if (agent == NULL) {
      /* Out of memory. Calls still pass through, slowly. */
      if (spare.nixl.poll == NULL) spare.nixl = *nixl;
      return &spare;
    }
    *agent = (struct agent){.next = atomic_load(&chain->next)};
    atomic_store(&chain->next, agent);
  }
  agent->nixl = *nixl;
  atomic_store(&agent->self, self);
  return agent;
}

/* Also for an agent whose constructor the tap did not see. That one gets no meter. */
COLD static struct agent *meet(const void *self, const void *caller) {
  static atomic_flag watching_forks = ATOMIC_FLAG_INIT;
  KEEP_ERRNO;
  if (!atomic_flag_test_and_set(&watching_forks)) {
    pthread_atfork(lock_agents, unlock_agents, after_fork_in_child);
  }
  struct nixl nixl;
  nixl_find(&nixl, caller);
  lock_agents();
  struct agent *agent = search(chain_of(self), self);
  if (agent == NULL) agent = enter(self, &nixl);
  unlock_agents();
  return agent;
}

struct agent *agent_of(const void *self, const void *caller) {
  struct agent *agent = search(chain_of(self), self);
  return agent != NULL ? agent : meet(self, caller);
}

struct agent *agent_new(const void *self, const void *caller) {
  struct agent *earlier = search(chain_of(self), self);
  if (earlier != NULL) agent_end(earlier);
  return meet(self, caller);
}

void agent_start(struct agent *agent, struct text name) {
  KEEP_ERRNO;
  lock_agents();
  if (atomic_load(&agent->self) != NULL) {
    /* Release pairs with meter_of. */
    atomic_store_explicit(&agent->meter, meter_open(&agent->nixl, name), memory_order_release);
  }
  unlock_agents();
}

void agent_end(struct agent *agent) {
  KEEP_ERRNO;
  lock_agents();
  struct meter *meter = atomic_exchange(&agent->meter, NULL);
  if (meter != NULL) meter_close(meter);
  atomic_store(&agent->self, NULL);
  unlock_agents();
}
