// What the file says of the calls around transfers, and of how its process ends.
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <stdexcept>
#include <thread>

#include "engine.h"
#include "harness.h"

using Notifications = std::unordered_map<std::string, std::vector<std::string>>;

static std::string metadataOf(const std::string &name, uint64_t length) {
  return "nixlSerDes|Agent" + std::string(reinterpret_cast<char *>(&length), 8) + name + "|rest";
}

static int load(Engine &engine, const std::string &metadata, int status = DONE) {
  std::string peer;
  stub::next(status, [] { passMicros(10); });
  return engine.loadRemoteMD(metadata, peer);
}

TEST(handshakesCountForTheirPeerButAreNoErrors) {
  Engine engine;
  engine.add("POSIX");
  passMicros(0);
  load(engine, "peer");
  engine.makeConnection("peer");
  engine.transfer();
  engine.invalidateRemoteMD("peer");
  load(engine, metadataOf("refuser", 7), BACKEND);
  for (uint64_t wrong : {uint64_t{6}, uint64_t{12}, UINT64_MAX}) {
    load(engine, metadataOf("refuser", wrong), BACKEND);
  }
  load(engine, "nixlSerDes|Agent", BACKEND);

  TapFile file;
  EQUAL(file.ofPeer("peer", "operations_total operation=connect"), 2);
  EQUAL(file.ofPeer("peer", "operation_time_micros_total operation=connect"), 10);
  EQUAL(file.ofPeer("peer", "operations_total operation=disconnect"), 1);
  EQUAL(file.ofPeer("refuser", "operation_failures_total operation=connect", BACKEND), 1);
  EQUAL(file.ofAgent("operation_failures_total operation=connect", BACKEND), 4);
  CHECK(file.errors(BACKEND) == 0 && file.failures("refuser", BACKEND) == 0);
  EQUAL(file.word(TapFile::LINKS_USED), 3);
}

TEST(listenersHandshakesAreCountedToo) {
  Engine engine;
  std::string peer;
  std::thread([&] {
    engine.data->loadRemoteMD("peer", peer);
    engine.data->invalidateRemoteMD("peer");
  }).join();
  nixlAgentData stranger;
  stub::next(BACKEND);
  EQUAL(stranger.loadRemoteMD("peer", peer), BACKEND);

  EQUAL(TapFile().ofPeer("peer", "operations_total operation=connect"), 1);
  EQUAL(TapFile().ofPeer("peer", "operations_total operation=disconnect"), 1);
}

TEST(linkKeepsTheClocksOfItsConnection) {
  Engine engine;
  passMicros(0);
  load(engine, "peer");
  passMicros(1);
  engine.end(engine.open(), DISCONNECT);
  passMicros(20);
  engine.invalidateRemoteMD("peer");
  passMicros(300);
  load(engine, metadataOf("peer", 4), BACKEND);

  TapFile file;
  size_t link = file.link("peer");
  EQUAL(file.word(link + 528) - file.word(link + 512), 1);
  EQUAL(file.word(link + 520) - file.word(link + 512), 21);
}

TEST(eachFailureIsCountedByItsOperation) {
  Engine engine;
  nixlXferReqH *handle = engine.create();
  stub::next(BACKEND);
  engine.postXferReq(handle);
  engine.end(engine.open(), BACKEND);
  stub::next(BACKEND);
  engine.create();
  stub::next(BACKEND);
  engine.genNotif("peer", "");
  for (const char *peer : {"peer", ""}) {
    stub::next(BACKEND);
    engine.prepare(peer, listOf({1}));
  }
  nixlDlistH *local = engine.prepare("", listOf({1}));
  stub::next(BACKEND);
  engine.make(local, local, {0});
  stub::next(BACKEND);
  engine.registerMem(listOf<Memory>({1}));

  TapFile file;
  std::string failures = "operation_failures_total operation=";
  for (const char *each : {"post", "poll", "request", "notify", "prepare"}) {
    EQUAL(file.ofPeer("peer", failures + each, BACKEND), 1);
  }
  for (const char *each : {"prepare", "request", "register"}) {
    EQUAL(file.ofAgent(failures + each, BACKEND), 1);
  }
  CHECK(file.failures("peer", BACKEND) == 5 && file.errors(BACKEND) == 7);
}

TEST(registrationIsTimed) {
  Engine engine;
  passMicros(0);
  stub::next(DONE, [] { passMicros(40); });
  engine.registerMem(listOf<Memory>({1}));
  engine.deregisterMem(listOf<Memory>({1}));
  EQUAL(TapFile().ofAgent("operation_time_micros_total operation=register"), 40);
  EQUAL(TapFile().ofAgent("operations_total operation=deregister"), 1);
}

