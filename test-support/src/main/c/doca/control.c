/* Call accounting, fault injection and the record of violations. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "double.h"

struct call {
  char name[48];
  long count;
  int failures;
  bool blocked, muted;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t unblocked = PTHREAD_COND_INITIALIZER;
static struct call calls[32];
static char first_violation[256];
static atomic_int inside;
static atomic_long live;
static _Thread_local const char *current = "the endpoint";

static struct call *find(const char *name) {
  struct call *call = calls;
  while (call->name[0] != 0 && strcmp(call->name, name) != 0) {
    if (++call == calls + sizeof calls / sizeof *calls) abort();
  }
  if (call->name[0] == 0) snprintf(call->name, sizeof call->name, "%s", name);
  return call;
}

doca_error_t enter(const char *name) {
  current = name;
  if (atomic_fetch_add(&inside, 1) != 0) return violation(BAD_STATE, "overlaps another call");
  pthread_mutex_lock(&lock);
  struct call *call = find(name);
  call->count++;
  while (call->blocked) pthread_cond_wait(&unblocked, &lock);
  bool fail = call->failures > 0;
  call->failures -= fail;
  pthread_mutex_unlock(&lock);
  return fail ? NO_MEMORY : SUCCESS;
}

bool is_muted(const char *name) {
  pthread_mutex_lock(&lock);
  bool muted = find(name)->muted;
  pthread_mutex_unlock(&lock);
  return muted;
}

doca_error_t leave(doca_error_t result) {
  atomic_fetch_sub(&inside, 1);
  return result;
}

doca_error_t violation(doca_error_t result, const char *rule) {
  pthread_mutex_lock(&lock);
  if (first_violation[0] == 0) {
    snprintf(first_violation, sizeof first_violation, "%s: %s", current, rule);
    fprintf(stderr, "DOCA double: violation in %s\n", first_violation);
  }
  pthread_mutex_unlock(&lock);
  return result;
}

void *acquire(size_t size) {
  void *memory = calloc(1, size);
  if (memory == NULL) abort();
  live++;
  return memory;
}

void release(void *memory) {
  live -= memory != NULL;
  free(memory);
}

EXPORT void double_fail(const char *name, int times) {
  pthread_mutex_lock(&lock);
  find(name)->failures = times;
  pthread_mutex_unlock(&lock);
}

EXPORT void double_block(const char *name, int blocked) {
  pthread_mutex_lock(&lock);
  find(name)->blocked = blocked;
  pthread_cond_broadcast(&unblocked);
  pthread_mutex_unlock(&lock);
}

EXPORT void double_mute(const char *name, int muted) {
  pthread_mutex_lock(&lock);
  find(name)->muted = muted;
  pthread_mutex_unlock(&lock);
}

EXPORT long double_calls(const char *name) {
  pthread_mutex_lock(&lock);
  long count = find(name)->count;
  pthread_mutex_unlock(&lock);
  return count;
}

EXPORT long double_live_blocks(void) { return live; }

/* Forgets counts, faults and blocks; returns the first violation since the last reset, or "". */
EXPORT const char *double_reset(void) {
  static char taken[sizeof first_violation];
  pthread_mutex_lock(&lock);
  for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
    calls[i].count = calls[i].failures = calls[i].blocked = calls[i].muted = 0;
  }
  strcpy(taken, first_violation);
  first_violation[0] = 0;
  pthread_cond_broadcast(&unblocked);
  pthread_mutex_unlock(&lock);
  return taken;
}
