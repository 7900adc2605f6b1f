/* The life of an agent's file. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "meter.h"

/* The descriptor rests at this offset, which tells it from one that has taken its number. */
enum { OUR_OFFSET = 0x57454952 };

/* An application may close descriptors that it did not open. The mapping then keeps the lock. */
static void close_if_ours(int descriptor) {
  if (lseek(descriptor, 0, SEEK_CUR) == OUR_OFFSET) close(descriptor);
}

/* Under the number of a closed standard stream, the file would get the application's output. */
static int open_new(const char *path) {
  int descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  int higher = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  KEEP_ERRNO;
  close(descriptor);
  if (higher < 0) unlink(path);
  return higher;
}

/* Takes all the room now: a store to a mapped page that has none would kill the process. */
static bool reserve(int descriptor) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(struct file)) {
    errno = EFBIG; /* Trying would raise SIGXFSZ. */
    return false;
  }
  do {
    errno = posix_fallocate(descriptor, 0, sizeof(struct file));
  } while (errno == EINTR);
  return errno == 0;
}

static struct file *map_file(int descriptor) {
  if (fchmod(descriptor, 0640) != 0 || flock(descriptor, LOCK_EX | LOCK_NB) != 0 ||
      !reserve(descriptor) || lseek(descriptor, OUR_OFFSET, SEEK_SET) < 0) {
    return NULL;
  }
  void *file = mmap(NULL, sizeof(struct file), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                    descriptor, 0);
  return file != MAP_FAILED ? file : NULL;
}

/* Fills the file under a hidden name, so that no reader meets half a header. */
static bool create_file(struct meter *meter, struct text folder, struct header *header) {
  char name[96];
  char hidden[PATH_MAX + sizeof name + 2];
  char path[PATH_MAX + sizeof name + 2];
  int length = folder.length < PATH_MAX ? (int)folder.length : PATH_MAX;
  (void)snprintf(path, sizeof path, "%.*s", length, folder.bytes);
  mkdir(path, 0775); /* If this fails and it matters, so does open. */
  int missing = errno;
  (void)snprintf(name, sizeof name, "weir.%" PRIu64 ".%" PRIu64 ".%" PRIu64, header->pid,
                 header->start_unix, header->instance);
  (void)snprintf(hidden, sizeof hidden, "%.*s/.%s", length, folder.bytes, name);
  (void)snprintf(path, sizeof path, "%.*s/%s.tap", length, folder.bytes, name);

  meter->descriptor = open_new(hidden);
  if (meter->descriptor < 0) {
    if (errno == ENOENT) errno = missing;
    return false;
  }
  meter->file = map_file(meter->descriptor);
  if (meter->file != NULL) {
    memcpy(&meter->file->header, header, sizeof *header);
    links_open(meter);
    writers_open(meter);
    if (rename(hidden, path) == 0) return true;
  }
  KEEP_ERRNO;
  if (meter->file != NULL) munmap(meter->file, sizeof *meter->file);
  unlink(hidden);
  close(meter->descriptor);
  return false;
}

struct meter *meter_open(const struct nixl *nixl, struct text name) {
  static word instances;
  struct text folder = setting("WEIR_TAP_DIR", NULL);
  if (folder.length == 0) {
    SAY_ONCE("Recording nothing. Set WEIR_TAP_DIR to a folder, such as /dev/shm/weir.");
    return NULL;
  }
  if (!nixl->usable) {
    SAY_ONCE("Recording nothing: this NIXL's methods have changed. The tap knows NIXL 1.0 to 1.5.");
    return NULL;
  }
  struct meter *meter = mmap(NULL, sizeof *meter, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (meter == MAP_FAILED) {
    SAY_ONCE("Recording nothing for an agent, for want of memory: %m.");
    return NULL;
  }
  madvise(meter, sizeof *meter, MADV_NOHUGEPAGE); /* Its tables are sparse. */
  struct header header = {
      .magic = {'W', 'E', 'I', 'R', '-', 'T', 'A', 'P'},
      .version = VERSION,
      .pid = (uint64_t)getpid(),
      .instance = add(&instances, 1, true),
      .start_unix = nanos_of(CLOCK_REALTIME) / 1000,
      .start_clock = now_nanos() / 1000,
  };
  put(&header.last_call, header.start_clock);
  identify(&header, name);
  cells_cut(&meter->cells, &header);
  meter->nixl = nixl;
  if (!create_file(meter, folder, &header)) {
    SAY_ONCE(
        "Recording nothing for an agent: cannot make its file in \"%.*s\": %m. Set WEIR_TAP_DIR to "
        "a folder that this process can write to, with 3 MB free for each agent.",
        (int)folder.length, folder.bytes);
    munmap(meter, sizeof *meter);
    return NULL;
  }
  turn_off(meter, nixl->unconfirmed);
  return meter;
}

void turn_off(struct meter *meter, unsigned parts) {
  word *off = &meter->file->header.parts_off;
  if ((get(off) & parts) == parts) return;
  atomic_fetch_or(off, parts);
  SAY_ONCE(
      "Cannot confirm this NIXL's layout, so these are left out:%s%s%s%s. Transfers are still "
      "counted. The tap knows NIXL 1.0 to 1.5.",
      parts & TRANSFER_SIZES ? " [transfer sizes]" : "",
      parts & STRIDED_SIZES ? " [strided sizes]" : "",
      parts & REGISTERED_SIZES ? " [registered sizes]" : "", parts & IDS ? " [ids]" : "");
}

void meter_disown(struct meter *meter) {
  close_if_ours(meter->descriptor);
  munmap(meter->file, sizeof *meter->file);
  munmap(meter, sizeof *meter);
}

void meter_close(struct meter *meter) {
  for (int slot = 0; slot < SLOTS; slot++) free(meter->lists[slot]);
  /* Release pairs with the reader's acquire: the totals are final. */
  put_release(&meter->file->header.ended, now_nanos() / 1000);
  pthread_mutex_destroy(&meter->links.lock);
  meter_disown(meter);
}
