// The tap must not harm its host, whatever the host does.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <thread>

#include "engine.h"
#include "harness.h"

static bool saidOnly(const std::string &part) {
  std::string text = said();
  return text.starts_with("weir tap: ") && text.find('\n') == text.size() - 1 &&
         text.find(part) != std::string::npos;
}

TEST(fileNamesItsAgentAndLivesAsLongAsIt) {
  umask(077);
  setenv("LOCAL_RANK", "3", 1);
  setenv("WEIR_HOSTNAME", " \"node-1\"\r", 1);
  {
    Engine engine("decode");
    TapFile file;
    EQUAL(file.text(0, 8), "WEIR-TAP");
    EQUAL(files().at(0), folder() + "weir." + std::to_string(getpid()) + "." +
                             std::to_string(file.word(40)) + ".0.tap");
    EQUAL(file.text(512, 256) + file.text(768, 128) + file.text(896, 64), "decodenode-13");
    CHECK(file.text(1024, 256).starts_with(built("").substr(0, 200)));
    struct stat status;
    CHECK(stat(files().at(0).c_str(), &status) == 0 && (status.st_mode & 0777) == 0440);
    CHECK(stat("/proc/self/ns/pid", &status) == 0 && file.word(24) == status.st_ino);
    CHECK(file.locked() && file.word(TapFile::ENDED) == 0);
  }
  CHECK(!TapFile().locked() && TapFile().word(TapFile::ENDED) != 0);
}

TEST(titleEndsBeforeTheArguments) {
  // An emulator shows a copy of the command line, which no title changes. The other ways test this.
  if (isEmulated()) return;
  // This overwrites the start of /proc/self/cmdline, as a library that sets titles does.
  for (char separator : {'\0', ' '}) {
    for (const std::string &file : files()) unlink(file.c_str());
    std::string line = std::string("vllm") + separator + "-k=KEY";
    memcpy(program_invocation_name, line.c_str(), line.size() + 1);
    Engine engine;
    for (size_t at = 1024; at < 1280; at += 8) {
      EQUAL(TapFile().word(at), at == 1024 ? 0x6d6c6c76 : 0); // "vllm", and then only NULs
    }
  }
}

TEST(anyNameStaysInsideTheFile) {
  std::string odd = "../a/\xff\xc0\n";
  std::string endless(1000, 'n');
  Engine engine(odd);
  engine.transfer(odd, 1);
  engine.transfer(endless + "1", 10);
  engine.transfer(endless + "2", 100);
  TapFile file;
  EQUAL(files().size(), 1);
  EQUAL(file.text(512, 256), odd);
  CHECK(file.bytes(odd) == 1 && file.bytes(endless.substr(0, 256)) == 10);
  EQUAL(file.word(TapFile::LINKS_USED), 4);
}

TEST(twoAgentsOfOneNameHaveAFileEach) {
  Engine first("ObjAgent");
  Engine second("ObjAgent");
  first.transfer("peer", 1);
  second.transfer("peer", 20);
  EQUAL(files().size(), 2);
  EQUAL(TapFile(files()[0]).bytes("peer") * TapFile(files()[1]).bytes("peer"), 20);
}

static double boundsFrom(const char *name, const std::string &value) {
  for (const std::string &file : files()) unlink(file.c_str());
  setenv(name, value.c_str(), 1);
  Engine engine;
  TapFile file;
  double sum = 0;
  for (size_t i = 0; i < file.word(56); i++) {
    sum += __builtin_bit_cast(double, file.word(1280 + 8 * i));
  }
  CHECK(file.word(64) <= 304 && file.word(1536 + 8 * (file.word(64) - 1)) == INT64_MAX);
  return sum;
}

TEST(boundsComeFromTheEnvironmentOrElseAreTheDefault) {
  const char *weir = "WEIR_HISTOGRAM_BUCKETS_US";
  double usual = boundsFrom(weir, " ");
  CHECK(boundsFrom("NIXL_TELEMETRY_HISTOGRAM_BUCKETS_US", "1,2") == 3);
  CHECK(boundsFrom(weir, "' 0.5, +2 ,\"1e3\",'\r\n") == 1002.5);
  CHECK(boundsFrom(weir, "1e300") == 1e300);
  std::string most;
  for (int i = 1; i <= 32; i++) most += std::to_string(i * 100003) + ",";
  CHECK(boundsFrom(weir, most) == 528 * 100003);
  EQUAL(said(), "");
  for (const char *bad : {"2,1", "0", "-1", "inf", "1e999", "0x10", "1;2", "1 2", "5us\x1b"}) {
    CHECK(boundsFrom(weir, bad) == usual);
  }
  CHECK(boundsFrom(weir, most + "1e9") == usual);
  CHECK(saidOnly("not to \"2,1\""));
}

