/*
 * Tells the files of the processes that an engine ends by itself. vLLM stops by killing its
 * workers, so only the sender of the signal can tell that from a death. The tap therefore stands in
 * front of kill, which may be called from a signal handler: this file takes no lock and no heap.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "meter.h"
#include "room.h"

/* The chain of parents is read in steps, so a reused id could close it to a circle. */
enum { MOST_GENERATIONS = 64 };

static int (*real_kill)(pid_t, int);

/*
 * Whether a process is `top` or descends from it, and runs this program. One that is dying has no
 * program, from before its parent can learn of its end, so tidying up after a death marks nothing.
 */
static bool lives_under(pid_t top, pid_t process) {
  if (!runs_our_program(process)) return false;
  for (int i = 0; i < MOST_GENERATIONS && process > 0 && process != top; i++) {
    process = parent_of(process);
  }
  return process == top;
}

/* Maps the header, since a write past the limit on the size of files would raise a signal. */
static void mark_file(int folder, const char *name, int number) {
  int reader = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (reader < 0) return;
  struct header *header = MAP_FAILED;
  /* An ended file may be of an earlier process that had the same id. */
  if (lseek(reader, 0, SEEK_END) == sizeof(struct file) && !has_ended(reader)) {
    int writer = reopen_to_write(folder, name, reader);
    header = mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, writer, 0);
    close(writer);
  }
  close(reader);
  if (header == MAP_FAILED) return;
  if (header->pid_namespace == pid_namespace()) put(&header->engine_signal, (uint64_t)number);
  munmap(header, sizeof *header);
}

/* The target's descendants are marked too, since they may be killed as orphans or crash as such. */
static void mark_files(pid_t target, int number) {
  struct text path = setting("WEIR_TAP_DIR", NULL);
  char name[path.length < PATH_MAX ? path.length + 1 : 1];
  memset(name, 0, sizeof name);
  copy_text(name, sizeof name - 1, path);
  int folder = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  alignas(struct dirent64) char listing[1024];
  for (long length; (length = syscall(SYS_getdents64, folder, listing, sizeof listing)) > 0;) {
    for (long at = 0; at < length;) {
      const struct dirent64 *entry = (const void *)(listing + at);
      const char *rest = entry->d_name;
      if (starts_with(rest, "weir.") && lives_under(target, (pid_t)next_number(&rest))) {
        mark_file(folder, entry->d_name, number);
      }
      at += entry->d_reclen;
    }
  }
  close(folder);
}

/* A thread can be cancelled where it opens or reads a file, but never in kill. */
static void mark_if_our_worker(pid_t process, int number) {
  KEEP_ERRNO;
  int cancelling = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
  if (process != getpid() && lives_under(getpid(), process)) mark_files(process, number);
  pthread_setcancelstate(cancelling, &cancelling);
}

EXPORT int tap_kill(pid_t process, int number) __asm__("kill");

/* The mark comes first, so whoever sees the end sees the mark. */
int tap_kill(pid_t process, int number) {
  if ((number == SIGTERM || number == SIGKILL) && process > 0) mark_if_our_worker(process, number);
  return real_kill != NULL ? real_kill(process, number) : (int)syscall(SYS_kill, process, number);
}

/* At load, since a signal handler may not ask the loader. */
__attribute__((constructor)) static void watch_kills(void) {
  KEEP_ERRNO;
  real_kill = dlsym(RTLD_NEXT, "kill");
}
