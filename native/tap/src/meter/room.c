/*
 * The engine needs /dev/shm too, and dies of SIGBUS when it is full. So tap files take at most a
 * quarter of a file system, and never its last few MiB.
 *
 * Processes that start together agree without a lock. Each first claims its room, by giving its
 * hidden file a length but no pages, and then counts all files and claims. Of any two, at least one
 * sees the other. One that finds too little withdraws its claim, and tries again a few times.
 */
#include "room.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "layout.h"

enum { PAGE = 4096, FILE_ROOM = (sizeof(struct file) + PAGE - 1) / PAGE * PAGE, SPARE = 4 << 20 };

/* The length of the files of an earlier tap, which may share the folder. */
enum { VERSION_1_BYTES = 2696832 };

/* A count can be too high while others reserve or shrink, so the first attempts delete nothing. */
enum { ATTEMPTS = 8, FIRST_TO_DELETE = 4 };

/* What each entry adds to the size of a folder on tmpfs. On a disk it adds more. */
enum { ENTRY_BYTES = 20 };

struct ended_file {
  uint64_t last_call; /* as Unix time */
  int64_t bytes;
  char *path;
};

struct survey {
  bool tidy; /* whether to shrink the ended files, and list them */
  dev_t device;
  int64_t total, free, taken; /* as they will be once every claim has its pages */
  struct ended_file *ended;
  size_t ended_count;
};

int above_streams(int descriptor) {
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  int higher = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  KEEP_ERRNO;
  close(descriptor);
  return higher;
}

/* Calling fstatat would need glibc 2.33. */
static bool status_of(int folder, const char *name, struct stat *status) {
  *status = (struct stat){0};
  return syscall(SYS_newfstatat, folder, name, status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0;
}

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
  return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static void punch(int descriptor, off_t from, off_t to) {
  if (to > from) fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, from, to - from);
}

void room_shrink(int descriptor) {
  static const char ZEROS[PAGE];
  char page[PAGE];
  off_t zeros_from = 0;
  for (off_t at = 0; (at = lseek(descriptor, at, SEEK_DATA)) >= 0; at += PAGE) {
    at -= at % PAGE;
    ssize_t length = pread(descriptor, page, PAGE, at);
    if (length <= 0) return;
    if (memcmp(page, ZEROS, (size_t)length) == 0) continue;
    punch(descriptor, zeros_from, at);
    zeros_from = at + PAGE;
  }
  if (errno == ENXIO) punch(descriptor, zeros_from, INT32_MAX); /* No data is left. */
}

bool has_ended(int reader) {
  return flock(reader, LOCK_SH | LOCK_NB) == 0 && flock(reader, LOCK_UN) == 0;
}

int reopen_to_write(int folder, const char *name, int reader) {
  fchmod(reader, FILE_MODE | S_IWUSR);
  int writer = above_streams(openat(folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  fchmod(reader, FILE_MODE);
  return writer;
}

static void shrink_read_only(int folder, const char *name, int reader) {
  int writer = reopen_to_write(folder, name, reader);
  if (writer < 0) return;
  room_shrink(writer);
  close(writer);
}

static void list_ended(struct survey *survey, struct ended_file file) {
  struct ended_file *all = realloc(survey->ended, (survey->ended_count + 1) * sizeof *all);
  if (all == NULL) return;
  survey->ended = all;
  file.path = strdup(file.path);
  if (file.path != NULL) all[survey->ended_count++] = file;
}

/* Does nothing to a live file. Updates the status, which is all zeros if the file is gone. */
static void tidy_file(struct survey *survey, int folder, const char *folder_path, const char *name,
                      struct stat *status) {
  int reader = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (reader < 0) return;
  bool ended = has_ended(reader);
  struct header header;
  char path[PATH_MAX];
  if (ended && name[0] == '.') {
    /* Its process was killed while making it. */
    if (unlinkat(folder, name, 0) == 0) *status = (struct stat){0};
  } else if (ended && pread(reader, &header, sizeof header, 0) == sizeof header &&
             memcmp(header.magic, MAGIC, sizeof header.magic) == 0) {
    shrink_read_only(folder, name, reader);
    uint64_t last_call = header.start_unix + get(&header.last_call) - header.start_clock;
    if (status_of(reader, "", status) && join(path, folder_path, name)) {
      list_ended(survey, (struct ended_file){last_call, status->st_blocks * 512, path});
    }
  }
  close(reader);
}

static void count_file(struct survey *survey, int folder, const char *path, const char *name) {
  bool hidden = name[0] == '.';
  struct stat status;
  if (!status_of(folder, name, &status)) {
    if (hidden) survey->taken += FILE_ROOM; /* It may have got its name since it was listed. */
    return;
  }
  bool whole = status.st_size == sizeof(struct file) || status.st_size == VERSION_1_BYTES;
  if (!S_ISREG(status.st_mode) || !whole) return;
  if (survey->tidy && status.st_uid == geteuid()) tidy_file(survey, folder, path, name, &status);
  int64_t bytes = status.st_blocks * 512;
  int64_t claimed = hidden && status.st_size > 0 && bytes < FILE_ROOM ? FILE_ROOM - bytes : 0;
  survey->taken += bytes + claimed;
  survey->free -= claimed;
}

/* Returns false if the folder cannot be listed. */
static bool count_folder(struct survey *survey, const char *path) {
  DIR *listing = opendir(path);
  if (listing == NULL) return false;
  for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
    if (starts_with(entry->d_name, "weir.") || starts_with(entry->d_name, ".weir.")) {
      count_file(survey, dirfd(listing), path, entry->d_name);
    }
  }
  closedir(listing);
  return true;
}

/* Counts the folders of runs that lie in this one. With no prefix, it is itself a run's. */
static void count_runs(struct survey *survey, const char *path, const char *prefix, ino_t own) {
  DIR *listing = opendir(path);
  if (listing == NULL) return;
  for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
    char inner[PATH_MAX];
    struct stat status;
    if (entry->d_name[0] == '.' || !starts_with(entry->d_name, prefix) ||
        !status_of(dirfd(listing), entry->d_name, &status) || !S_ISDIR(status.st_mode) ||
        status.st_dev != survey->device || !join(inner, path, entry->d_name)) {
      continue;
    }
    if (prefix[0] != '\0') {
      count_runs(survey, inner, "", own);
    } else if (status.st_ino != own) {
      count_folder(survey, inner);
    }
  }
  closedir(listing);
}

