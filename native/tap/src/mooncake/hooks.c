/* Mooncake's methods, under Mooncake's names. Each returns what the real one did. scatters.c has
 * more. */
#include "engines.h"
#include "results.h"

/* Not HOT, which would put them among NIXL's hooks. A process seldom uses both. */
#define FLAT __attribute__((flatten))

EXPORT init_method tap_init __asm__(INIT);
EXPORT init_with_protocol_method tap_init_with_protocol __asm__(INIT_WITH_PROTOCOL);
EXPORT destroy_engine_method tap_destroy_engine __asm__(DESTROY_ENGINE(1));
EXPORT destroy_engine_method tap_destroy_engine_base __asm__(DESTROY_ENGINE(2))
    __attribute__((alias(DESTROY_ENGINE(1))));
EXPORT open_segment_method tap_open_segment __asm__(OPEN_SEGMENT);
EXPORT allocate_batch_method tap_allocate_batch __asm__(ALLOCATE_BATCH);
EXPORT_WITH_RESULT(submit_method, tap_submit, SUBMIT);
EXPORT_WITH_RESULT(submit_method, tap_submit_with_notify, SUBMIT_WITH_NOTIFY);
EXPORT_WITH_RESULT(poll_batch_method, tap_poll_batch, POLL_BATCH);
EXPORT_WITH_RESULT(poll_entry_method, tap_poll_entry, POLL_ENTRY);
EXPORT_WITH_RESULT(free_batch_method, tap_free_batch, FREE_BATCH);
EXPORT register_region_method tap_register_region __asm__(REGISTER_REGION);
EXPORT unregister_region_method tap_unregister_region __asm__(UNREGISTER_REGION);
EXPORT register_regions_method tap_register_regions __asm__(REGISTER_REGIONS);
EXPORT unregister_regions_method tap_unregister_regions __asm__(UNREGISTER_REGIONS);

/* An earlier engine at the same address may have had its destructor inline. */
int tap_init(void *self, const struct string *metadata, const struct string *name, const void *host,
             uint64_t port) {
  init_method *real = original_of(M_INIT, CALLER);
  engine_end(self);
  int failure = real(self, metadata, name, host, port);
  if (failure == 0) engine_start(self, real, text_of(metadata), text_of(name));
  return failure;
}

int tap_init_with_protocol(void *self, const struct string *metadata, const struct string *name,
                           const void *host, uint64_t port, const void *protocol) {
  init_with_protocol_method *real = original_of(M_INIT_WITH_PROTOCOL, CALLER);
  engine_end(self);
  int failure = real(self, metadata, name, host, port, protocol);
  if (failure == 0) engine_start(self, real, text_of(metadata), text_of(name));
  return failure;
}

/* A shared pointer jumps here, so the caller is whoever let go last, and may hold no Mooncake. */
void tap_destroy_engine(void *self) {
  destroy_engine_method *real = destructor_of(self);
  if (real == NULL) real = original_of(M_DESTROY, CALLER);
  real(self);
  engine_end(self);
}

static int status_of_call(bool failed) { return failed ? BACKEND_FAILED : SUCCESS; }

/* Mooncake Store opens its segment before each transfer, and only the first is a handshake. */
uint64_t tap_open_segment(void *self, const struct string *name) {
  open_segment_method *real = original_of(M_OPEN_SEGMENT, CALLER);
  struct meter *meter = meter_of_engine(self);
  if (meter == NULL) return real(self, name);
  struct timed_call call = call_begin(meter, OP_CONNECT, link_of_name(meter, text_of(name)));
  uint64_t id = MARKED(real(self, name));
  if (id == NO_SEGMENT || segment_opened(meter, id, text_of(name))) {
    call_end(meter, call, status_of_call(id == NO_SEGMENT));
  } else {
    call_leave(call.mark);
  }
  return id;
}

FLAT void *tap_allocate_batch(void *self, size_t capacity) {
  allocate_batch_method *real = original_of(M_ALLOCATE_BATCH, CALLER);
  struct meter *meter = meter_of_engine(self);
  void *batch = real(self, capacity);
  if (meter != NULL) batch_allocated(meter, batch, capacity);
  return batch;
}

/* The method without a notification ignores the last argument. */
FLAT APART static void *submit(submit_method *real, struct result *result, void *self, void *batch,
                               const struct vector *entries, void *notification) {
  struct meter *meter = meter_of_engine(self);
  if (meter == NULL) return WITH_RESULT(real, result, self, batch, entries, notification);
  struct submission submission = batch_submitting(meter, batch, entries);
  void *returned = MARKED(WITH_RESULT(real, result, self, batch, entries, notification));
  batch_submitted(meter, batch, submission, result);
  binding_submitted(self, batch, result->code != CODE_OK);
  return returned;
}

