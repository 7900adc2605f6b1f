/* NIXL's methods, under NIXL's names. Each returns what the real one did. peers.c has more. */
#include "../ucx/ucx.h"
#include "agents.h"

#pragma weak weir_tap_ucx_attach

EXPORT construct_method tap_construct __asm__(CONSTRUCT(1));
EXPORT construct_method tap_construct_base __asm__(CONSTRUCT(2))
    __attribute__((alias(CONSTRUCT(1))));
EXPORT destroy_method tap_destroy __asm__(DESTROY(1));
EXPORT destroy_method tap_destroy_base __asm__(DESTROY(2)) __attribute__((alias(DESTROY(1))));
EXPORT create_backend_method tap_create_backend __asm__(CREATE_BACKEND);
EXPORT memory_method tap_register __asm__(REGISTER);
EXPORT memory_method tap_deregister __asm__(DEREGISTER);
EXPORT prepare_method tap_prepare __asm__(PREPARE(PLAIN_LIST));
EXPORT prepare_method tap_prepare_strided __asm__(PREPARE(STRIDED_LIST));
EXPORT prepare_local_method tap_prepare_local __asm__(PREPARE_LOCAL(PLAIN_LIST));
EXPORT prepare_local_method tap_prepare_local_strided __asm__(PREPARE_LOCAL(STRIDED_LIST));
EXPORT handle_method tap_release_list __asm__(RELEASE_LIST);
EXPORT make_method tap_make __asm__(MAKE);
EXPORT make_from_spans_method tap_make_from_spans __asm__(MAKE_FROM_SPANS);
EXPORT create_method tap_create __asm__(CREATE);
EXPORT post_method tap_post __asm__(POST);
EXPORT handle_method tap_poll __asm__(POLL);
EXPORT handle_method tap_release __asm__(RELEASE);

/*
 * NIXL calls some overloads from others, so one call can come here twice. If this count moves
 * during the real call, the inner one has been recorded. A flag would stay set after an exception.
 */
static PER_THREAD unsigned overloads_seen;

struct call {
  void *self;
  const struct nixl *nixl;
  struct meter *meter;
  unsigned overloads_seen;
};

static struct call call_on(void *self, const void *caller) {
  struct agent *agent = agent_of(self, caller);
  return (struct call){self, &agent->nixl, meter_of(agent), overloads_seen};
}

static bool is_innermost(struct call call) {
  if (RARELY(call.meter == NULL)) note_unmetered_request();
  return USUALLY(call.meter != NULL && call.overloads_seen == overloads_seen++);
}

void tap_construct(void *self, const struct string *name, const void *config) {
  struct agent *agent = agent_new(self, CALLER);
  agent->nixl.construct(self, name, config);
  if (meter_of(agent) == NULL) agent_start(agent, text_of(name));
}

void tap_destroy(void *self) {
  struct agent *agent = agent_of(self, CALLER);
  agent->nixl.destroy(self);
  agent_end(agent);
}

int tap_create_backend(void *self, const struct string *type, const void *parameters,
                       void **backend) {
  struct call call = call_on(self, CALLER);
  int status = call.nixl->create_backend(self, type, parameters, backend);
  if (call.meter == NULL || status != SUCCESS) return status;
  backend_add(&state_of(call.meter)->backends, *backend, text_of(type));
  links_reroute(call.meter);
  if (type->length == 3 && memcmp(type->bytes, "UCX", 3) == 0) note_ucx_version(call.meter);
  if (weir_tap_ucx_attach != NULL) weir_tap_ucx_attach();
  return status;
}

static int change_memory(struct call call, memory_method *real, enum operation operation,
                         const void *list, const void *options) {
  if (call.meter == NULL) return real(call.self, list, options);
  struct timed_call timed = call_begin(call.meter, operation, 0);
  int status = MARKED(real(call.self, list, options));
  call_end(call.meter, timed, status);
  if (status == SUCCESS) {
    count_memory(call.meter, operation == OP_DEREGISTER,
                 bytes_of_descriptors(call.meter, MEMORY, list));
    note_memory(call.meter, list);
  }
  return status;
}

int tap_register(void *self, const void *list, const void *options) {
  struct call call = call_on(self, CALLER);
  return change_memory(call, call.nixl->register_memory, OP_REGISTER, list, options);
}

