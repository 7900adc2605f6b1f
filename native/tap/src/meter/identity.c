/* Who the agent is, from its process and its environment. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "meter.h"

static bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

struct text trim(struct text text) {
  while (text.length > 0) {
    char first = text.bytes[0];
    char last = text.bytes[text.length - 1];
    bool quoted = text.length > 1 && first == last && (first == '"' || first == '\'');
    if (quoted || is_blank(first)) {
      text = (struct text){text.bytes + 1, text.length - (quoted ? 2 : 1)};
    } else if (is_blank(last)) {
      text.length--;
    } else {
      break;
    }
  }
  return text;
}

static struct text variable(const char *name) {
  const char *value = name != NULL ? getenv(name) : NULL;
  return value != NULL ? trim((struct text){value, strlen(value)}) : (struct text){"", 0};
}

struct text setting(const char *name, const char *nixl_name) {
  struct text value = variable(name);
  return value.length > 0 ? value : variable(nixl_name);
}

/* As in NIXL, an empty NIXL_TELEMETRY_RANK_ENV turns the rank off. No variable is named "none". */
static struct text local_rank(void) {
  struct text source = setting("WEIR_RANK_ENV", "NIXL_TELEMETRY_RANK_ENV");
  if (source.length == 0 && getenv("NIXL_TELEMETRY_RANK_ENV") == NULL) {
    return variable("LOCAL_RANK");
  }
  char name[256] = "";
  copy_text(name, sizeof name - 1, source);
  return variable(name);
}

/* Reads the start of a file into a buffer of zeros, and leaves the last. */
static void read_start(const char *path, char *buffer, size_t size) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  (void)!read(descriptor, buffer, size - 1);
  close(descriptor);
}

/*
 * Engines put the rank in the title. Only the first word is taken, since the rest may be arguments
 * such as --api-key, and a library that sets titles may have joined them with spaces.
 */
static void read_title(char *title) {
  char line[TITLE_BYTES + 1] = "";
  read_start("/proc/self/cmdline", line, sizeof line);
  copy_text(title, TITLE_BYTES, (struct text){line, strcspn(line, " \t\n")});
}

/* The link reads "pid:[inode]". Calling stat would need glibc 2.33. */
uint64_t pid_namespace(void) {
  char target[64] = "";
  uint64_t inode = 0;
  ssize_t length = readlink("/proc/self/ns/pid", target, sizeof target);
  for (ssize_t i = 0; i < length; i++) {
    if (target[i] >= '0' && target[i] <= '9') inode = inode * 10 + (uint64_t)(target[i] - '0');
  }
  return inode;
}

/* Calling strtoll could need glibc 2.38. */
int64_t next_number(const char **at) {
  *at += strcspn(*at, "-0123456789");
  bool negative = **at == '-';
  int64_t number = 0;
  for (*at += negative; **at >= '0' && **at <= '9'; ++*at) number = number * 10 + (**at - '0');
  return negative ? -number : number;
}

/* How far a time namespace has moved the clock. The first line is "monotonic seconds nanos". */
static int64_t clock_offset(void) {
  char lines[128] = "";
  read_start("/proc/self/timens_offsets", lines, sizeof lines);
  const char *at = lines;
  int64_t seconds = next_number(&at);
  return seconds * SECOND + next_number(&at) / 1000;
}

/* The buffers are small, for a signal handler's stack. The start of a longer path must do. */
bool runs_our_program(pid_t process) {
  char link[32];
  char ours[512] = "";
  char theirs[sizeof ours] = "";
  (void)snprintf(link, sizeof link, "/proc/%d/exe", process);
  return readlink("/proc/self/exe", ours, sizeof ours - 1) > 0 &&
         readlink(link, theirs, sizeof theirs - 1) > 0 && strcmp(ours, theirs) == 0;
}

/* The line is "pid (name) state parent ...", and the name may hold any character. */
pid_t parent_of(pid_t process) {
  char path[32];
  char line[128] = "";
  (void)snprintf(path, sizeof path, "/proc/%d/stat", process);
  read_start(path, line, sizeof line);
  const char *rest = strrchr(line, ')');
  return rest != NULL ? (pid_t)next_number(&rest) : 0;
}

void identify(struct header *header, struct text name) {
  header->pid_namespace = pid_namespace();
  header->clock_offset = clock_offset();
  /* A parent that runs another program, such as a shell or init, is no part of the engine. */
  pid_t parent = getppid();
  header->parent = runs_our_program(parent) ? (uint64_t)parent : 0;
  copy_text(header->agent, sizeof header->agent, name);
  copy_text(header->rank, sizeof header->rank, local_rank());
  copy_text(header->host, sizeof header->host, variable("WEIR_HOSTNAME"));
  if (header->host[0] == '\0') gethostname(header->host, sizeof header->host);
  read_title(header->title);
}
