// Mooncake's hooks, against a stub.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>
#include <stdexcept>
#include <thread>

#include "engine.h"
#include "mooncake_sender.h"

TEST(anEngineIsNamedAsItsPeersKnowIt) {
  for (auto [metadata, given, known] : {
           std::array{"P2PHANDSHAKE", "10.0.0.1", "10.0.0.1:15000"},
           std::array{"P2PHANDSHAKE", "node:12345", "node:15000"},
           std::array{"P2PHANDSHAKE", "fd00::1", "[fd00::1]:15000"},
           std::array{"P2PHANDSHAKE", "[fd00::1]:80", "[fd00::1]:15000"},
           std::array{"etcd://server", "node:12345", "node:12345"},
       }) {
    mooncake::TransferEngine engine;
    engine.init(metadata, given);
    EQUAL(files().size(), 1);
    EQUAL(TapFile().text(512, 256), known);
    unlink(files()[0].c_str());
  }
}

TEST(anEngineThatDoesNotStartOrHasNoFolderOnlyPassesThrough) {
  next({.code = 3});
  EQUAL(mooncake::TransferEngine().init("P2PHANDSHAKE", "host"), -3);
  unsetenv("WEIR_TAP_DIR");
  Sender sender;
  sender.end(sender.open({100}));
  CHECK(files().empty());
}

TEST(batchesOfEachStrideCountByPeerAndDirection) {
  for (size_t stride : {48, 56, 72, 128}) {
    Sender sender;
    uint64_t second = sender.openSegment("second");
    sender.end(sender.open(Entries{stride}.add(sender.peer, {1, 20, 300})), COMPLETED, 321);
    sender.end(sender.open(Entries{stride}.add(sender.peer, {4000}, 0)));
    sender.end(sender.open(Entries{stride}.add(second, {5, 60}), 64));

    File file(files().back());
    EQUAL(file.sent(), 321);
    EQUAL(file.lanes(40), 4000);
    EQUAL(file.sent("second"), 65);
    EQUAL(file.transfers(), 3);
    EQUAL(file.handles() + file.word(TapFile::PARTS_OFF), 0);
  }
}

TEST(aBatchThatIsRefusedTeachesNoStride) {
  Sender sender;
  next({.code = 2});
  sender.freeBatchID(sender.open(Entries{}.add(sender.peer, {1, 2}), 1));
  sender.end(sender.open({10, 20}));

  EQUAL(File().failed(INVALID), 1);
  EQUAL(File().sent(), 30);
}

TEST(aScrambledLayoutGivesNoSizeAndSaysSo) {
  for (Entries entries :
       {Entries{48, {0, 1, 2, 4, 3}}, Entries{48, {1, 0, 2, 3, 4}}, Entries{48, {0, 2, 1, 3, 4}},
        Entries{56, {0, 1, 2, 3, 6}}, Entries{40}, Entries{264}}) {
    Sender sender;
    sender.end(sender.open(entries.add(sender.peer, {100, 200})), COMPLETED, 300);

    File file(files().back());
    EQUAL(file.transfers(), 1);
    EQUAL(file.lanes(32) + file.lanes(40), 0);
    EQUAL(file.word(TapFile::PARTS_OFF), 1);
  }
}

TEST(anyBytesInAVectorDoNoHarm) {
  Sender sender;
  std::mt19937_64 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): every run tries the same.
  for (int round = 0; round < 2000; round++) {
    Entries entries{.words = std::vector<uint64_t>(random() % 40)};
    std::ranges::generate(entries.words,
                          [&] { return random() % 4 == 0 ? random() : random() % 2; });
    uint64_t batch = sender.allocateBatchID(random() % 5);
    sender.submitTransfer(batch, entries);
    sender.end(batch);
  }
  EQUAL(File().transfers(), 2000);
}

TEST(aBatchForSeveralPeersIsNoOnesOwn) {
  Sender sender;
  sender.end(sender.open(Entries{}.add(sender.peer, {1}).add(sender.openSegment("second"), {2})));

  EQUAL(File().total(File().link(""), TapFile::BYTES), 3);
  EQUAL(File().sent(), 0);
}

TEST(entriesAddedToAnOpenBatchAreAPartOfIt) {
  Sender sender;
  sender.end(sender.open({1}));
  uint64_t batch = sender.open(Entries{}.add(sender.peer, {10}), 3);
  sender.submitTransfer(batch, Entries{}.add(sender.peer, {200, 3000}));
  for (size_t index : {0, 1}) sender.pollEntry(batch, index);
  EQUAL(File().transfers(), 1);
  sender.pollEntry(batch, 2);

  EQUAL(File().transfers(), 2);
  EQUAL(File().sent(), 3211);
  sender.freeBatchID(batch);
}

