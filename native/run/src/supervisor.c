/* Keeps a collector running until the engine's last process has ended, and then tidies up. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "mark.h"
#include "run.h"

/* In milliseconds. */
enum { TICK = 100, FIRST_PAUSE = 1000, STEADY = 60000 };
enum { HOLD_FOR_OTHERS = 3000, LONGEST_HOLD = 10000, LONGEST_END = 60000 };

struct collector {
  pid_t pid;    /* 0 if none runs */
  int input;    /* a byte asks for an export, and the end for the last one */
  int messages; /* all that it prints */
  int status;
};

static struct collector start_collector(const struct run *run) {
  int input[2] = {-1, -1};
  int messages[2] = {-1, -1};
  bool piped = pipe(input) == 0 && pipe(messages) == 0;
  pid_t pid = piped ? start_step(run, "--step=collect", input[0], messages[1], messages[1]) : -1;
  close(input[0]);
  close(messages[1]);
  if (pid > 0) return (struct collector){.pid = pid, .input = input[1], .messages = messages[0]};
  close(input[1]);
  close(messages[0]);
  return (struct collector){.input = -1, .messages = -1, .status = -1};
}

/* The collector has no descriptor of the engine's, so its messages pass through here. */
static bool relay(int messages, int patience) {
  char text[4096];
  struct pollfd from = {.fd = messages, .events = POLLIN};
  ssize_t length = poll(&from, 1, patience) == 1 ? read(messages, text, sizeof text) : 0;
  if (length > 0) tell_user(text, (size_t)length);
  return length > 0;
}

static void end_input(struct collector *collector) {
  close(collector->input);
  collector->input = -1;
}

/* Waits a moment while passing on the collector's messages, and notes its end. */
static void tick(struct collector *collector) {
  relay(collector->messages, TICK);
  if (collector->pid == 0 || waitpid(collector->pid, &collector->status, WNOHANG) == 0) return;
  while (relay(collector->messages, 0)) {
  }
  end_input(collector);
  close(collector->messages);
  collector->messages = -1;
  collector->pid = 0;
}

static void point_at_nothing(int descriptor) {
  int nothing = open("/dev/null", O_RDWR);
  if (nothing == descriptor) return;
  dup2(nothing, descriptor);
  close(nothing);
}

/* Lets a first process that waits at its exit go. */
static void release_hold(void) { set_own_mark(RLIM_INFINITY); }

/* What the supervisor knows of the engine. */
struct engine {
  int64_t first_ended; /* the time, or 0 */
  pid_t other;         /* a process that outlives the first */
};

/* Whoever reads our messages to their end must not wait for an engine in the background. */
static void leave_errors_unless_shared(pid_t process) {
  struct stat errors = {0};
  fstat(STDERR_FILENO, &errors);
  bool stream = S_ISFIFO(errors.st_mode) || S_ISSOCK(errors.st_mode);
  if (stream && !shares_our_errors(process)) point_at_nothing(STDERR_FILENO);
}

/* A login may reset the mark, so an agent that lives in the run's own folder counts as well. */
static bool engine_lives(const struct run *run, struct engine *engine,
                         const struct collector *collector) {
  pid_t first_pid = first_pid_of(run->mark);
  bool just_ended = engine->first_ended == 0;
  if (just_ended && (run->first != 0 ? is_running(run->first) : kill(first_pid, 0) == 0))
    return true;
  if (first_pid == 1) return false; /* The kernel is about to end the rest. */
  engine->other = find_marked(run->mark, engine->other);
  if (engine->other == 0 && !has_live_agent(run->folder)) return false;
  if (just_ended) {
    /* The others may be about to end too, or to be killed with their container. */
    engine->first_ended = now_millis();
    (void)!write(collector->input, "", 1);
  } else if (now_millis() - engine->first_ended > HOLD_FOR_OTHERS) {
    release_hold();
    leave_errors_unless_shared(engine->other);
  }
  return true;
}