void *tap_submit(struct result *result, void *self, void *batch, const struct vector *entries,
                 void *notification) {
  return submit(original_of(M_SUBMIT, CALLER), result, self, batch, entries, notification);
}

void *tap_submit_with_notify(struct result *result, void *self, void *batch,
                             const struct vector *entries, void *notification) {
  return submit(original_of(M_SUBMIT_WITH_NOTIFY, CALLER), result, self, batch, entries,
                notification);
}

FLAT void *tap_poll_batch(struct result *result, void *self, void *batch,
                          struct progress *progress) {
  poll_batch_method *real = original_of(M_POLL_BATCH, CALLER);
  struct meter *meter = meter_of_engine(self);
  if (RARELY(meter == NULL)) return WITH_RESULT(real, result, self, batch, progress);
  struct visit poll = transfer_polling(meter, batch);
  void *returned = MARKED(WITH_RESULT(real, result, self, batch, progress));
  batch_polled(meter, poll, WHOLE_BATCH, result, progress);
  return returned;
}

FLAT void *tap_poll_entry(struct result *result, void *self, void *batch, size_t index,
                          struct progress *progress) {
  poll_entry_method *real = original_of(M_POLL_ENTRY, CALLER);
  struct meter *meter = meter_of_engine(self);
  if (RARELY(meter == NULL)) return WITH_RESULT(real, result, self, batch, index, progress);
  struct visit poll = transfer_polling(meter, batch);
  void *returned = MARKED(WITH_RESULT(real, result, self, batch, index, progress));
  batch_polled(meter, poll, index, result, progress);
  binding_polled(batch);
  return returned;
}

FLAT void *tap_free_batch(struct result *result, void *self, void *batch) {
  free_batch_method *real = original_of(M_FREE_BATCH, CALLER);
  struct meter *meter = meter_of_engine(self);
  /* First, since another thread may be given the same address at once. */
  if (meter != NULL) batch_freeing(meter, batch);
  binding_freed(batch);
  return WITH_RESULT(real, result, self, batch);
}

static int after_register(struct meter *meter, struct timed_call call, int failure,
                          struct vector regions) {
  call_end(meter, call, status_of_call(failure != 0));
  if (failure == 0) regions_registered(meter, regions);
  return failure;
}

int tap_register_region(void *self, void *address, size_t length, const void *location, bool remote,
                        bool publish) {
  register_region_method *real = original_of(M_REGISTER_REGION, CALLER);
  struct meter *meter = meter_of_engine(self);
  if (meter == NULL) return real(self, address, length, location, remote, publish);
  struct timed_call call = call_begin(meter, OP_REGISTER, 0);
  int failure = MARKED(real(self, address, length, location, remote, publish));
  struct region region = {address, length};
  return after_register(meter, call, failure, (struct vector){&region, &region + 1, NULL});
}

int tap_register_regions(void *self, const struct vector *regions, const void *location) {
  register_regions_method *real = original_of(M_REGISTER_REGIONS, CALLER);
  struct meter *meter = meter_of_engine(self);
  if (meter == NULL) return real(self, regions, location);
  struct timed_call call = call_begin(meter, OP_REGISTER, 0);
  int failure = MARKED(real(self, regions, location));
  return after_register(meter, call, failure, *regions);
}

static int after_unregister(struct meter *meter, struct timed_call call, int failure,
                            uint64_t bytes) {
  call_end(meter, call, status_of_call(failure != 0));
  if (failure == 0) count_memory(meter, true, bytes);
  return failure;
}

int tap_unregister_region(void *self, void *address, bool publish) {
  unregister_region_method *real = original_of(M_UNREGISTER_REGION, CALLER);
  struct meter *meter = meter_of_engine(self);
  if (meter == NULL) return real(self, address, publish);
  uint64_t bytes = regions_forget(meter, (struct vector){&address, &address + 1, NULL});
  struct timed_call call = call_begin(meter, OP_DEREGISTER, 0);
  int failure = MARKED(real(self, address, publish));
  return after_unregister(meter, call, failure, bytes);
}

int tap_unregister_regions(void *self, const struct vector *addresses) {
  unregister_regions_method *real = original_of(M_UNREGISTER_REGIONS, CALLER);
  struct meter *meter = meter_of_engine(self);
  if (meter == NULL) return real(self, addresses);
  uint64_t bytes = regions_forget(meter, *addresses);
  struct timed_call call = call_begin(meter, OP_DEREGISTER, 0);
  int failure = MARKED(real(self, addresses));
  return after_unregister(meter, call, failure, bytes);
}