TEST(pollsAndPostTimeAreCountedByLinkAndAReleaseGivesUp) {
  Engine engine;
  passMicros(0);
  for (bool patient : {true, false}) {
    nixlXferReqH *handle = engine.create();
    stub::next(IN_PROGRESS, [] { passMicros(7); });
    engine.postXferReq(handle);
    for (int i = 0; i < 3; i++) {
      stub::next(IN_PROGRESS, [] { passMicros(100); });
      engine.getXferStatus(handle);
    }
    passMicros(5000);
    if (patient) engine.getXferStatus(handle);
    engine.releaseXferReq(handle);
  }
  engine.postXferReq(engine.open()); // This abandons one, which nobody has given up.

  TapFile file;
  EQUAL(file.ofPeer("peer", "operations_total operation=poll"), 7);
  EQUAL(file.ofPeer("peer", "operation_time_micros_total operation=post"), 7);
  CHECK(file.ofPeer("peer", "given_up_total") == 1 && file.abandoned("peer") == 2);
  EQUAL(file.ofPeer("peer", "given_up_micros_total"), 307);
  EQUAL(file.failed().size(), 1);
  CHECK(file.failed().at(0).status == 0 && file.failed().at(0).time == 5307);
}

TEST(handlesAreCountedPastTheirTableAndAcrossThreads) {
  Engine engine;
  std::vector<nixlXferReqH *> handles(70000);
  for (auto &handle : handles) handle = engine.create();
  stub::next(ACTIVE);
  engine.releaseXferReq(handles[0]);
  std::thread([&] { engine.releaseXferReq(handles[1]); }).join();
  EQUAL(TapFile().ofAgent("handles"), 69999);
}

TEST(statusThatIsNotKnownLeavesATransferOpen) {
  Engine engine;
  TapFile file;
  for (int status : {-13, -99}) {
    nixlXferReqH *handle = engine.open();
    stub::next(status);
    EQUAL(engine.getXferStatus(handle), status);
    EQUAL(file.open().size(), 1);
    engine.end(handle);
  }
  engine.end(engine.open(), -13);
  CHECK(file.transfers() == 2 && file.abandoned("peer") == 1);
  CHECK(file.failed().size() == 1 && file.failed().at(0).status == 0); // It was only given up.
}

TEST(peerThatIsReadAndWrittenHasAPlaceForEach) {
  Engine engine;
  for (int i = 0; i < 40; i++) { // more than a lane has tallies
    engine.transfer(std::to_string(i), 1);
    engine.run(engine.create(std::to_string(i), 20, nullptr, READ));
  }
  TapFile file;
  for (int i = 0; i < 40; i++) {
    size_t first = file.link(std::to_string(i));
    EQUAL(file.total(first, TapFile::BYTES, 0), 1);
    EQUAL(file.total(first + file.section("links").bytes, TapFile::BYTES, 1), 20);
  }
}

static Notifications inbox;

TEST(notificationsAreCountedAtBothEnds) {
  Engine engine;
  Options options = notifying("id");
  engine.run(engine.create("peer", 1, &options));
  engine.end(engine.open("peer", 1, &options), BACKEND);
  engine.transfer();
  engine.genNotif("peer", "HB:id");
  stub::next(DONE, [] { inbox = {{"peer", {"HB:1,2", "1:1", std::string(99, 'x')}}}; });
  engine.getNotifs(inbox);
  engine.getNotifs(inbox);
  stub::next(DONE, [] {
    inbox["peer"].emplace_back("HB");
    for (int i = 0; i < 50; i++) inbox[std::to_string(i)] = {"HB:"};
  });
  engine.getNotifs(inbox);
  engine.getNotifs(inbox);

  TapFile file;
  EQUAL(file.ofPeer("peer", "notifications_sent_total"), 2);
  EQUAL(file.ofPeer("peer", "notifications_received_total kind=heartbeat"), 1);
  EQUAL(file.ofPeer("peer", "notifications_received_total kind=message"), 3);
  EQUAL(file.ofPeer("49", "notifications_received_total kind=heartbeat"), 1);
  EQUAL(file.ofAgent("operations_total operation=receive"), 4);
  EQUAL(file.word(TapFile::PARTS_OFF), 0);
}

TEST(mapOfAnotherShapeIsNotFollowed) {
  Engine engine;
  uint64_t wild[8] = {8, 1, 64, 1, 1, 1, 1};
  engine.getNotifs(*reinterpret_cast<Notifications *>(wild));
  EQUAL(TapFile().word(TapFile::PARTS_OFF), 16);
  EQUAL(TapFile().ofAgent("operations_total operation=receive"), 0);
}

