/* All that the tap knows of one agent, and what its files do with that. */
#pragma once

#include <pthread.h>

#include "layout.h"
#include "nixl.h"
#include "slots.h"

enum { BACKENDS = 32, ROUTES = 4096, KNOWN_TRANSPORTS = 512, CELL_HINTS = 1920 };

/* The key of link 0. */
enum { OTHER = LINKS };

struct cells {
  uint64_t tops[CELLS];
  uint16_t hints[CELL_HINTS];
};

/* The first four threads that post or end a transfer get a lane each. The rest share one. */
struct writer {
  alignas(128) struct lane *lane;
  struct record *queue;
  bool shared;
  struct record *spare;         /* an open record kept as WRITING, which saves claiming the next */
  word next_open;               /* where to look first for a free one */
  uint64_t longest, period_end; /* of the slowest transfer, unless the lane is shared */
  uint16_t tallies[HOME_TALLIES]; /* for each home tally, the one that this lane last used */
};

/* The check is the route XOR the link, so two words of different writes match no route. */
struct route {
  word check, link;
};

struct links {
  alignas(64) struct route routes[ROUTES];
  word keys[LINKS];
  word full_until;
  pthread_mutex_t lock; /* for the rest, and for every change of the above */
  unsigned used, backend_count, transports_seen;
  uint64_t made, peers[LINKS];
  const void *backend_of[LINKS];
  struct {
    const void *handle;
    char name[BACKEND_BYTES];
  } backends[BACKENDS];
  struct {
    uint64_t peer;
    char text[TRANSPORTS_BYTES];
  } transports[KNOWN_TRANSPORTS];
};

/* A handle and its latest post. The two clocks are in nanoseconds. */
struct transfer {
  alignas(128) word link;
  word bytes, flags, posted, answered, post_time;
  _Atomic(struct record *) record; /* where it is listed as open, or NULL */
  alignas(64) char id[ID_BYTES];
};

/* A transfer as the file has it, in microseconds. */
struct entry {
  uint64_t link, bytes, flags, posted, time, post_time;
  const char *id;
};

static inline struct entry entry_of(const struct transfer *transfer, uint64_t now) {
  uint64_t posted = get(&transfer->posted);
  uint64_t time = micros_between(posted, now);
  uint64_t post_time = get(&transfer->post_time);
  return (struct entry){
      .link = get(&transfer->link),
      .bytes = get(&transfer->bytes),
      .flags = get(&transfer->flags),
      .posted = posted / 1000,
      .time = time,
      .post_time = post_time < time ? post_time : time, /* The post may not have returned. */
      .id = transfer->id,
  };
}

/* It is mapped once, and takes memory only where it is used. */
struct meter {
  struct file *file;
  const struct nixl *nixl;
  word lane_owners[SHARED_LANE];
  word next_note; /* when the file is next told of a call, in nanoseconds */
  word crowded, open_used;
  int descriptor;
  struct cells cells;
  struct writer writers[LANES];
  struct links links;
  word list_bytes;
  word list_slots[SLOTS];
  struct list *lists[SLOTS];
  word transfer_slots[SLOTS];
  struct transfer transfers[SLOTS];
};

/* file.c */

/* Returns NULL, and says why, if the agent cannot have a file. */
struct meter *meter_open(const struct nixl *nixl, struct text name);
void meter_close(struct meter *meter);
/* Lets go of a parent's file without writing to it. */
void meter_disown(struct meter *meter);
COLD void turn_off(struct meter *meter, unsigned parts);

/* Readers need only a millisecond, and threads must not fight over the word. */
static inline void note_call(struct meter *meter, uint64_t now) {
  if (USUALLY(now < get(&meter->next_note))) return;
  put(&meter->next_note, now + (uint64_t)MILLISECOND * 1000);
  put(&meter->file->header.last_call, now / 1000);
}

/* identity.c */

/* Returns the first of two variables that is not blank, without spaces and quotes around it. */
struct text setting(const char *name, const char *nixl_name);
struct text trim(struct text text);
void identify(struct header *header, struct text name);

/* cells.c */

void cells_cut(struct cells *cells, struct header *header);
unsigned cell_of(const struct cells *cells, uint64_t micros);

/* links.c. A link is named by its key, so a stale name is noticed. */

struct peer {
  struct text name;
  uint64_t hash;
};

struct peer peer_named(struct text name);
void links_open(struct meter *meter);
void backend_created(struct meter *meter, const void *handle, struct text name);
void peer_loaded(struct meter *meter, struct peer peer, const char *transports);
/* A route is a hash of all that decides the backend, or 0. Returns 0 if the link is not known. */
uint64_t link_of_route(struct meter *meter, uint64_t route);
/* Finds or makes a link, and remembers it for the route. A NULL backend is the likeliest one. */
COLD uint64_t link_to(struct meter *meter, struct peer peer, const void *backend, uint64_t route);

/* Returns OTHER if the link's place has been given away. */
static inline uint64_t link_now(const struct meter *meter, uint64_t link) {
  return USUALLY(get(&meter->links.keys[link % LINKS]) == link) ? link : OTHER;
}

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
  struct run runs[];
};

void list_prepared(struct meter *meter, const void *handle, struct text peer, enum list_kind kind,
                   const void *descriptors, uint64_t backends);
void list_released(struct meter *meter, const void *handle);
const struct list *list_of(const struct meter *meter, const void *handle);
/* Returns false if an index lies past the list's end. */
bool bytes_of_blocks(const struct list *list, struct span indices, uint64_t *bytes);
uint64_t bytes_of_descriptors(struct meter *meter, enum list_kind kind, const void *list);

/* transfers.c */

struct request {
  uint64_t link, bytes;
  enum direction direction;
  struct text id;
};

/* What a hook holds while NIXL posts. Dropping it does no harm. */
struct post {
  uint64_t key, start;
  int slot;
  bool opened;
};

void transfer_made(struct meter *meter, const void *handle, const struct request *request);
COLD void transfer_refused(struct meter *meter, struct request request, int status);
struct post transfer_posting(struct meter *meter, const void *handle,
                             const struct options *options);
void transfer_posted(struct meter *meter, struct post post, const struct options *options,
                     int status);
void transfer_polled(struct meter *meter, const void *handle, int status);
/* Returns the slot to give to transfer_released, if that is needed. */
int transfer_releasing(struct meter *meter, const void *handle);
void transfer_released(struct meter *meter, const void *handle, int slot, int status);

/* totals.c */

void writers_open(struct meter *meter);
struct writer *writer_of_thread(struct meter *meter);
void count_done(struct meter *meter, struct writer *writer, const struct transfer *transfer,
                uint64_t now);
COLD void count_failed(struct meter *meter, const struct transfer *transfer, int status,
                       uint64_t now);
COLD void count_abandoned(struct meter *meter, const struct transfer *transfer);
/* The link may be 0, for an error that is no peer's. */
COLD void count_error(struct meter *meter, uint64_t link, int status);
void count_memory(struct meter *meter, bool deregistered, uint64_t bytes);

/* records.c */

void record_open(struct meter *meter, struct transfer *transfer, uint64_t now);
void record_answer(const struct transfer *transfer, uint64_t now);
void record_close(struct writer *writer, const struct transfer *transfer);
void record_done(struct writer *writer, bool shared, const struct entry *done);
void record_failed(struct file *file, struct entry failed, unsigned cause);
