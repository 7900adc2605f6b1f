/* NIXL's C++ interface as C sees it: a reference is a pointer, and the agent comes first. Its
 * statuses are the meter's own, and are passed on as they are. */
#pragma once

#include "../base/cxx.h"
#include "../meter/meter.h"

enum transfer_operation { READ, WRITE };

/* Proposed for NIXL as an answer that does not end a transfer. */
enum { NOT_ENDED = -13 };

struct span {
  const int *indices;
  size_t count;
};

/* Parts of mangled names. */
#define AGENT "9nixlAgent"
#define AGENT_DATA "13nixlAgentData"
#define PLAIN_LIST "12nixlDescListI13nixlBasicDescE"
#define STRIDED_LIST "12nixlDescListI14nixlStrideDescE"
#define MEMORY_LIST "12nixlDescListI12nixlBlobDescE"
#define OPTIONS "PK21nixlAgentOptionalArgs"
#define NEW_LIST "RP10nixlDlistH" OPTIONS
#define NEW_TRANSFER "RP12nixlXferReqH" OPTIONS

#define CONSTRUCT(variant) "_ZN9nixlAgentC" #variant "ERK" STRING "RK15nixlAgentConfig"
#define DESTROY(variant) "_ZN9nixlAgentD" #variant "Ev"
#define CREATE_BACKEND                                                          \
  "_ZN9nixlAgent13createBackendERK" STRING                                      \
  "RKSt13unordered_mapIS5_S5_St4hashIS5_ESt8equal_toIS5_ESaISt4pairIS6_S5_EEER" \
  "P12nixlBackendH"
#define REGISTER "_ZN9nixlAgent11registerMemERK" MEMORY_LIST OPTIONS
#define DEREGISTER "_ZN9nixlAgent13deregisterMemERK" MEMORY_LIST OPTIONS
#define LOAD_PEER(owner) "_ZN" owner "12loadRemoteMDERK" STRING "RS5_"
#define FORGET_PEER(owner) "_ZN" owner "18invalidateRemoteMDERK" STRING
#define CONNECT "_ZN9nixlAgent14makeConnectionERK" STRING OPTIONS
#define PREPARE(list) "_ZNK9nixlAgent13prepXferDlistERK" STRING "RK" list NEW_LIST
#define PREPARE_LOCAL(list) "_ZNK9nixlAgent13prepXferDlistERK" list NEW_LIST
#define RELEASE_LIST "_ZNK9nixlAgent14releasedDlistHEP10nixlDlistH"
#define MAKE                                                       \
  "_ZNK9nixlAgent11makeXferReqERK14nixl_xfer_op_tPK10nixlDlistHRK" \
  "St6vectorIiSaIiEES5_SA_" NEW_TRANSFER
#define MAKE_FROM_SPANS                                        \
  "_ZNK9nixlAgent11makeXferReqE14nixl_xfer_op_tRK10nixlDlistH" \
  "St4spanIKiLm18446744073709551615EES3_S6_" NEW_TRANSFER
#define CREATE \
  "_ZNK9nixlAgent13createXferReqERK14nixl_xfer_op_tRK" PLAIN_LIST "S7_RK" STRING NEW_TRANSFER
#define POST "_ZNK9nixlAgent11postXferReqEP12nixlXferReqH" OPTIONS
#define POLL "_ZNK9nixlAgent13getXferStatusEP12nixlXferReqH"
#define RELEASE "_ZNK9nixlAgent14releaseXferReqEP12nixlXferReqH"
#define QUERY_BACKEND "_ZNK9nixlAgent16queryXferBackendEPK12nixlXferReqHRP12nixlBackendH"
#define NOTIFY "_ZNK9nixlAgent8genNotifERK" STRING "S7_" OPTIONS
#define GET_NOTIFICATIONS                              \
  "_ZN9nixlAgent9getNotifsERSt13unordered_mapI" STRING \
  "St6vectorIS6_SaIS6_EESt4hashIS6_ESt8equal_toIS6_ESaISt4pairIKS6_S9_EEE" OPTIONS

typedef void construct_method(void *self, const struct string *name, const void *config);
typedef void destroy_method(void *self);
typedef int create_backend_method(void *self, const struct string *type, const void *parameters,
                                  void **backend);
typedef int memory_method(void *self, const void *list, const void *options);
typedef int load_peer_method(void *self, const struct string *metadata, struct string *peer);
typedef int forget_peer_method(void *self, const struct string *peer);
typedef int connect_method(void *self, const struct string *peer, const void *options);
typedef int prepare_method(void *self, const struct string *peer, const void *list, void **handle,
                           const void *options);
