// A stand-in for Mooncake with its symbols, which answers as a test tells it to.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace mooncake {

enum State { WAITING = 0, COMPLETED = 4, FAILED = 6 };

// Its destructor makes it come back through a hidden pointer.
struct Status {
  uint16_t code = 0;
  std::string message;
};

struct Transport {
  struct TransferRequest {}; // A test passes vectors of any layout.
  struct TransferStatus {
    int state;
    size_t bytes;
  };
  struct BufferEntry {
    void *address;
    size_t length;
  };
};

struct TransferMetadata {
  struct NotifyDesc {
    std::string name, message;
  };
};

using Requests = std::vector<Transport::TransferRequest>;

struct MultiTransport {
  struct ScatterSubmission {};

  Status submitScatter(const Requests &, ScatterSubmission &);
};

struct TransferEngine {
  struct ScatterTransferRange {
    const Requests *entries;
  };
  struct ScatterTransferOperation {
    // A test ends its fragments and finishes it, within a poll.
    struct Impl {
      void build(TransferEngine &, const std::vector<ScatterTransferRange> &);
      void poll();
      void complete(size_t range, size_t fragment, const Status &);
      void finish();

      MultiTransport transports;
      std::string calls;
    };

    std::unique_ptr<Impl> impl;
  };

  ~TransferEngine();
  int init(const std::string &metadata, const std::string &name, const std::string &host = "",
           uint64_t port = 0);
  int init(const std::string &metadata, const std::string &name, const std::string &host,
           uint64_t port, const std::string &protocol);
  int getRpcPort();
  uint64_t openSegment(const std::string &name);
  uint64_t allocateBatchID(size_t capacity);
  Status submitTransfer(uint64_t batch, const Requests &);
  Status submitTransferWithNotify(uint64_t batch, const Requests &, TransferMetadata::NotifyDesc);
  ScatterTransferOperation submitScatter(const std::vector<ScatterTransferRange> &);
  Status getBatchTransferStatus(uint64_t batch, Transport::TransferStatus &);
  Status getTransferStatus(uint64_t batch, size_t index, Transport::TransferStatus &);
  Status freeBatchID(uint64_t batch);
  int registerLocalMemory(void *, size_t, const std::string &location, bool, bool);
  int unregisterLocalMemory(void *, bool);
  int registerLocalMemoryBatch(const std::vector<Transport::BufferEntry> &, const std::string &);
  int unregisterLocalMemoryBatch(const std::vector<void *> &);

  std::vector<std::string> segments{"self"};
};

// The answer of a call, and what the call does first. Left alone, all succeeds and completes.
struct Answer {
  uint16_t code = 0;
  int state = COMPLETED;
  size_t bytes = 0;
  std::function<void()> during{};
};

// Sets the answer of this thread's next call.
void next(Answer answer);

// Runs as a method of the Python binding does.
void withoutPythonsLock(const std::function<void()> &method);

} // namespace mooncake
