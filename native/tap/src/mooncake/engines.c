/* A process has an engine or two, so they lie in a short table that is searched from its start. */
#include "engines.h"

#include <stdio.h>

#include "../base/fork.h"

enum { ENGINES = 64 };

/* Every access is sequentially consistent, so an entry is whole before its meter is seen. */
static struct engine {
  _Atomic(const void *) self;    /* NULL if the entry is free */
  _Atomic(struct meter *) meter; /* NULL if its calls only pass through */
  _Atomic(struct meter *) owned; /* also while its file is made or ended, for a child to free */
  _Atomic(destroy_engine_method *) destroy;
} engines[ENGINES];

/* Only variables that are known to hold no secret. */
static const char *const MOONCAKE_VARIABLES[] = {
    "MC_TRANSFER_TIMEOUT", "MC_SLICE_TIMEOUT", "MC_SLICE_SIZE", "MC_FORCE_TCP", "MC_FORCE_MNNVL",
    "MC_GID_INDEX",        "MC_IB_TC",         "MC_MTU",        "MC_RETRY_CNT", "MC_NUM_QP_PER_EP",
};

static struct engine *engine_at(const void *self) {
  for (struct engine *engine = engines; engine < engines + ENGINES; engine++) {
    if (USUALLY(engine->self == self)) return engine;
  }
  return NULL;
}

/*
 * A call within another of the same thread is a part of that one. So a transfer that NIXL makes
 * through its Mooncake backend counts once, as NIXL's.
 */
struct meter *meter_of_engine(const void *self) {
  const struct engine *engine = engine_at(self);
  return engine != NULL && !is_inside_call() ? engine->meter : NULL;
}

static void disown(struct engine *engine) {
  struct meter *meter = atomic_exchange(&engine->owned, NULL);
  if (meter != NULL) meter_free(meter);
}

/* A child that kept a file would spoil its totals, and make a dead parent seem alive. */
static void disown_engines(void) {
  KEEP_ERRNO;
  for (struct engine *engine = engines; engine < engines + ENGINES; engine++) {
    if (engine->owned == NULL) continue; /* A store would copy the page, in every program's fork. */
    engine->meter = NULL;
    disown(engine);
  }
}

__attribute__((constructor)) static void watch_forks_of_engines(void) { on_fork(disown_engines); }

void leave_out(struct meter *meter, unsigned parts) {
  if (!mark_off(meter, parts)) return;
  SAY_ONCE("Cannot see %s of this Mooncake. The tap knows Mooncake 0.3.8 to 0.3.14.",
           parts == CALLS ? "every transfer" : "every size");
}

/*
 * Without a metadata server, the engine keeps only the host of the name that it was given, and adds
 * a port of its own choice. Its peers know it by that.
 */
static struct text name_with_port(char *buffer, size_t size, struct text given, int port) {
  const char *bracket = memchr(given.bytes, ']', given.length);
  const char *first = memchr(given.bytes, ':', given.length);
  bool is_bare_ipv6 = bracket == NULL && first != memrchr(given.bytes, ':', given.length);
  const char *end = given.bytes + given.length;
  if (bracket != NULL) {
    end = bracket + 1;
  } else if (first != NULL && !is_bare_ipv6) {
    end = first;
  }
  (void)snprintf(buffer, size, is_bare_ipv6 ? "[%.*s]:%d" : "%.*s:%d", (int)(end - given.bytes),
                 given.bytes, port);
  return (struct text){buffer, strlen(buffer)};
}

/* A method that is inline, as most were before 0.3.8, reaches no hook. */
static bool has_methods(const void *init, enum method first, enum method last) {
  while (first <= last && sibling_of(init, first) != NULL) first++;
  return first > last;
}

static struct engine *claim_engine(const void *self) {
  for (struct engine *engine = engines; engine < engines + ENGINES; engine++) {
    if (atomic_compare_exchange_strong(&engine->self, &(const void *){NULL}, self)) return engine;
  }
  SAY_ONCE("Recording nothing for a Mooncake engine: the process already has %d.", ENGINES);
  return NULL;
}

static void note_mooncake_settings(struct meter *meter) {
  note_setting(meter, "engine", (struct text){"mooncake", strlen("mooncake")});
  note_setting(meter, "progress", (struct text){"shown", strlen("shown")});
  for (size_t i = 0; i < sizeof MOONCAKE_VARIABLES / sizeof *MOONCAKE_VARIABLES; i++) {
    note_setting(meter, MOONCAKE_VARIABLES[i], setting(MOONCAKE_VARIABLES[i], NULL));
  }
}

void engine_start(void *self, const void *init, struct text metadata, struct text name) {
  static const char NO_SERVER[] = "P2PHANDSHAKE";
  KEEP_ERRNO;
  struct engine *engine = engine_at(self) == NULL ? claim_engine(self) : NULL;
  if (engine == NULL) return;
  engine->destroy = sibling_of(init, M_DESTROY);
  struct meter *meter = meter_new(sizeof(struct engine_state));
  if (meter == NULL) return;
  meter->has_timeouts = true;
  engine->owned = meter;

  char buffer[PEER_BYTES];
  rpc_port_method *rpc_port = sibling_of(init, M_RPC_PORT);
  if (rpc_port != NULL && metadata.length == strlen(NO_SERVER) &&
      memcmp(metadata.bytes, NO_SERVER, metadata.length) == 0) {
    name = name_with_port(buffer, sizeof buffer, name, rpc_port(self));
  }
  if (!meter_open(meter, name)) {
    disown(engine);
    return;
  }
  note_mooncake_settings(meter);
  if (!has_methods(init, M_POLL_BATCH, M_RPC_PORT)) {
    leave_out(meter, CALLS);
    return;
  }
  engine_state_of(meter)->follows_scatters = has_methods(init, M_BUILD_SCATTER, M_FINISH_SCATTER);
  pthread_mutex_init(&engine_state_of(meter)->lock, NULL);
  segment_opened(meter, OWN_SEGMENT, name);
  engine->meter = meter;
}

destroy_engine_method *destructor_of(const void *self) {
  const struct engine *engine = engine_at(self);
  return engine != NULL ? engine->destroy : NULL;
}

void engine_end(const void *self) {
  KEEP_ERRNO;
  struct engine *engine = engine_at(self);
  if (engine == NULL) return;
  struct meter *counting = atomic_exchange(&engine->meter, NULL);
  if (counting != NULL) pthread_mutex_destroy(&engine_state_of(counting)->lock);
  if (engine->owned != NULL) meter_close(engine->owned);
  /* A scatter may outlive its engine, in another thread. Acquire pairs with tap_finish_scatter. */
  if (counting != NULL && get_acquire(&engine_state_of(counting)->scatters) > 0) {
    engine->owned = NULL;
  }
  disown(engine);
  engine->self = NULL;
}
