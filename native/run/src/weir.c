/* Starts the steps of `weir run` that are written in Java. They get nothing of the engine's. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mark.h"
#include "run.h"

/* Each loads the engine's libraries or agents into any program that it reaches. */
static const char *const PRELOADS[] = {"LD_PRELOAD", "LD_AUDIT", "JAVA_TOOL_OPTIONS",
                                       "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"};

void tell_user(const char *text, size_t length) {
  struct pollfd errors = {.fd = STDERR_FILENO, .events = POLLOUT};
  if (poll(&errors, 1, 100) == 1 && errors.revents == POLLOUT) {
    (void)!write(STDERR_FILENO, text, length);
  }
}

void warn_user(const char *format, ...) {
  char line[1024] = "weir: warning: ";
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(line + strlen(line), sizeof line - strlen(line), format, arguments);
  va_end(arguments);
  size_t length = strlen(line);
  line[length] = '\n';
  tell_user(line, length + 1);
}

void close_others(int kept) {
  DIR *all = opendir("/proc/self/fd");
  if (all == NULL) return;
  for (const struct dirent *entry; (entry = readdir(all)) != NULL;) {
    int each = (int)strtol(entry->d_name, NULL, 10);
    if (each > STDERR_FILENO && each != kept && each != dirfd(all)) close(each);
  }
  closedir(all);
}

static void become_step(const struct run *run, char *step) {
  for (size_t i = 0; i < sizeof PRELOADS / sizeof *PRELOADS; i++) unsetenv(PRELOADS[i]);
  set_own_mark(RLIM_INFINITY);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);

  /* Any user can read a process's arguments, so the options go to RunCommand as variables. */
  for (size_t i = 0;; i++) {
    char name[64];
    (void)snprintf(name, sizeof name, "_WEIR_RUN_OPTION_%zu", i);
    unsetenv(name);
    if (run->options[i] == NULL) break;
    if (setenv(name, run->options[i], true) != 0) return;
  }
  char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%s/bin/weir", run->home);
  char *words[] = {path, "run", step, run->vllm[0] != '\0' ? (char *)run->vllm : NULL, NULL};
  execv(path, words);
}

pid_t start_step(const struct run *run, char *step, int in, int out, int err) {
  pid_t child = fork();
  if (child != 0) return child;
  int nothing = open("/dev/null", O_RDWR);
  dup2(in < 0 ? nothing : in, STDIN_FILENO);
  dup2(out, STDOUT_FILENO);
  dup2(err, STDERR_FILENO);
  close_others(-1);
  become_step(run, step);
  _exit(EXIT_FAILURE);
}
