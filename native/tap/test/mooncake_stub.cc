#include "mooncake_stub.h"

#include <algorithm>
#include <utility>

#ifndef COPY
#define COPY 0
#endif

namespace mooncake {
namespace {

thread_local Answer upcoming;

Answer take() {
  Answer answer = std::exchange(upcoming, {});
  if (answer.during) answer.during();
  return answer;
}

Status statusOf(const Answer &answer) { return {answer.code, "from copy " + std::to_string(COPY)}; }

Status poll(Transport::TransferStatus &status) {
  Answer answer = take();
  status = {answer.state, answer.bytes};
  return statusOf(answer);
}

} // namespace

void next(Answer answer) { upcoming = std::move(answer); }

TransferEngine::~TransferEngine() { segments.clear(); }

int TransferEngine::init(const std::string &metadata, const std::string &name,
                         const std::string &host, uint64_t port) {
  return init(metadata, name, host, port, "tcp");
}

int TransferEngine::init(const std::string &, const std::string &, const std::string &, uint64_t,
                         const std::string &) {
  return -take().code;
}

int TransferEngine::getRpcPort() { return 15000 + COPY; }

uint64_t TransferEngine::openSegment(const std::string &name) {
  if (take().code != 0) return UINT64_MAX;
  auto id = static_cast<size_t>(std::ranges::find(segments, name) - segments.begin());
  if (id == segments.size()) segments.push_back(name);
  return id;
}

uint64_t TransferEngine::allocateBatchID(size_t) { return reinterpret_cast<uint64_t>(new int); }

Status TransferEngine::submitTransfer(uint64_t, const Requests &) { return statusOf(take()); }

Status TransferEngine::submitTransferWithNotify(
    uint64_t batch, const Requests &requests,
    TransferMetadata::NotifyDesc notification) { // NOLINT(performance-unnecessary-value-param)
  return {submitTransfer(batch, requests).code, notification.message};
}

using Scatter = TransferEngine::ScatterTransferOperation;

Scatter TransferEngine::submitScatter(const std::vector<ScatterTransferRange> &ranges) {
  Scatter scatter{std::make_unique<Scatter::Impl>()};
  scatter.impl->build(*this, ranges);
  return scatter;
}

Status MultiTransport::submitScatter(const Requests &, ScatterSubmission &) {
  return statusOf(take());
}

// A range without entries is refused.
void Scatter::Impl::build(TransferEngine &, const std::vector<ScatterTransferRange> &ranges) {
  MultiTransport::ScatterSubmission submission;
  for (ScatterTransferRange range : ranges) {
    if (range.entries == nullptr) {
      complete(0, 0, {1, "refused"});
    } else if (transports.submitScatter(*range.entries, submission).code != 0) {
      finish();
    }
  }
}

void Scatter::Impl::poll() { take(); }

void Scatter::Impl::complete(size_t, size_t fragment, const Status &) {
  calls += std::to_string(fragment);
}

void Scatter::Impl::finish() { calls += "."; }

Status TransferEngine::getBatchTransferStatus(uint64_t, Transport::TransferStatus &status) {
  return poll(status);
}

Status TransferEngine::getTransferStatus(uint64_t, size_t, Transport::TransferStatus &status) {
  return poll(status);
}

Status TransferEngine::freeBatchID(uint64_t batch) {
  delete reinterpret_cast<int *>(batch); // NOLINT(performance-no-int-to-ptr)
  return statusOf(take());
}

int TransferEngine::registerLocalMemory(void *, size_t, const std::string &, bool, bool) {
  return -take().code;
}

// Once it is optimised, this is a jump to the next, which so seems to be called from the tap.
int TransferEngine::unregisterLocalMemory(void *address, bool) {
  return unregisterLocalMemoryBatch(*static_cast<std::vector<void *> *>(address));
}

int TransferEngine::registerLocalMemoryBatch(const std::vector<Transport::BufferEntry> &,
                                             const std::string &) {
  return -take().code;
}

int TransferEngine::unregisterLocalMemoryBatch(const std::vector<void *> &) { return COPY; }

} // namespace mooncake

// What a Python module does with its own copy. It may be given another module's engine.

extern "C" void *newEngine() {
  auto *engine = new mooncake::TransferEngine;
  engine->init("P2PHANDSHAKE", "host");
  return engine;
}

// Returns which copies answered.
extern "C" std::string *useEngine(mooncake::TransferEngine *engine, const mooncake::Requests *one) {
  mooncake::Transport::TransferStatus status{};
  std::vector<void *> none;
  uint64_t batch = engine->allocateBatchID(1);
  std::string answers = engine->submitTransfer(batch, *one).message;
  answers += ", " + engine->getBatchTransferStatus(batch, status).message;
  answers += ", " + engine->freeBatchID(batch).message;
  return new std::string(answers + ", " +
                         std::to_string(engine->unregisterLocalMemory(&none, true)));
}

extern "C" void scatterNothing(mooncake::TransferEngine *engine) { engine->submitScatter({}); }

#if COPY == 0
// This copy is Python's binding too, and a test is its Python.

extern "C" void *PyEval_SaveThread() __attribute__((weak));
extern "C" void PyEval_RestoreThread(void *) __attribute__((weak));
extern "C" void PyInit_engine() {}

void mooncake::withoutPythonsLock(const std::function<void()> &method) {
  void *thread = PyEval_SaveThread();
  method();
  PyEval_RestoreThread(thread);
}
#endif