static std::string seenInside;

// Makes each kind of call on this thread, and has the stub do this inside it.
static std::string marksOfEachCall(Engine &engine, void (*during)()) {
  std::string seen;
  std::string peer;
  auto call = [&](int status, auto step) {
    stub::next(status, during);
    try {
      step();
    } catch (const std::runtime_error &) {
      seen += "!";
    }
    seen += seenInside;
    EQUAL(TapFile().marks(), "");
  };
  nixlXferReqH *handle = engine.create();
  call(IN_PROGRESS, [&] { engine.postXferReq(handle); });
  call(IN_PROGRESS, [&] { engine.getXferStatus(handle); });
  call(DONE, [&] { engine.releaseXferReq(handle); });
  call(DONE, [&] { engine.loadRemoteMD(metadataOf("peer", 4), peer); });
  call(DONE, [&] { engine.makeConnection("peer"); });
  call(DONE, [&] { engine.invalidateRemoteMD("peer"); });
  call(DONE, [&] { engine.genNotif("peer", ""); });
  call(DONE, [&] { engine.getNotifs(inbox); });
  call(DONE, [&] { engine.registerMem(listOf<Memory>({1})); });
  return seen;
}

TEST(callIsMarkedUntilItReturnsOrThrowsOnAnyThread) {
  Engine engine;
  auto onNextThread = [&](auto &self, int left) -> void {
    EQUAL(marksOfEachCall(engine, [] { seenInside = TapFile().marks(); }),
          "post peer;poll peer;release peer;connect peer;connect peer;disconnect peer;notify peer;"
          "receive ;register ;");
    seenInside = "";
    EQUAL(marksOfEachCall(engine, [] { throw std::runtime_error("from NIXL"); }), "!!!!!!!!!");
    if (left > 0) std::thread([&] { self(self, left - 1); }).join();
  };
  onNextThread(onNextThread, 5); // more than there are lanes
}

TEST(onlyListedVariablesAreCopied) {
  setenv("UCX_TLS", "rc,sm", 1);
  setenv("UCX_SECRET", "KEY", 1);
  unsetenv("UCX_NET_DEVICES");
  Engine engine;
  TapFile file;
  size_t at = file.section("settings").start;
  EQUAL(file.word(312), 2);
  EQUAL(file.text(at, 32) + "=" + file.text(at + 32, 224), "engine=nixl");
  EQUAL(file.text(at + 256, 32) + "=" + file.text(at + 288, 224), "UCX_TLS=rc,sm");
}

TEST(gpuMemoryIsNotedOnce) {
  Engine engine;
  TapFile file;
  uint64_t before = file.word(312);
  engine.registerMem(listOf<Memory>({10}));
  EQUAL(TapFile().word(312), before);
  engine.registerMem(listOf<Memory>({10}, VRAM));
  engine.registerMem(listOf<Memory>({20}, VRAM));
  TapFile after;
  size_t at = after.section("settings").start + 256 * before;
  EQUAL(after.word(312), before + 1);
  EQUAL(after.text(at, 32) + "=" + after.text(at + 32, 224), "gpu_memory=registered");
}

// Returns the status that the file has of a child which leaves in this way, or -1 for none.
static int64_t markOf(int status, void (*leave)()) {
  for (const std::string &file : files()) unlink(file.c_str());
  int child = fork();
  if (child == 0) {
    static std::optional<Engine> *engine = new std::optional<Engine>;
    engine->emplace();
    leave();
  }
  EQUAL(awaitChild(child), status);
  TapFile file;
  EQUAL(file.word(TapFile::ENDED), 0);
  return file.word(280) != 0 ? static_cast<int64_t>(file.word(288)) : -1;
}

TEST(fileTellsAnExitFromAKill) {
  EQUAL(markOf(3, [] { exit(3); }), 3);
  EQUAL(markOf(0, [] { _exit(256); }), 0);
  EQUAL(markOf(143, [] { _Exit(143); }), 143);
  EQUAL(markOf(-SIGKILL, [] { kill(getpid(), SIGKILL); }), -1);
}

// A child, and its child that has an agent, as vLLM's core and worker are to its server.
struct Family {
  int core, worker = 0;
  int life[2] = {}; // Only the worker keeps the end for writing.