typedef int prepare_local_method(void *self, const void *list, void **handle, const void *options);
typedef int make_method(void *self, const int *operation, const void *local,
                        const struct vector *local_indices, const void *remote,
                        const struct vector *remote_indices, void **handle, const void *options);
typedef int make_from_spans_method(void *self, int operation, const void *local,
                                   struct span local_indices, const void *remote,
                                   struct span remote_indices, void **handle, const void *options);
typedef int create_method(void *self, const int *operation, const void *local, const void *remote,
                          const struct string *peer, void **handle, const void *options);
typedef int post_method(void *self, void *handle, const void *options);
typedef int handle_method(void *self, void *handle);
typedef int notify_method(void *self, const struct string *peer, const struct string *message,
                          const void *options);
typedef int get_notifications_method(void *self, void *notifications, const void *options);

enum list_kind { PLAIN, STRIDED, MEMORY, LIST_KINDS };

/* NIXL's own accessors, which spare the tap the layout of a list. */
struct accessors {
  int (*type)(const void *list);
  int (*count)(const void *list);
  const uint64_t *(*at)(const void *list, size_t index);
};

/* One copy of NIXL, with what transfers use first. A method that it lacks returns NOT_SUPPORTED. */
struct nixl {
  post_method *post;
  handle_method *poll, *release;
  get_notifications_method *get_notifications;
  create_method *create;
  make_from_spans_method *make_from_spans;
  make_method *make;
  unsigned unconfirmed; /* of enum part */
  bool usable;          /* Without both post and poll, the totals would be wrong. */
  bool has_inner_methods;
  struct accessors lists[LIST_KINDS];
  handle_method *release_list;
  prepare_method *prepare[2];
  prepare_local_method *prepare_local[2];
  notify_method *notify;
  memory_method *register_memory, *deregister_memory;
  create_backend_method *create_backend;
  load_peer_method *load_peer, *load_peer_inside;
  forget_peer_method *forget_peer, *forget_peer_inside;
  connect_method *connect;
  construct_method *construct;
  destroy_method *destroy;
};

/* Finds the copy that the code at caller uses. It is never unloaded after that. */
void nixl_find(struct nixl *nixl, const void *caller);
/* Finds one method in the same way. */
void *method_for(const char *symbol, const void *caller);

/* In layouts.c, which alone knows what lies inside NIXL's own types. */

/* The words of a descriptor. Only a strided one has the last two. */
enum { ADDRESS, LENGTH, DEVICE, STRIDE, BLOCKS };

struct descriptors {
  const uint64_t *first;
  size_t count, words_each;
};

struct options {
  bool given;
  struct text notification;
  uint64_t backends; /* a hash of those asked for */
};

/* Sets nixl->unconfirmed. */
void confirm_layouts(struct nixl *nixl, void *library);

/* Both return false, and follow no pointer, unless the layout is confirmed. */
bool read_descriptors(const struct nixl *nixl, enum list_kind kind, const void *list,
                      struct descriptors *descriptors);
bool read_options(const struct nixl *nixl, const void *from, struct options *options);
/* Returns the handles of the backends that options ask for: none if they cannot be read. */
struct vector read_hint(const struct nixl *nixl, const void *from);

/* Returns the name of the agent whose metadata this is, or nothing if it cannot be read. */
struct text name_in_metadata(struct text metadata);

/* A node of the map of notifications. */
struct sender {
  const struct sender *next;
  struct string name;
  struct vector notifications;
};

static inline size_t notifications_of(const struct sender *sender) {
  return (size_t)((const struct string *)sender->notifications.end -
                  (const struct string *)sender->notifications.begin);
}

/* Each of these three returns false, and gives nothing, unless the layout is confirmed. */
bool is_empty_map(const void *map);
bool read_senders(const void *map, const struct sender **first);
bool read_notification(const struct sender *sender, size_t index, struct text *text);

static inline enum part sizes_of(enum list_kind kind) { return (enum part)(1U << kind); }

/* NIXL's memory types, as bits. */
enum { DRAM = 1, VRAM = 2, BLOCK = 4, OBJECT = 8, FILES = 16, ALL_TYPES = 31 };

#define UNKNOWN_TYPE UINT32_MAX

static inline uint32_t memory_type(const struct nixl *nixl, enum list_kind kind, const void *list) {
  return nixl->lists[kind].type != NULL ? (uint32_t)nixl->lists[kind].type(list) : UNKNOWN_TYPE;
}
