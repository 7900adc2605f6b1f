/*
 * The meter of one agent. An engine's hooks tell it what came of each call.
 *
 *   transfers.c   follows a handle from made to released
 *   calls.c       counts the calls around transfers, and marks those that have not returned
 *   links.c       gives each backend and peer a place in the file
 *   totals.c      adds an ended transfer to the totals
 *   records.c     lists single transfers
 *   file.c        makes and ends the file (layout.h), with description.c, cells.c and identity.c
 *   exits.c       tells the file how its process exits
 *   kills.c       tells the files of other processes that their own engine ends them
 *   room.c        keeps the files from filling their file system
 */
#pragma once

#include <pthread.h>

#include "layout.h"
#include "slots.h"

/* What came of a call. Any other negative number is a failure, one of the file's statuses. */
enum status {
  IN_PROGRESS = 1,
  SUCCESS = 0,
  INVALID_PARAM = -2,
  BACKEND_FAILED = -3,
  REPOST_ACTIVE = -7,
  UNKNOWN = -8,
  NOT_SUPPORTED = -9,
  REMOTE_DISCONNECT = -10,
  TIMED_OUT = -11, /* if the meter has timeouts, and otherwise "canceled" */
  IN_DOUBT = -STATUSES - 1,
};

enum { ROUTES = 4096, KNOWN_TRANSPORTS = 512, CELL_HINTS = 1920 };

/* The key of link 0. */
enum { OTHER = LINKS };

struct cells {
  uint64_t tops[CELLS];
  uint16_t hints[CELL_HINTS];
};

/* The first four threads that transfer or receive get a lane each. The rest share one. */
struct writer {
  alignas(128) struct lane *lane;
  struct record *queue;
  struct mark *mark; /* NULL if the lane is shared */
  bool shared;
  const struct record *reserved; /* the first open record that is kept for certain links */
  struct record *spare;          /* an open record kept as WRITING, which saves claiming the next */
  word next_open;                /* where to look first for a free one */
  uint64_t longest, period_end;  /* of the slowest transfer, unless the lane is shared */
  uint16_t tallies[2 * LINKS];   /* for each link and direction, the one that this lane last used */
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
  unsigned used, transports_seen;
  uint64_t made, peers[LINKS];
  const char *backend_of[LINKS];
  enum direction direction_of[LINKS];
  struct {
    uint64_t peer;
    const char *backend;
    char text[TRANSPORTS_BYTES];
  } transports[KNOWN_TRANSPORTS];
};

/* A handle and its latest post. The two clocks are in nanoseconds. */
struct transfer {
  alignas(64) word link;
  word bytes, flags, posted, answered, post_time, polls;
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
  word lane_owners[SHARED_LANE];
  word next_note; /* when the file is next told of a call, in nanoseconds */
  word crowded, open_used;
  _Atomic int descriptor;
  bool has_timeouts; /* set before the file is opened */
  size_t size;
  unsigned settings_used; /* under the lock of the links */
  struct exit_entry *exit_entry;
  struct cells cells;
  struct writer writers[LANES];
  struct links links;
  word transfer_slots[SLOTS];
  struct transfer transfers[SLOTS];
};

/* Returns the bytes that meter_new has set aside for the hooks. They start as zeros. */
static inline void *hooks_room(struct meter *meter) { return meter + 1; }

/* file.c */

/* These two say why, if the agent cannot have a file. Only the second touches a file system. */
struct meter *meter_new(size_t hooks_bytes);
bool meter_open(struct meter *meter, struct text name);
/* Ends the file. */
void meter_close(struct meter *meter);
/* Lets go of a meter at any stage, without writing to its file, which may be a parent's. */
void meter_free(struct meter *meter);

/* Tells readers that these parts are left out. Returns false if they already were. */
static inline bool mark_off(struct meter *meter, unsigned parts) {
  word *off = &meter->file->header.parts_off;
  return (get(off) & parts) != parts && (atomic_fetch_or(off, parts) & parts) != parts;
}

/* Readers need only a millisecond, and threads must not fight over the word. */
static inline void note_call(struct meter *meter, uint64_t now) {
  if (USUALLY(now < get(&meter->next_note))) return;
  put(&meter->next_note, now + (uint64_t)MILLISECOND * 1000);
  put(&meter->file->header.last_call, now / 1000);
}

/* description.c */

void describe_file(struct file *file, bool has_timeouts);
/* Names the engine, a version or a transport setting, unless the value is empty. */
void note_setting(struct meter *meter, const char *name, struct text value);

/* exits.c */

void exit_watch(struct meter *meter);
/* Returns false if the process is exiting, and the file must stay mapped. */
bool exit_unwatch(struct meter *meter);

/* identity.c */

/* Returns the first of two variables that is not blank, without spaces and quotes around it. */
struct text setting(const char *name, const char *nixl_name);
struct text trim(struct text text);
void identify(struct header *header, struct text name);
/* Reads the next number, and moves past it. */
int64_t next_number(const char **at);
uint64_t pid_namespace(void);
bool runs_our_program(pid_t process);
/* Returns 0 if the process has gone. */
pid_t parent_of(pid_t process);

/* cells.c */

void cells_cut(struct cells *cells, struct header *header);
unsigned cell_of(const struct cells *cells, uint64_t micros);

/*
 * links.c. A link is named by its key, so a stale name is noticed. A backend is known by the
 * address of its name, which lasts as long as the meter, and is NULL if it is not known.
 */

struct peer {
  struct text name;
  uint64_t hash;
};

