// What the tap adds to a transfer of the stub, in nanoseconds and in reads of the clock.
// Rounds through the tap alternate with rounds that call the stub's own methods.
#include <dlfcn.h>

#include <algorithm>
#include <barrier>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <thread>

#include "../test/engine.h"

namespace {

constexpr int RUNS = 9, ROUNDS = 101, TRANSFERS = 4000;

struct Methods {
  int (*create)(const nixlAgent *, const nixl_xfer_op_t &, const Plain &, const Plain &,
                const std::string &, nixlXferReqH *&, const Options *);
  int (*make)(const nixlAgent *, nixl_xfer_op_t, const nixlDlistH &, std::span<const int>,
              const nixlDlistH &, std::span<const int>, nixlXferReqH *&, const Options *);
  int (*post)(const nixlAgent *, nixlXferReqH *, const Options *);
  int (*poll)(const nixlAgent *, nixlXferReqH *);
  int (*release)(const nixlAgent *, nixlXferReqH *);
};

template <class... Arguments>
void find(int (*&to)(const nixlAgent *, Arguments...), void *library,
          int (nixlAgent::*method)(Arguments...) const) {
  void *address = nullptr;
  memcpy(static_cast<void *>(&address), &method, sizeof address);
  Dl_info info;
  dladdr(address, &info);
  to = reinterpret_cast<int (*)(const nixlAgent *, Arguments...)>(dlsym(library, info.dli_sname));
}

Methods methodsIn(void *library) {
  Methods methods;
  find(methods.create, library, &nixlAgent::createXferReq);
  find(methods.make, library, &nixlAgent::makeXferReq);
  find(methods.post, library, &nixlAgent::postXferReq);
  find(methods.poll, library, &nixlAgent::getXferStatus);
  find(methods.release, library, &nixlAgent::releaseXferReq);
  return methods;
}

double nanos() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

template <class Step>
double timeOf(Step step) {
  double start = nanos();
  for (int i = 0; i < TRANSFERS; i++) step();
  return (nanos() - start) / TRANSFERS;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

struct Result {
  double added, clock;
};

// All threads use one agent and one peer. The names are as long as vLLM's.
Result measure(bool prepared, int threads) {
  Engine engine;
  std::string peer = "9f2c6a1e-45f8-48ea-aceb-3add85102adc";
  Options options = notifying("cmpl-c8d611ab45f848eaaceb3add85102adc-0:1");
  Plain list = listOf({4096});
  nixlDlistH *local = engine.prepare("", list);
  nixlDlistH *remote = engine.prepare(peer, list);
  std::vector<int> indices(40000);
  const Methods both[] = {methodsIn(dlopen("libnixl.so", RTLD_NOW)), methodsIn(RTLD_DEFAULT)};
  auto transfer = [&](const Methods &nixl) {
    nixlXferReqH *handle = nullptr;
    prepared ? nixl.make(&engine, WRITE, *local, indices, *remote, indices, handle, &options)
             : nixl.create(&engine, WRITE, list, list, peer, handle, &options);
    nixl.post(&engine, handle, nullptr);
    nixl.poll(&engine, handle);
    nixl.release(&engine, handle);
  };

  std::vector<double> added(static_cast<size_t>(threads) * ROUNDS);
  std::vector<double> clock(added.size());
  std::barrier together(threads);
  auto work = [&](int thread) {
    for (int round = thread * ROUNDS; round < (thread + 1) * ROUNDS; round++) {
      together.arrive_and_wait();
      double tapped = timeOf([&] { transfer(both[1]); });
      added[round] = tapped - timeOf([&] { transfer(both[0]); });
      clock[round] = timeOf(nanos);
    }
  };
  {
    std::vector<std::jthread> others;
    for (int thread = 1; thread < threads; thread++) others.emplace_back(work, thread);
    work(0);
  }
  return {median(added), median(clock)};
}

} // namespace

int main() {
  std::vector<double> added[4];
  std::vector<double> reads[4];
  for (int run = 0; run < RUNS * 4; run++) {
    Result result = measure(run % 4 >= 2, 1 + run % 2);
    added[run % 4].push_back(result.added);
    reads[run % 4].push_back(result.added / result.clock);
  }
  for (int i = 0; i < 4; i++) {
    auto [least, most] = std::minmax_element(reads[i].begin(), reads[i].end());
    printf("%s, on %d: %.0f ns, or %.1f clock reads (%.1f to %.1f)\n",
           i >= 2 ? "Made from 40,000 indices" : "Created", 1 + i % 2, median(added[i]),
           median(reads[i]), *least, *most);
  }
}
