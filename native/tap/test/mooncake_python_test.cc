// What the tap makes of a method of Mooncake's Python binding that returns.
#include "mooncake_sender.h"

using mooncake::withoutPythonsLock;

static int locks;

extern "C" void *PyEval_SaveThread() { return &locks; }
extern "C" void PyEval_RestoreThread(void *thread) { ++*static_cast<int *>(thread); }

static void awaitInVain(Sender &sender, uint64_t batch) {
  passMicros(5 * SECOND);
  sender.pollEntry(batch, 0, WAITING);
}

TEST(aBatchThatABlockingMethodLeavesBehindHasTimedOut) {
  passMicros(0);
  Sender sender;
  uint64_t batch = 0;
  withoutPythonsLock([&] { awaitInVain(sender, batch = sender.open({100})); });

  EQUAL(locks, 1);
  EQUAL(File().failed(TIMED_OUT), 1);
  CHECK(File().open().empty() && File().handles() == 0);
  sender.freeBatchID(batch);
}

TEST(aBatchThatABlockingMethodFreesTimesOutOnce) {
  passMicros(0);
  Sender sender;
  withoutPythonsLock([&] {
    uint64_t batch = sender.open({100});
    awaitInVain(sender, batch);
    sender.freeBatchID(batch);
  });

  EQUAL(File().failed(TIMED_OUT), 1);
  EQUAL(File().handles(), 0);
}

TEST(aRefusedBatchThatAMethodLeavesBehindIsNoLeakOfTheCallers) {
  Sender sender;
  uint64_t batch = 0;
  next({.code = 9});
  withoutPythonsLock([&] { batch = sender.open({100}); });

  EQUAL(File().failed(BACKEND_FAILED), 1);
  EQUAL(File().handles(), 0);
  sender.freeBatchID(batch);
}

TEST(aBatchThatPythonAsksAboutByItselfHasNoTimeout) {
  passMicros(0);
  Sender sender;
  uint64_t batch = 0;
  withoutPythonsLock([&] { batch = sender.open({100}); });
  withoutPythonsLock([&] { awaitInVain(sender, batch); });
  withoutPythonsLock([&] { sender.end(batch); });

  EQUAL(File().sent(), 100);
  EQUAL(File().failed(TIMED_OUT) + File().givenUp(), 0);
}

// As the store's, which is another module.
TEST(aBatchFromOutsideTheBindingOutlastsItsMethods) {
  passMicros(0);
  Sender sender;
  uint64_t batch = sender.open({100});
  awaitInVain(sender, batch);
  withoutPythonsLock([] {});
  sender.end(batch);

  EQUAL(File().sent(), 100);
}