struct peer peer_named(struct text name);
void links_open(struct meter *meter);
/* For when the backend of a route may have changed. */
void links_reroute(struct meter *meter);
void note_transports_of(struct meter *meter, struct peer peer, const char *backend,
                        const char *transports);
/* A route is a hash of all that decides the link. Returns 0 if the link is not known. */
uint64_t link_of_route(struct meter *meter, uint64_t route);
/* Finds or makes a link, and remembers it for the route. */
COLD uint64_t link_to(struct meter *meter, struct peer peer, const char *backend,
                      enum direction direction, uint64_t route);
/* For a call that is about a peer, but no transfer. The backend is for a peer with no link yet. */
COLD uint64_t link_of_peer(struct meter *meter, struct peer peer, const char *backend,
                           uint64_t route);

/* Returns OTHER if the link's place has been given away. */
static inline uint64_t link_now(const struct meter *meter, uint64_t link) {
  return USUALLY(get(&meter->links.keys[link % LINKS]) == link) ? link : OTHER;
}

/* Returns a link's entry, which for the next minute is not taken for idle. */
static inline struct link *touch_link(struct meter *meter, uint64_t key, uint64_t now) {
  struct link *link = &meter->file->links[link_now(meter, key) % LINKS];
  put(&link->touched, now / 1000);
  return link;
}

/* calls.c. The link of a call that names no peer is 0. */

/* Goes around the engine's own call while the thread has a mark, which an exception then clears. */
#define MARKED(call)                                           \
  __extension__({                                              \
    __asm__ volatile(".cfi_personality 0x1b, leave_on_throw"); \
    call;                                                      \
  })

/* Since is a clock in microseconds, or 0 to have readers time the call, which saves reading it. */
struct mark *call_enter(struct meter *meter, enum operation operation, uint64_t link,
                        uint64_t since);
void call_leave(struct mark *mark);
bool is_inside_call(void);

struct timed_call {
  struct mark *mark;
  enum operation operation;
  uint64_t link, start;
};

/* These two also mark the call, and count it with its time. */
struct timed_call call_begin(struct meter *meter, enum operation operation, uint64_t link);
void call_end(struct meter *meter, struct timed_call call, int status);
/* For every handle that is made or released, even one that the meter has no room to follow. */
void count_handles(struct meter *meter, int change);
void count_receive(struct meter *meter);
void count_received(struct meter *meter, uint64_t link, uint64_t heartbeats, uint64_t messages);

/* transfers.c */

struct request {
  uint64_t link, bytes;
  enum direction direction;
  struct text id;
};

/* What a hook holds while the engine posts, in a MARKED call. Dropping it does no harm. */
struct post {
  struct mark *mark;
  uint64_t key, start;
  int slot;
  bool opened;
};

/* The same for a poll or a release. */
struct visit {
  struct mark *mark;
  uint64_t key;
  int slot;
};

void transfer_made(struct meter *meter, const void *handle, const struct request *request);
COLD void transfer_refused(struct meter *meter, struct request request, int status);
/* An id replaces the one that the transfer had, unless it is NULL. */
struct post transfer_posting(struct meter *meter, const void *handle, const struct text *id);
void transfer_posted(struct meter *meter, struct post post, const struct text *id, int status);
struct visit transfer_polling(struct meter *meter, const void *handle);
void transfer_polled(struct meter *meter, struct visit poll, int status);
struct visit transfer_releasing(struct meter *meter, const void *handle);
void transfer_released(struct meter *meter, struct visit release, int status);

/*
 * For an engine that fills a handle after it has made it, and whose hooks must piece a transfer's
 * end together. They may keep a table of their own by slot. All but the first need a slot.
 */
int transfer_slot(struct meter *meter, const void *handle);
/* Describes the next post. If the transfer is open, it only adds the bytes, and returns true. */
bool transfer_fill(struct meter *meter, int slot, const struct request *request);
/* Says that more of an open transfer has arrived, so that its wait starts again. */
void transfer_moved(struct meter *meter, int slot);
/* Returns how long after its post the engine last called it unfinished, in microseconds. */
uint64_t transfer_waited(const struct meter *meter, int slot);
/* Ends a transfer, if it is open, as a poll with this status would have. */
void transfer_ended(struct meter *meter, int slot, const void *handle, int status);
/* Takes back the bytes of an open transfer, which were misread. */
void transfer_misread(struct meter *meter, int slot);

/* totals.c */

void writers_open(struct meter *meter);
struct writer *writer_of_thread(struct meter *meter);
void count_done(struct meter *meter, struct writer *writer, const struct transfer *transfer,
                uint64_t now);
COLD void count_failed(struct meter *meter, const struct transfer *transfer,
                       enum operation operation, int status, uint64_t now);
COLD void count_abandoned(struct meter *meter, const struct transfer *transfer, bool given_up);
/* Counts a failure by its operation. The link may be 0, for one that is no peer's. */
COLD void count_failure(struct meter *meter, uint64_t link, enum operation operation, int status);
/* Counts it among the errors too, which leave out handshakes and registrations. */
COLD void count_error(struct meter *meter, uint64_t link, int status);
void count_memory(struct meter *meter, bool deregistered, uint64_t bytes);

/* records.c */

void record_open(struct meter *meter, struct transfer *transfer, uint64_t now);
void record_answer(const struct transfer *transfer, uint64_t now);
void record_move(const struct transfer *transfer);
void record_close(struct writer *writer, const struct transfer *transfer);
void record_done(struct writer *writer, bool shared, const struct entry *done);
/* The cause of a transfer that was given up. */
enum { NO_CAUSE = 0 };
void record_failed(struct file *file, struct entry failed, unsigned cause);