TEST(aSubmitWithinASubmitCountsOnce) {
  Sender sender;
  uint64_t batch = sender.allocateBatchID(1);
  EQUAL(
      sender.submitTransferWithNotify(batch, Entries{}.add(sender.peer, {7}), {"", "note"}).message,
      "note");
  sender.end(batch);

  EQUAL(File().sent(), 7);
}

TEST(aBatchPolledByEntryEndsWithItsLastOrItsFirstFailure) {
  Sender sender;
  uint64_t good = sender.open({1, 2});
  sender.pollEntry(good, 0, WAITING);
  sender.pollEntry(good, 1);
  sender.pollEntry(good, 0);
  EQUAL(File().transfers(), 0);
  sender.pollEntry(good, 1);
  EQUAL(File().transfers(), 1);

  uint64_t bad = sender.open({1, 2, 3});
  sender.pollEntry(bad, 0);
  for (size_t index : {1, 2}) sender.pollEntry(bad, index, FAILED);
  for (uint64_t batch : {good, bad}) sender.freeBatchID(batch);
  EQUAL(File().transfers(), 1);
  EQUAL(File().failed(BACKEND_FAILED), 1);
}

TEST(aBatchThatIsFreedEndsAsItsCallerSawIt) {
  passMicros(0);
  Sender sender;
  uint64_t firstEntryOnly = sender.open({1, 2});
  uint64_t droppedAtOnce = sender.open({10});
  uint64_t neverPolled = sender.open({100});
  uint64_t timedOut = sender.open({1000});
  uint64_t timedOutInPart = sender.open({1000, 2000});
  uint64_t inDoubt = sender.open({10000});
  sender.pollEntry(firstEntryOnly, 0);
  sender.poll(droppedAtOnce, WAITING);
  sender.poll(inDoubt, 99);
  passMicros(5 * SECOND);
  sender.poll(timedOut, WAITING);
  sender.pollEntry(timedOutInPart, 0, WAITING);
  sender.pollEntry(timedOutInPart, 1);
  for (uint64_t batch :
       {firstEntryOnly, droppedAtOnce, neverPolled, timedOut, timedOutInPart, inDoubt}) {
    next({.code = 4});
    EQUAL(sender.freeBatchID(batch).code, 4);
  }

  File file;
  EQUAL(file.sent(), 3);
  EQUAL(file.givenUp(), 2);
  EQUAL(file.failed(TIMED_OUT), 2);
  EQUAL(file.failed(IN_DOUBT), 1);
  CHECK(file.open().empty() && file.handles() == 0);
  CHECK(file.text(4096, 6144).find("\ncause canceled timeout\n") != std::string::npos);
}

// As get_batch_transfer_status does, which frees all of its batches once one has failed.
TEST(aBatchThatIsFreedOverAnothersFailureIsNoTimeout) {
  passMicros(0);
  Sender sender;
  uint64_t healthy = sender.open({100, 100});
  uint64_t later = sender.open({100});
  uint64_t sick = sender.open(Entries{}.add(sender.openSegment("sick"), {1}));
  passMicros(5 * SECOND);
  sender.poll(sick, FAILED);
  sender.poll(healthy, WAITING, 100);
  for (uint64_t batch : {sick, healthy}) sender.freeBatchID(batch);
  EQUAL(File().failed(TIMED_OUT), 0);
  EQUAL(File().givenUp(), 1);

  passMicros(2 * SECOND);
  sender.end(later, WAITING);
  EQUAL(File().failed(TIMED_OUT), 1);
}

TEST(aBatchThatIsUsedAgainIsNotDoneByItsEarlierAnswers) {
  Sender sender;
  sender.end(sender.open({1}));
  uint64_t batch = sender.open(Entries{}.add(sender.peer, {20}), 2);
  sender.pollEntry(batch, 0);
  sender.submitTransfer(batch, Entries{}.add(sender.peer, {300}));
  sender.freeBatchID(batch);

  EQUAL(File().sent(), 21);
  EQUAL(File().givenUp(), 1);
}

TEST(aBatchMovesWhenMoreOfItHasArrived) {
  passMicros(0);
  Sender sender;
  uint64_t batch = sender.open({100, 100, 100});
  for (size_t arrived : {100, 200, 200}) {
    passMicros(SECOND);
    sender.poll(batch, WAITING, arrived);
  }
  EQUAL(File().moved(), 2 * SECOND);
  sender.end(batch);

  batch = sender.open({100, 100});
  passMicros(SECOND);
  sender.pollEntry(batch, 0);
  EQUAL(File().moved(), SECOND);
  for (size_t arrived : {50, 50}) {
    passMicros(SECOND);
    sender.pollEntry(batch, 0);
    sender.pollEntry(batch, 1, WAITING, arrived);
  }
  EQUAL(File().moved(), 2 * SECOND);
  sender.end(batch);
}