  Family() {
    EQUAL(pipe(life), 0);
    core = fork();
    if (core == 0) {
      if (fork() == 0) {
        (new std::optional<Engine>)->emplace();
        worker = getpid();
        EQUAL(write(life[1], &worker, sizeof worker), sizeof worker);
      } else {
        close(life[1]);
      }
      for (;;) pause();
    }
    close(life[1]);
    EQUAL(read(life[0], &worker, sizeof worker), sizeof worker);
  }

  // Kills as the kernel or another program would, unseen by the tap.
  void killWorkerFromOutside() const {
    syscall(SYS_kill, worker, SIGKILL);
    char none = 0;
    EQUAL(read(life[0], &none, 1), 0);
  }

  ~Family() {
    syscall(SYS_kill, worker, SIGKILL);
    syscall(SYS_kill, core, SIGKILL);
    awaitChild(core);
  }
};

// An emulator answers for /proc/self/exe itself, here and in the next tests.
TEST(fileTellsThatItsOwnEngineKilledIt) {
  if (isEmulated()) return;
  dropCapabilities();
  Family family;
  EQUAL(kill(family.worker, SIGCONT), 0);
  EQUAL(TapFile().word(320), 0);
  errno = EDOM;
  EQUAL(kill(family.worker, SIGKILL), 0);
  EQUAL(errno, EDOM);
  EQUAL(TapFile().word(320), SIGKILL);
  CHECK(access(files().at(0).c_str(), W_OK) != 0);
}

TEST(signalToItsParentIsToldToTheFileToo) {
  if (isEmulated()) return;
  Family family;
  EQUAL(kill(family.core, SIGTERM), 0);
  EQUAL(TapFile().word(320), SIGTERM);
}

TEST(engineThatTidiesUpAfterADeathDidNotCauseIt) {
  if (isEmulated()) return;
  Family family;
  family.killWorkerFromOutside();
  EQUAL(kill(family.worker, SIGKILL), 0);
  EQUAL(kill(family.core, SIGKILL), 0);
  EQUAL(TapFile().word(320), 0);
}

TEST(killByTheSameProgramIsNotTheEnginesUnlessItComesFromAbove) {
  if (isEmulated()) return;
  Family family;
  int stranger = fork();
  if (stranger == 0) _exit(kill(family.worker, SIGKILL));
  EQUAL(awaitChild(stranger), 0);
  EQUAL(TapFile().word(320), 0);
  EQUAL(kill(stranger, SIGKILL), -1);
  EQUAL(errno, ESRCH);
}

// A container that restarts gets the same pids, and often the same number for their namespace.
TEST(earlierProcessOfTheSamePidKeepsItsDeath) {
  if (isEmulated()) return;
  Family family;
  std::string living = files().at(0);
  std::string earlier = folder() + "/weir." + std::to_string(family.worker) + ".1.0.tap";
  std::filesystem::copy_file(living, earlier);
  EQUAL(kill(family.worker, SIGTERM), 0);
  EQUAL(TapFile(living).word(320), SIGTERM);
  EQUAL(TapFile(earlier).word(320), 0);
}

TEST(threadThatIsBeingCancelledStillSendsItsSignal) {
  if (isEmulated()) return;
  Family family;
  int result = -1;
  std::thread([&] {
    pthread_cancel(pthread_self());
    result = kill(family.worker, SIGKILL);
    int state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    EQUAL(state, PTHREAD_CANCEL_ENABLE);
  }).join();
  EQUAL(result, 0);
}

TEST(exitOfAChildIsNotTheAgents) {
  Engine engine;
  // NOLINTNEXTLINE(*.vfork,*-unsafe-functions,cert-msc*): engines' libraries call it.
  int child = vfork();
  if (child == 0) _exit(7);
  EQUAL(awaitChild(child), 7);
  child = fork();
  if (child == 0) _exit(8);
  EQUAL(awaitChild(child), 8);
  EQUAL(TapFile().word(280), 0);
}

// An emulator answers for /proc/self/exe itself, and cannot enter a time namespace.
TEST(parentIsNamedIfItRunsTheSameProgram) {
  if (isEmulated()) return;
  Engine engine;
  EQUAL(TapFile().word(304), getppid());
}

TEST(offsetOfATimeNamespaceIsGiven) {
  if (isEmulated()) return;
  std::string offset = "monotonic -2 500000000";
  if ((unshare(CLONE_NEWTIME) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWTIME) != 0) ||
      write(open("/proc/self/timens_offsets", O_WRONLY), offset.data(), offset.size()) < 0) {
    skip("it needs a time namespace, and this process may not make one");
  }
  int child = fork();
  if (child == 0) {
    Engine engine;
    _exit(0);
  }
  EQUAL(awaitChild(child), 0);
  EQUAL(TapFile().word(296), -1'500'000);
}