TEST(forkedChildNeitherWritesNorKeepsTheLock) {
  int child = 0;
  {
    Engine engine;
    engine.transfer();
    child = fork();
    if (child == 0) {
      engine.transfer();
      engine.~Engine();
      Engine own("child");
      own.transfer("peer", 7);
      kill(getpid(), SIGSTOP);
      _exit(0);
    }
    waitpid(child, nullptr, WUNTRACED);
  }
  EQUAL(files().size(), 2);
  for (const std::string &path : files()) {
    TapFile file(path);
    bool childs = file.text(512, 256) == "child";
    CHECK(file.locked() == childs && file.bytes("peer") == (childs ? 7 : 100));
  }
  kill(child, SIGCONT);
  EQUAL(awaitChild(child), 0);
}

TEST(daemonThatUsesItsParentsAgentIsToldOnce) {
  Engine engine;
  if (fork() == 0) _exit(0);
  int daemon = fork();
  if (daemon == 0) {
    engine.transfer();
    engine.transfer();
    _exit(0);
  }
  EQUAL(awaitChild(daemon), 0);
  std::string lines = said();
  CHECK(lines.find("before it forked") != std::string::npos);
  EQUAL(std::ranges::count(lines, '\n'), 1);
}

static void (*beforeRename)();

// The last step in making a file, by when it is locked and mapped.
extern "C" int rename(const char *from, const char *to) noexcept {
  if (beforeRename != nullptr) beforeRename();
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

TEST(forkWhileAFileIsMadeNeitherWaitsNorKeepsTheLock) {
  static int ready[2];
  static int over[2];
  CHECK(pipe(ready) == 0 && pipe(over) == 0);
  char sign = 0;
  int child = fork();
  if (child == 0) {
    alarm(60);
    close(over[1]);
    beforeRename = [] {
      std::thread([] {
        if (fork() != 0) return;
        char none = 0;
        _exit(write(ready[1], "", 1) == 1 && read(over[0], &none, 1) == 0 ? 0 : 1);
      }).join();
    };
    Engine engine;
    kill(getpid(), SIGKILL);
  }
  EQUAL(awaitChild(child), -SIGKILL);
  EQUAL(read(ready[0], &sign, 1), 1);
  CHECK(!TapFile().locked());
}

TEST(execEndsTheAgent) {
  int child = fork();
  if (child == 0) {
    Engine engine;
    engine.transfer();
    unsetenv("LD_PRELOAD"); // A shell has no sanitizer.
    execl("/bin/sh", "sh", "-c", "kill -STOP $$", nullptr);
    _exit(1);
  }
  waitpid(child, nullptr, WUNTRACED);
  CHECK(!TapFile().locked() && TapFile().transfers() == 1);
  kill(child, SIGCONT);
  EQUAL(awaitChild(child), 0);
}

TEST(killInMidUpdateLeavesAtMostOneTransferHalfCounted) {
  for (int round = 0; round < 20; round++) {
    int ready[2];
    CHECK(pipe(ready) == 0);
    int child = fork();
    if (child == 0) {
      alarm(300);
      Engine engine;
      nixlXferReqH *handle = engine.create("peer", 1);
      passMicros(0);
      for (int i = 0;; i++) {
        engine.postXferReq(handle);
        engine.getXferStatus(handle);
        if (i == 1000) CHECK(write(ready[1], "", 1) == 1);
      }
    }
    close(ready[1]);
    char sign = 0;
    CHECK(read(ready[0], &sign, 1) == 1);
    usleep(round * 50); // to land in a different place each time
    kill(child, SIGKILL);
    EQUAL(awaitChild(child), -SIGKILL);

    TapFile file;
    uint64_t whole = file.lanes(0);
    CHECK(!file.locked() && whole > 1000 && file.open().size() <= 1);
    for (uint64_t count : {file.transfers(), file.lanes(32), file.lanes(384), file.bytes("peer")}) {
      CHECK(count == whole || count == whole + 1);
    }
    unlink(files().at(0).c_str());
  }
}

template <class Call>
static void throwsThrough(Call call) {
  stub::next(DONE, [] { throw std::runtime_error("from NIXL"); });
  try {
    call();
    CHECK(false);
  } catch (const std::runtime_error &error) {
    EQUAL(error.what(), "from NIXL");
  }
}

TEST(exceptionsPassThroughAndCountingGoesOn) {
  throwsThrough([] { Engine unborn; });
  EQUAL(files().size(), 0);

  Engine engine;
  nixlDlistH *local = engine.prepare("", listOf({1}));
  nixlDlistH *remote = engine.prepare("peer", listOf({1}));
  nixlXferReqH *handle = engine.create();
  throwsThrough([&] { engine.prepare("", listOf({1})); });
  throwsThrough([&] { engine.make(local, remote, {0}); });
  throwsThrough([&] { engine.create(); });
  throwsThrough([&] { engine.postXferReq(handle); });
  engine.getXferStatus(handle);
  engine.postXferReq(handle);
  throwsThrough([&] { engine.getXferStatus(handle); });
  engine.end(handle);
  handle = engine.open();
  throwsThrough([&] { engine.releaseXferReq(handle); });
  engine.run(engine.make(local, remote, {0}));

  TapFile file;
  CHECK(file.bytes("peer") == 101 && file.abandoned("peer") == 2 && file.open().empty());
}

static void runsUnrecorded(const std::string &reason) {
  for (int i = 0; i < 2; i++) {
    Engine engine;
    nixlXferReqH *handle = engine.create();
    EQUAL(engine.postXferReq(handle), IN_PROGRESS);
    engine.end(handle);
  }
  CHECK(saidOnly(reason));
  EQUAL(files().size(), 0);
}

TEST(withoutAFolderCallsPassThrough) {
  unsetenv("WEIR_TAP_DIR");
  runsUnrecorded("Set WEIR_TAP_DIR");
}

TEST(missingFolderIsMade) {
  setenv("WEIR_TAP_DIR", (folder() + "new").c_str(), 1);
  Engine engine;
  CHECK(rmdir((folder() + "new").c_str()) != 0 && errno == ENOTEMPTY);
  EQUAL(said(), "");
}

TEST(folderThatCannotBeMadeIsNamed) {
  setenv("WEIR_TAP_DIR", (folder() + "no/\x1bsuch").c_str(), 1);
  runsUnrecorded("no/?such\": No such file or directory");
}

TEST(fullFolderIsLeftAsItWas) {
  mountOnFolder("1m");
  runsUnrecorded("no room");
}

TEST(secretFolderOfARunIsNotNamed) {
  setenv("WEIR_TAP_DIR", (folder() + "weir-run-7/secret").c_str(), 1);
  runsUnrecorded("weir-run-7\": No such file");
}

TEST(ownerCannotTruncateTheFile) {
  dropCapabilities();
  Engine engine;
  CHECK(truncate(files().at(0).c_str(), 0) != 0 && errno == EACCES);
  engine.transfer();
  EQUAL(TapFile().transfers(), 1);
}

TEST(limitOnFileSizeRaisesNoSignal) {
  rlimit limit{1 << 20, 1 << 20};
  CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
  runsUnrecorded("File too large");
}

TEST(deletedFileChangesNothing) {
  Engine engine;
  TapFile file;
  CHECK(unlink(files().at(0).c_str()) == 0);
  engine.transfer();
  CHECK(file.transfers() == 1 && files().empty() && said().empty());
}

TEST(fileFilledWithNoiseCannotCrashTheEngine) {
  Engine engine;
  passMicros(0);
  int descriptor = openToWrite(files().at(0));
  std::string noise(lseek(descriptor, 0, SEEK_END), '\0');
  unsigned seed = 1;
  for (int round = 0; round < 4; round++) {
    nixlXferReqH *across = engine.open();
    for (char &byte : noise) byte = static_cast<char>(round < 2 ? -round : rand_r(&seed));
    EQUAL(pwrite(descriptor, noise.data(), noise.size(), 0), noise.size());
    EQUAL(engine.getXferStatus(across), DONE);
    for (int i = 0; i < 300; i++) engine.end(engine.open(std::to_string(i)), -(i % 2));
    passMicros(2 * MINUTE);
  }
}

TEST(descriptorThatTheApplicationTookOverIsNotClosed) {
  int number = dup(0);
  close(number);
  {
    Engine engine;
    EQUAL(dup2(open("/dev/null", O_RDONLY), number), number);
  }
  CHECK(fcntl(number, F_GETFD) >= 0);
}

TEST(closedStandardStreamsStayClosed) {
  int out = dup(STDOUT_FILENO);
  for (int stream = 0; stream <= STDERR_FILENO; stream++) close(stream);
  Engine engine;
  int taken = 0;
  for (int stream = 0; stream <= STDERR_FILENO; stream++) taken += write(stream, "log", 3) >= 0;
  dup2(out, STDOUT_FILENO);
  EQUAL(taken, 0);
  CHECK(TapFile().locked());
}

// Returns the end to read from.
static int complainIntoPipe() {
  int ends[2];
  CHECK(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
  unsetenv("WEIR_TAP_DIR");
  return ends[0];
}

TEST(messageThatNobodyReadsRaisesNoSignal) {
  CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
  close(complainIntoPipe());
  CHECK(Engine().create() != nullptr);
}

TEST(messageDoesNotWaitForAFullPipe) {
  std::string filling(fcntl(complainIntoPipe(), F_GETPIPE_SZ), '.');
  EQUAL(write(STDERR_FILENO, filling.data(), filling.size()), filling.size());
  alarm(60);
  CHECK(Engine().create() != nullptr);
}

TEST(messageToALogAtItsSizeLimitRaisesNoSignal) {
  rlimit limit{4096, 4096};
  CHECK(lseek(STDERR_FILENO, 4096, SEEK_SET) == 4096 && setrlimit(RLIMIT_FSIZE, &limit) == 0);
  CHECK(Engine().create() != nullptr);
}

TEST(messageFromTheBackgroundDoesNotStopTheEngine) {
  int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  CHECK(setsid() > 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
  int screen = open(ptsname(terminal), O_RDWR);
  termios modes;
  CHECK(tcgetattr(screen, &modes) == 0);
  modes.c_lflag |= TOSTOP;
  CHECK(tcsetattr(screen, TCSANOW, &modes) == 0);
  unsetenv("WEIR_TAP_DIR");
  int child = fork();
  if (child == 0) {
    CHECK(setpgid(0, 0) == 0 && dup2(screen, STDERR_FILENO) >= 0);
    CHECK(signal(SIGTTOU, SIG_DFL) != SIG_ERR);
    _exit(Engine().create() != nullptr ? 0 : 1);
  }
  int status = 0;
  waitpid(child, &status, WUNTRACED);
  if (WIFSTOPPED(status)) kill(child, SIGKILL);
  EQUAL(status, 0);
  std::string shown(9, '\0');
  CHECK(read(terminal, shown.data(), shown.size()) == 9 && shown == "weir tap:");
}

TEST(errnoIsLeftAsNixlLeftIt) {
  auto keeps = [](int status, auto call) {
    stub::next(status, [] { errno = ERANGE; });
    call();
    return errno == ERANGE;
  };
  errno = EINTR;
  std::optional<Engine> engine(std::in_place);
  EQUAL(errno, EINTR);
  nixlXferReqH *handle = nullptr;
  nixlDlistH *list = nullptr;
  CHECK(keeps(DONE, [&] { handle = engine->create(); }));
  CHECK(keeps(DONE, [&] { list = engine->prepare("", listOf({1, 2})); }));
  CHECK(keeps(DONE, [&] { engine->releasedDlistH(list); }));
  CHECK(keeps(NOT_FOUND, [&] { engine->genNotif("gone", ""); }));
  CHECK(keeps(IN_PROGRESS, [&] { engine->postXferReq(handle); }));
  CHECK(keeps(BACKEND, [&] { engine->getXferStatus(handle); }));
  CHECK(keeps(DONE, [&] { engine->releaseXferReq(handle); }));
  CHECK(keeps(DONE, [&] { engine.reset(); }));
  setenv("WEIR_TAP_DIR", (folder() + "no/such").c_str(), 1);
  CHECK(keeps(DONE, [&] { engine.emplace(); }));
}