int tap_deregister(void *self, const void *list, const void *options) {
  struct call call = call_on(self, CALLER);
  return change_memory(call, call.nixl->deregister_memory, OP_DEREGISTER, list, options);
}

COLD static void count_refusal(struct meter *meter, struct text peer, enum operation operation,
                               int status) {
  struct side any = {UNKNOWN_TYPE, ANY_BACKEND};
  const char *only = backend_for(&state_of(meter)->backends, ANY_BACKEND, any, any);
  uint64_t link = peer.length > 0 ? link_of_peer(meter, peer_named(peer), only, 0) : 0;
  count_failure(meter, link, operation, status);
  count_error(meter, link, status);
}

/* A local list has no peer, or one with an empty name. */
static int after_prepare(struct call call, int status, const struct string *peer,
                         enum list_kind kind, const void *list, void **handle, const void *from) {
  if (!is_innermost(call)) return status;
  struct text name = peer != NULL ? text_of(peer) : (struct text){0};
  if (status == SUCCESS) {
    uint32_t hinted = backends_hinted(&state_of(call.meter)->backends, call.nixl, from);
    list_prepared(call.meter, *handle, name, kind, list, hinted);
  } else if (status < SUCCESS) {
    count_refusal(call.meter, name, OP_PREPARE, status);
  }
  return status;
}

int tap_prepare(void *self, const struct string *peer, const void *list, void **handle,
                const void *options) {
  struct call call = call_on(self, CALLER);
  int status = call.nixl->prepare[PLAIN](self, peer, list, handle, options);
  return after_prepare(call, status, peer, PLAIN, list, handle, options);
}

int tap_prepare_strided(void *self, const struct string *peer, const void *list, void **handle,
                        const void *options) {
  struct call call = call_on(self, CALLER);
  int status = call.nixl->prepare[STRIDED](self, peer, list, handle, options);
  return after_prepare(call, status, peer, STRIDED, list, handle, options);
}

int tap_prepare_local(void *self, const void *list, void **handle, const void *options) {
  struct call call = call_on(self, CALLER);
  int status = call.nixl->prepare_local[PLAIN](self, list, handle, options);
  return after_prepare(call, status, NULL, PLAIN, list, handle, options);
}

int tap_prepare_local_strided(void *self, const void *list, void **handle, const void *options) {
  struct call call = call_on(self, CALLER);
  int status = call.nixl->prepare_local[STRIDED](self, list, handle, options);
  return after_prepare(call, status, NULL, STRIDED, list, handle, options);
}

int tap_release_list(void *self, void *handle) {
  struct call call = call_on(self, CALLER);
  /* First, since another thread may be given the same address at once. */
  if (call.meter != NULL) list_released(call.meter, handle);
  return call.nixl->release_list(self, handle);
}

COLD static uint64_t link_of_new_route(struct meter *meter, struct peer peer,
                                       enum direction direction, uint64_t route, struct side local,
                                       struct side remote, const void *options) {
  const struct state *state = state_of(meter);
  uint32_t hinted = backends_hinted(&state->backends, state->nixl, options);
  return link_to(meter, peer, backend_for(&state->backends, hinted, local, remote), direction,
                 route);
}

/* What making and creating have in common. The route so far is that of the two sides. */
static void after_request(struct call call, int status, int operation, uint64_t bytes,
                          struct peer peer, uint64_t route, const struct side *local,
                          const struct side *remote, void **handle, const void *from) {
  struct options options;
  if (!read_options(call.nixl, from, &options)) turn_off(call.meter, IDS);
  enum direction direction = operation == WRITE ? TX : RX;
  route = mix(peer.hash ^ options.backends ^ direction, route);
  struct request request = {link_of_route(call.meter, route), bytes, direction,
                            options.notification};
  if (request.link == 0) {
    request.link = link_of_new_route(call.meter, peer, direction, route, *local, *remote, from);
  }
  if (USUALLY(status == SUCCESS)) {
    transfer_made(call.meter, *handle, &request);
    count_handles(call.meter, 1);
  } else if (status < SUCCESS) {
    /* After a disconnect NIXL has forgotten the peer, but the failures are still that peer's. */
    transfer_refused(call.meter, request, status);
  }
}

