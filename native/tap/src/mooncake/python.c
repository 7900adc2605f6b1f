/*
 * Before 0.3.14, Python's transfer_sync gives up at its timeout without freeing its batch, and
 * without any other call to the engine. What it does do, as every method of the binding does when
 * it returns, is take Python's lock again. So the binding's calls for that lock, and nobody else's,
 * are led through here. If one method has both submitted a batch and waited for it, and returns
 * without freeing it, the tap ends the batch as if it had.
 *
 * The clock cannot stand in for this: transfer_check_status polls alike, and has no timeout.
 */
#include <dlfcn.h>

#include "../base/imports.h"
#include "../base/loader.h"
#include "engines.h"

static const char UNLOCK_PYTHON[] = "PyEval_SaveThread";
static const char LOCK_PYTHON[] = "PyEval_RestoreThread";

/* Each is set before redirect_imports stores its hook, and both stores are sequentially consistent.
 */
static _Atomic(void *(*)(void)) unlock_python;
static _Atomic(void (*)(void *)) lock_python;

/* The batch that this thread has last submitted since the binding let go of the lock. */
static PER_THREAD struct held_batch {
  const void *self, *id;
  bool is_dropped; /* if the method returns now */
} held_batch;

void binding_submitted(const void *self, const void *id, bool refused) {
  held_batch = (struct held_batch){self, id, refused};
}

void binding_polled(const void *id) { held_batch.is_dropped |= id == held_batch.id; }

void binding_freed(const void *id) {
  if (USUALLY(id == held_batch.id)) held_batch = (struct held_batch){0};
}

static void *begin_method(void) {
  held_batch = (struct held_batch){0};
  return unlock_python();
}

static void end_method(void *thread) {
  if (RARELY(held_batch.is_dropped) && held_batch.self != NULL) {
    struct meter *meter = meter_of_engine(held_batch.self);
    if (meter != NULL) batch_freeing(meter, held_batch.id);
  }
  lock_python(thread);
}

static void *hook_of_unlock(void *bound) {
  (void)bound;
  return begin_method;
}

static void *hook_of_lock(void *bound) {
  (void)bound;
  return end_method;
}

void watch_binding(void *library) {
  if (symbol_in(library, "PyInit_engine") == NULL) return;
  unlock_python = symbol_in(RTLD_DEFAULT, UNLOCK_PYTHON);
  lock_python = symbol_in(RTLD_DEFAULT, LOCK_PYTHON);
  if (unlock_python == NULL || lock_python == NULL) return;
  redirect_imports(library, UNLOCK_PYTHON, hook_of_unlock);
  redirect_imports(library, LOCK_PYTHON, hook_of_lock);
}
