// Acts out the lines of standard input on the stub, by a clock of its own, for a test in Java:
//   done PEER OPERATION BYTES POST_NANOS TOTAL_NANOS
//   failed PEER STATUS
//   registered BYTES, or deregistered BYTES
#include <cinttypes>
#include <cstdio>
#include <ctime>

#include "engine.h"

static uint64_t now = 1'000'000'000;

extern "C" int clock_gettime(clockid_t, timespec *time) noexcept {
  *time = {static_cast<time_t>(now / 1'000'000'000), static_cast<long>(now % 1'000'000'000)};
  return 0;
}

int main() {
  Engine engine;
  char line[256];
  char peer[64];
  int number = 0;
  uint64_t bytes = 0;
  uint64_t total = 0;
  static uint64_t post;
  // NOLINTBEGIN(cert-err34-c): the test writes these numbers itself
  while (fgets(line, sizeof line, stdin) != nullptr) {
    if (sscanf(line, "done %63s %d %" SCNu64 " %" SCNu64 " %" SCNu64, peer, &number, &bytes, &post,
               &total) == 5) {
      nixlXferReqH *handle = engine.create(peer, bytes, nullptr, nixl_xfer_op_t(number));
      stub::next(IN_PROGRESS, [] { now += post; });
      engine.postXferReq(handle);
      now += total - post;
      engine.end(handle);
    } else if (sscanf(line, "failed %63s %d", peer, &number) == 2) {
      engine.end(engine.open(peer), number);
    } else if (sscanf(line, "registered %" SCNu64, &bytes) == 1) {
      engine.registerMem(listOf<Memory>({bytes}));
    } else if (sscanf(line, "deregistered %" SCNu64, &bytes) == 1) {
      engine.deregisterMem(listOf<Memory>({bytes}));
    } else {
      return 1;
    }
  }
  // NOLINTEND(cert-err34-c)
}