static int after_make(struct call call, int status, int operation, const void *local_handle,
                      struct span indices, const void *remote_handle, void **handle,
                      const void *options) {
  if (!is_innermost(call)) return status;
  const struct list *local = list_of(call.meter, local_handle);
  const struct list *remote = list_of(call.meter, remote_handle);
  if (local == NULL || remote == NULL || remote->peer.name.length == 0) {
    if (status == SUCCESS) count_handles(call.meter, 1);
    if (status < SUCCESS) count_refusal(call.meter, (struct text){0}, OP_REQUEST, status);
    return status;
  }
  uint64_t bytes = 0;
  /* If NIXL takes an index that is past the end, the tap has misread the list. */
  if (!bytes_of_blocks(local, indices, &bytes) && status == SUCCESS) {
    turn_off(call.meter, sizes_of(local->kind));
  }
  after_request(call, status, operation, bytes, remote->peer, local->route * 3 + remote->route,
                &local->side, &remote->side, handle, options);
  return status;
}

HOT int tap_make(void *self, const int *operation, const void *local,
                 const struct vector *local_indices, const void *remote,
                 const struct vector *remote_indices, void **handle, const void *options) {
  struct call call = call_on(self, CALLER);
  int status = call.nixl->make(self, operation, local, local_indices, remote, remote_indices,
                               handle, options);
  const int *first = local_indices->begin;
  struct span indices = {first, (size_t)((const int *)local_indices->end - first)};
  return after_make(call, status, *operation, local, indices, remote, handle, options);
}

HOT int tap_make_from_spans(void *self, int operation, const void *local, struct span local_indices,
                            const void *remote, struct span remote_indices, void **handle,
                            const void *options) {
  struct call call = call_on(self, CALLER);
  int status = call.nixl->make_from_spans(self, operation, local, local_indices, remote,
                                          remote_indices, handle, options);
  return after_make(call, status, operation, local, local_indices, remote, handle, options);
}

HOT int tap_create(void *self, const int *operation, const void *local, const void *remote,
                   const struct string *peer, void **handle, const void *options) {
  struct call call = call_on(self, CALLER);
  int status = call.nixl->create(self, operation, local, remote, peer, handle, options);
  if (!is_innermost(call)) return status;
  struct side ours = {memory_type(call.nixl, PLAIN, local), ANY_BACKEND};
  struct side theirs = {memory_type(call.nixl, PLAIN, remote), ANY_BACKEND};
  after_request(call, status, *operation, bytes_of_descriptors(call.meter, PLAIN, local),
                peer_named(text_of(peer)), (uint64_t)ours.type << 32 | theirs.type, &ours, &theirs,
                handle, options);
  return status;
}

static int progress_of(int status) { return RARELY(status == NOT_ENDED) ? IN_PROGRESS : status; }

HOT int tap_post(void *self, void *handle, const void *from) {
  struct call call = call_on(self, CALLER);
  if (call.meter == NULL) return call.nixl->post(self, handle, from);
  struct options options;
  /* Not turn_off, which would write to standard error. */
  if (!read_options(call.nixl, from, &options)) mark_off(call.meter, IDS);
  /* As in NIXL, options without a notification take the earlier one away. */
  const struct text *id = options.given ? &options.notification : NULL;
  struct post post = transfer_posting(call.meter, handle, id);
  int status = MARKED(call.nixl->post(self, handle, from));
  transfer_posted(call.meter, post, id, progress_of(status));
  return status;
}

HOT int tap_poll(void *self, void *handle) {
  struct call call = call_on(self, CALLER);
  if (RARELY(call.meter == NULL)) return call.nixl->poll(self, handle);
  struct visit poll = transfer_polling(call.meter, handle);
  int status = MARKED(call.nixl->poll(self, handle));
  transfer_polled(call.meter, poll, progress_of(status));
  return status;
}

HOT int tap_release(void *self, void *handle) {
  struct call call = call_on(self, CALLER);
  if (RARELY(call.meter == NULL)) return call.nixl->release(self, handle);
  struct visit release = transfer_releasing(call.meter, handle);
  int status = MARKED(call.nixl->release(self, handle));
  transfer_released(call.meter, release, status);
  if (USUALLY(status == SUCCESS && handle != NULL)) count_handles(call.meter, -1);
  return status;
}