static struct survey take_survey(const char *folder, int descriptor, bool tidy) {
  char path[PATH_MAX];
  struct stat own = {0};
  if (join(path, folder, ".")) status_of(AT_FDCWD, path, &own);
  struct survey survey = {.tidy = tidy, .device = own.st_dev};
  bool listed = count_folder(&survey, folder);
  if (join(path, folder, strstr(folder, RUN_PREFIX) != NULL ? "../.." : "..")) {
    count_runs(&survey, path, RUN_PREFIX, own.st_ino);
  }
  /* Last, so that pages which are reserved meanwhile count twice, and not never. */
  struct statfs disk;
  if (fstatfs(descriptor, &disk) != 0) return survey;
  survey.total = (int64_t)disk.f_blocks * disk.f_frsize;
  survey.free += (int64_t)disk.f_bavail * disk.f_frsize;
  if (!listed) {
    /* Each entry may be a whole file, but together they are no more than all that is in use. */
    struct stat status;
    int64_t claimed = status_of(descriptor, "", &status) && status.st_blocks == 0 ? FILE_ROOM : 0;
    int64_t most = survey.taken + (own.st_size / ENTRY_BYTES - 2) * FILE_ROOM;
    survey.free -= claimed;
    survey.taken = most < survey.total - survey.free ? most : survey.total - survey.free;
  }
  return survey;
}

/* Returns the bytes that are lacking, if any. A file system with no limit has a total of 0. */
static int64_t shortage(struct survey survey, int share, int64_t spare) {
  int64_t over = survey.taken - survey.total / share;
  int64_t under = spare - survey.free;
  if (survey.total == 0) return 0;
  return over > under ? over : under;
}

static int oldest_first(const void *one, const void *other) {
  uint64_t first = ((const struct ended_file *)one)->last_call;
  uint64_t second = ((const struct ended_file *)other)->last_call;
  return (first > second) - (first < second);
}

/* Deletes nothing if all would be too little. Rivals pick the same files, so a gone one counts. */
static void delete_oldest(struct survey survey, int64_t lacking) {
  int64_t all = 0;
  for (size_t i = 0; i < survey.ended_count; i++) all += survey.ended[i].bytes;
  if (survey.ended_count == 0 || all < lacking) return;
  qsort(survey.ended, survey.ended_count, sizeof *survey.ended, oldest_first);
  for (size_t i = 0; i < survey.ended_count && lacking > 0; lacking -= survey.ended[i++].bytes) {
    if (unlink(survey.ended[i].path) != 0) continue;
    SAY_ONCE(
        "Room is short, so the files of the agents that ended first are being deleted. Totals that "
        "no collector has read are lost. Give WEIR_TAP_DIR a larger file system.");
  }
}

/* Tidies well before the limits, since the engine may want the room that ended agents hold. */
static bool has_room(const char *folder, int descriptor, bool may_delete) {
  if (shortage(take_survey(folder, descriptor, false), 8, (int64_t)4 * SPARE) <= 0) return true;
  struct survey survey = take_survey(folder, descriptor, true);
  int64_t lacking = shortage(survey, 4, SPARE);
  if (lacking > 0 && may_delete) delete_oldest(survey, lacking);
  for (size_t i = 0; i < survey.ended_count; i++) free(survey.ended[i].path);
  free(survey.ended);
  return lacking <= 0;
}

bool room_reserve(const char *folder, int descriptor) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(struct file)) {
    errno = EFBIG; /* Trying would raise SIGXFSZ. */
    return false;
  }
  for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (ftruncate(descriptor, sizeof(struct file)) != 0) return false;
    if (has_room(folder, descriptor, attempt >= FIRST_TO_DELETE && attempt + 1 < ATTEMPTS)) {
      do {
        errno = posix_fallocate(descriptor, 0, sizeof(struct file));
      } while (errno == EINTR);
      if (errno != 0 && errno != ENOSPC) return false;
      /* Once more, for the claims in folders that cannot be listed. */
      if (errno == 0 && has_room(folder, descriptor, false)) return true;
    }
    if (ftruncate(descriptor, 0) != 0) return false;
    sched_yield();
  }
  errno = ENOSPC;
  return false;
}