/* The pause doubles while collectors keep dying young, so that the log is not flooded. */
static struct collector keep_collecting(const struct run *run, int64_t delay) {
  struct engine engine = {0};
  struct collector collector = {.input = -1, .messages = -1};
  int64_t pause = delay > 0 ? delay : FIRST_PAUSE / 2;
  int64_t start = now_millis() + delay;
  while (engine_lives(run, &engine, &collector)) {
    bool wanted = now_millis() >= start;
    if (wanted && collector.pid == 0) collector = start_collector(run);
    tick(&collector);
    if (!wanted || collector.pid != 0) continue;
    pause = now_millis() - start >= STEADY ? FIRST_PAUSE : 2 * pause;
    start = now_millis() + pause;
    warn_user(
        "The collector %s %d. Another starts in %ld s, and the tap keeps the totals.",
        WIFSIGNALED(collector.status) ? "was killed by signal" : "exited with status",
        WIFSIGNALED(collector.status) ? WTERMSIG(collector.status) : WEXITSTATUS(collector.status),
        (long)(pause / 1000));
  }
  return collector;
}

/* Returns false if the collector failed at once, and so may have missed the engine's end. */
static bool export_last(const struct run *run, struct collector collector) {
  end_input(&collector);
  int64_t start = now_millis();
  for (; collector.pid != 0; tick(&collector)) {
    int64_t overdue = now_millis() - start - run->linger;
    if (overdue > LONGEST_HOLD) release_hold();
    if (overdue > LONGEST_END) kill(collector.pid, SIGKILL);
  }
  return collector.status == 0 || now_millis() - start > LONGEST_HOLD;
}

static void supervise(const struct run *run, int64_t delay) {
  struct collector collector = keep_collecting(run, delay);
  if (collector.pid == 0 || !export_last(run, collector)) export_last(run, start_collector(run));
  if (run->folder >= 0) remove_folder(run);
}

/* Leaves the engine's session and streams, and blanks the arguments, which may be secrets. */
static void detach(const struct run *run) {
  setsid();
  /* A service manager signals all processes at once, and the collector must outlast the engine. */
  (void)signal(SIGHUP, SIG_IGN);
  (void)signal(SIGINT, SIG_IGN);
  (void)signal(SIGTERM, SIG_IGN);
  for (char **word = run->command; *word != NULL; word++) memset(*word, 0, strlen(*word));
  for (char **word = run->options; *word != NULL; word++) {
    char *copy = strdup(*word);
    if (copy == NULL) _exit(EXIT_FAILURE);
    memset(*word, 0, strlen(*word));
    *word = copy;
  }
  point_at_nothing(STDIN_FILENO);
  point_at_nothing(STDOUT_FILENO);
  close_others(run->folder);
}

/*
 * A second fork leaves the engine with no child. Process 1 would get that orphan back, so there the
 * supervisor stays a child that sends no signal, which hides it from an entry point's wait().
 */
void start_supervisor(const struct run *run, int64_t delay_millis) {
  sigset_t all;
  sigset_t engines;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &engines);
  set_own_mark(holding_mark(run->mark));
  bool init = getpid() == 1;
  pid_t child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
  if (child == 0) {
    detach(run);
    if (init || fork() == 0) supervise(run, delay_millis);
    _exit(EXIT_SUCCESS);
  }
  set_own_mark(run->mark);
  if (child < 0) warn_user("Cannot start a collector: %m. The command runs without one.");
  if (child > 0 && !init) waitpid(child, NULL, (int)__WCLONE);
  sigprocmask(SIG_SETMASK, &engines, NULL);
}

void await_last_export(void) {
  uint64_t holding = holding_mark(own_mark());
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) point_at_nothing(stream);
  close_others(-1);
  set_own_mark(LEAVING);
  for (pid_t supervisor = 0; (supervisor = find_marked(holding, supervisor)) != 0;) {
    poll(NULL, 0, TICK / 10);
  }
}
