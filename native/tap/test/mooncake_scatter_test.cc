// Mooncake's scatter transfers, against a stub.
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <thread>

#include "mooncake_sender.h"

struct Scatter {
  mooncake::TransferEngine::ScatterTransferOperation operation;
  size_t ended = 0;

  Scatter(Sender &sender, const mooncake::Requests &entries)
      : operation(sender.submitScatter({{&entries}})) {}

  // One poll, in which fragments end with these codes.
  void poll(const std::vector<uint16_t> &codes, bool finishes = true) {
    next({.during = [&] {
      for (uint16_t code : codes) operation.impl->complete(0, ended++, {code, ""});
      if (finishes) operation.impl->finish();
    }});
    operation.impl->poll();
  }
};

TEST(scattersOfEachStrideAndLengthCountByPeerAndDirection) {
  for (size_t stride : {56, 72, 128}) {
    Sender sender;
    Entries entries{stride};
    for (size_t count = 1; count <= 24; count++) {
      Scatter(sender, entries.add(sender.peer, {10})).poll(std::vector<uint16_t>(count));
    }
    Scatter read(sender, Entries{stride}.add(sender.openSegment("second"), {1, 20}, 0));
    read.poll({0, 0});

    File file(files().back());
    EQUAL(read.operation.impl->calls, "01.");
    EQUAL(file.sent(), 3000);
    EQUAL(file.total(file.to("second"), TapFile::BYTES, 1), 21);
    EQUAL(file.transfers(), 25);
    EQUAL(file.handles() + file.word(TapFile::PARTS_OFF), 0);
  }
}

TEST(aScatterIsOpenAndMovesUntilItFinishes) {
  passMicros(0);
  Sender sender;
  Scatter scatter(sender, Entries{}.add(sender.peer, {1, 2}));
  passMicros(SECOND);
  scatter.poll({0}, false);
  passMicros(SECOND);
  scatter.poll({}, false);
  EQUAL(File().moved(), SECOND);
  EQUAL(File().open().at(0).time, 2 * SECOND);

  passMicros(SECOND);
  scatter.poll({0});
  CHECK(File().open().empty());
  EQUAL(File().total(File().to(), TapFile::GAP), SECOND);
}

TEST(aScatterFailsOnceHoweverManyFragmentsDo) {
  Sender sender;
  Scatter(sender, Entries{}.add(sender.peer, {1, 2, 3})).poll({9, 9, 0});
  next({.code = 3});
  Scatter refused(sender, Entries{}.add(sender.peer, {1}));

  EQUAL(File().failed(BACKEND_FAILED), 1);
  EQUAL(File().failed(INVALID), 1);
  EQUAL(File().transfers() + File().handles() + File().word(TapFile::PARTS_OFF), 0);
}

TEST(aScatterThatOutlastsABlockingMethodHasTimedOutAndOneThatIsOnlyStartedHasNot) {
  passMicros(0);
  Sender sender;
  for (uint64_t micros : {5 * SECOND, uint64_t{0}}) {
    std::optional<Scatter> ticket;
    mooncake::withoutPythonsLock([&] {
      Scatter &scatter = ticket.emplace(sender, Entries{}.add(sender.peer, {7}));
      passMicros(micros);
      scatter.poll({}, false);
    });
    EQUAL(File().open().size(), micros == 0 ? 1 : 0);
    if (ticket) ticket->poll({0});
  }

  EQUAL(File().failed(TIMED_OUT), 1);
  EQUAL(File().sent(), 7);
  EQUAL(File().handles(), 0);
}

TEST(fragmentsThatAreNeverSubmittedAreNoPartOfAScatter) {
  Sender sender;
  Entries entries = Entries{}.add(sender.peer, {7});
  auto scatter =
      sender.submitScatter({{nullptr}, {&static_cast<const mooncake::Requests &>(entries)}});
  scatter.impl->complete(1, 0, {});
  scatter.impl->finish();

  EQUAL(File().sent(), 7);
}

TEST(aScatterWhoseFragmentsRefuteItsLayoutHasNoSizeAndTeachesNothing) {
  Sender sender;
  Scatter(sender, Entries{96}.add(sender.peer, {100})).poll({0, 0});
  EQUAL(File().word(TapFile::PARTS_OFF), 1);
  Scatter(sender, Entries{48, {0, 1, 2, 4, 3}}.add(sender.peer, {100})).poll({0});
  sender.end(sender.open({1, 2}));

  EQUAL(File().transfers(), 3);
  EQUAL(File().sent(), 3);
}

TEST(aTransferThatAScattersCallbackMakesCounts) {
  Sender sender;
  Scatter scatter(sender, Entries{}.add(sender.peer, {1}));
  next({.during = [&] { sender.end(sender.open({20})); }});
  scatter.operation.impl->poll();
  scatter.poll({0});

  EQUAL(File().sent(), 21);
}

TEST(aScatterSurvivesAnExceptionAForkAndItsEngine) {
  std::optional<Sender> sender(std::in_place);
  Entries entries = Entries{}.add(sender->peer, {5});
  next({.during = [] { throw std::runtime_error("from Mooncake"); }});
  try {
    Scatter thrown(*sender, entries);
    CHECK(false);
  } catch (const std::runtime_error &) {
    EQUAL(File().marks(), "");
  }
  Scatter first(*sender, entries);
  Scatter last(*sender, entries);
  int child = fork();
  if (child == 0) {
    first.poll({9});
    _exit(0);
  }
  EQUAL(awaitChild(child), 0);
  first.poll({0});
  {
    std::jthread poller([&] {
      for (int i = 0; i < 2000; i++) last.poll({}, false);
    });
    sender.reset();
  }
  last.poll({0});

  EQUAL(last.operation.impl->calls, "0.");
  EQUAL(File().sent(), 5);
  EQUAL(File().failed(BACKEND_FAILED), 0);
}

TEST(aScatterThatOutlivesItsEngineLeavesTheNextAtThatAddressAlone) {
  auto descriptors = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  };
  std::optional<Sender> sender(std::in_place);
  Scatter late(*sender, Entries{}.add(sender->peer, {5}));
  sender.reset();
  auto before = descriptors();
  sender.emplace();
  late.poll({0});
  sender.reset();

  EQUAL(descriptors(), before);
}

TEST(manyThreadsScatterExactly) {
  Sender sender;
  {
    std::array<std::jthread, 8> threads;
    for (std::jthread &thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 200; i++) {
          Scatter(sender, Entries{72}.add(sender.peer, {1, 2})).poll({0, 0});
        }
      });
    }
  }
  EQUAL(File().sent(), 4800);
}