TEST(onlyTheFirstOpeningOfASegmentIsAHandshakeAndEachIsMarked) {
  Sender sender;
  next({.during = [] { EQUAL(File().marks(), "connect peer;"); }});
  EQUAL(sender.openSegment("peer"), sender.peer);
  next({.code = 1});
  EQUAL(sender.openSegment("gone"), UINT64_MAX);

  File file;
  size_t connects = 568; // in a link, and its failures follow its time
  EQUAL(file.word(file.to() + connects), 1);
  EQUAL(file.word(file.to("gone") + connects + 16 + 8 * static_cast<size_t>(-BACKEND_FAILED - 1)),
        1);
  EQUAL(file.marks(), "");
}

TEST(memoryIsUnregisteredByItsAddressAlone) {
  Sender sender;
  std::array<char, 3> memory{};
  sender.registerLocalMemory(&memory[0], 1, "", true, true);
  sender.registerLocalMemoryBatch({{&memory[1], 20}, {&memory[2], 300}}, "");
  next({.code = 1});
  EQUAL(sender.registerLocalMemory(&memory[0], 4000, "", true, true), -1);
  sender.unregisterLocalMemoryBatch({&memory[0], &memory[2], &sender});

  EQUAL(File().word(TapFile::REGISTERED), 321);
  EQUAL(File().word(TapFile::DEREGISTERED), 301);

  sender.registerLocalMemoryBatch({{&memory[0], ADDRESS}}, "");
  EQUAL(File().word(TapFile::REGISTERED), 321);
  EQUAL(File().word(TapFile::PARTS_OFF), 4);
}

TEST(anExceptionFromMooncakePassesThroughAndLeavesNoMark) {
  Sender sender;
  uint64_t open = sender.open({1});
  uint64_t empty = sender.allocateBatchID(1);
  mooncake::Transport::TransferStatus status{};
  for (const std::function<void()> &call : std::initializer_list<std::function<void()>>{
           [&] { sender.submitTransfer(empty, Entries{}.add(sender.peer, {20})); },
           [&] { sender.getBatchTransferStatus(open, status); },
           [&] { sender.getTransferStatus(open, 0, status); },
           [&] { sender.openSegment("second"); },
           [&] { sender.registerLocalMemory(&status, 1, "", true, true); },
           [&] { sender.registerLocalMemoryBatch({}, ""); },
           [&] { sender.freeBatchID(empty); },
       }) {
    next({.during = [] { throw std::runtime_error("from Mooncake"); }});
    try {
      call();
      CHECK(false);
    } catch (const std::runtime_error &) {
      EQUAL(File().marks(), "");
    }
  }
  sender.end(open);

  EQUAL(File().sent(), 1);
  CHECK(File().open().empty());
}

TEST(aForkedChildLeavesItsParentsEngineAloneAndCountsItsOwn) {
  Sender sender;
  File parents;
  uint64_t batch = sender.open({1});
  int child = fork();
  if (child == 0) {
    sender.end(batch, FAILED);
    sender.end(sender.open({20}));
    sender.~Sender();
    Sender own;
    own.end(own.open({300}));
    _exit(0);
  }
  EQUAL(awaitChild(child), 0);
  sender.end(batch);

  EQUAL(parents.sent(), 1);
  CHECK(parents.locked() && parents.word(TapFile::ENDED) == 0);
  EQUAL(File(files().at(0)).sent() + File(files().at(1)).sent(), 301);
}

TEST(manyThreadsCountExactlyOnMooncake) {
  Sender sender;
  std::array peers{sender.peer, sender.openSegment("second")};
  {
    std::array<std::jthread, 8> threads;
    for (size_t thread = 0; thread < threads.size(); thread++) {
      threads.at(thread) = std::jthread([&, thread] {
        for (int i = 0; i < 500; i++) {
          uint64_t batch = sender.open(Entries{72}.add(peers.at(thread % 2), {1, 2}));
          sender.poll(batch, WAITING, 1);
          sender.end(batch);
        }
      });
    }
  }
  EQUAL(File().sent(), 6000);
  EQUAL(File().sent("second"), 6000);
}

TEST(aTransferThatNixlMakesThroughMooncakeIsOnlyNixls) {
  static Sender *backend;
  static uint64_t batch;
  Engine nixl;
  Sender sender;
  backend = &sender;
  nixlXferReqH *handle = nixl.create();
  stub::next(IN_PROGRESS, [] { batch = backend->open({100}); });
  nixl.postXferReq(handle);
  stub::next(DONE, [] { backend->poll(batch); });
  nixl.getXferStatus(handle);
  nixl.releaseXferReq(handle);
  sender.freeBatchID(batch);
  sender.end(sender.open({7}));

  EQUAL(TapFile(files().at(0)).bytes("peer"), 100);
  File own(files().at(1));
  EQUAL(own.sent(), 7);
  EQUAL(own.givenUp() + own.handles(), 0);
}
