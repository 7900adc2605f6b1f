/*
 * Each of Mooncake's Python modules has its own copy of the engine's code, with its own globals,
 * and one engine may be handed from module to module. So it is the caller, and not the engine, that
 * decides which copy a call goes on to.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "../base/loader.h"
#include "mooncake.h"

static const char *const SYMBOLS[METHODS] = {
    [M_POLL_BATCH] = POLL_BATCH,
    [M_POLL_ENTRY] = POLL_ENTRY,
    [M_ALLOCATE_BATCH] = ALLOCATE_BATCH,
    [M_SUBMIT] = SUBMIT,
    [M_FREE_BATCH] = FREE_BATCH,
    [M_OPEN_SEGMENT] = OPEN_SEGMENT,
    [M_RPC_PORT] = RPC_PORT,
    [M_SUBMIT_WITH_NOTIFY] = SUBMIT_WITH_NOTIFY,
    [M_INIT] = INIT,
    [M_INIT_WITH_PROTOCOL] = INIT_WITH_PROTOCOL,
    [M_DESTROY] = DESTROY_ENGINE(1),
    [M_REGISTER_REGION] = REGISTER_REGION,
    [M_UNREGISTER_REGION] = UNREGISTER_REGION,
    [M_REGISTER_REGIONS] = REGISTER_REGIONS,
    [M_UNREGISTER_REGIONS] = UNREGISTER_REGIONS,
    [M_START_SCATTER] = START_SCATTER,
    [M_BUILD_SCATTER] = BUILD_SCATTER,
    [M_SUBMIT_SCATTER] = SUBMIT_SCATTER,
    [M_POLL_SCATTER] = POLL_SCATTER,
    [M_END_FRAGMENT] = END_FRAGMENT,
    [M_FINISH_SCATTER] = FINISH_SCATTER,
};

/* Code that has called a hook. It is never changed or freed once it is listed. */
struct module {
  struct extent code;
  struct module *next;
  bool is_tap;
  void *originals[METHODS];
};

static _Atomic(struct module *) modules;

static bool holds(const struct module *module, const void *address) {
  return (uintptr_t)address - module->code.start < module->code.size;
}

/* The library stays open, so that the address stays good. */
static void *look_up(enum method method, const void *caller) {
  void *library = library_of(SYMBOLS[method], caller);
  return library != NULL ? symbol_in(library, SYMBOLS[method]) : NULL;
}

/* All methods are looked up at a module's first call, so that no later one waits for the loader. */
COLD static const struct module *add_module(const void *caller) {
  KEEP_ERRNO;
  struct module *module = malloc(sizeof *module);
  if (module == NULL) return NULL; /* Calls still pass through, slowly. */
  /* The caller's library stays open too, so that no other code takes its place. */
  void *library = library_at(caller);
  if (library != NULL) watch_binding(library);
  module->code = segment_at(caller);
  module->is_tap = holds(module, add_module);
  for (enum method method = 0; method < METHODS; method++) {
    module->originals[method] = look_up(method, caller);
  }
  module->next = atomic_load(&modules);
  while (!atomic_compare_exchange_weak(&modules, &module->next, module)) {
  }
  return module;
}

COLD static void *find_original(enum method method, const void *caller) {
  KEEP_ERRNO;
  void *original = look_up(method, caller);
  if (original != NULL) return original;
  say("Undefined symbol: %s.", SYMBOLS[method]);
  _exit(127); /* As the loader would have, without the tap. */
}

void *original_of(enum method method, const void *caller) {
  static PER_THREAD const struct module *last;
  /* The load acquires, and pairs with add_module's exchange: the modules are whole. */
  const struct module *module = atomic_load(&modules);
  while (module != NULL && !holds(module, caller)) module = module->next;
  if (RARELY(module == NULL)) module = add_module(caller);
  /* If a real method ends by jumping to another, that one seems to be called from the tap. */
  if (RARELY(module != NULL && module->is_tap)) module = last;
  last = module;
  void *original = USUALLY(module != NULL) ? module->originals[method] : NULL;
  return USUALLY(original != NULL) ? original : find_original(method, caller);
}

void *sibling_of(const void *other, enum method method) {
  void *library = library_at(other);
  if (library == NULL) return NULL;
  void *sibling = symbol_in(library, SYMBOLS[method]);
  dlclose(library);
  return sibling;
}
