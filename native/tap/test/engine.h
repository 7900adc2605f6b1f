// An application of the stub, with the calls that most tests make.
#pragma once

#include <initializer_list>

#include "stub.h"

template <class List = Plain>
List listOf(std::initializer_list<uint64_t> lengths, nixl_mem_t type = DRAM) {
  List list(type, 0);
  for (uint64_t length : lengths) {
    auto &added = list.all.emplace_back();
    added.address = 4096;
    added.length = length;
  }
  return list;
}

// Each pair is a length and a number of blocks.
inline Strided stridedOf(std::initializer_list<std::pair<uint64_t, uint64_t>> parts) {
  Strided list(DRAM, 0);
  for (auto [length, blocks] : parts) list.all.push_back({{4096, length, 0}, 2 * length, blocks});
  return list;
}

inline Options notifying(const std::string &id) {
  Options options;
#if SCRAMBLED != 2
  options.notification = id;
#else
  options.olderNotification = id;
#endif
  return options;
}

struct Engine : nixlAgent {
  explicit Engine(const std::string &name = "engine") : nixlAgent(name, {}) { add("UCX"); }

  nixlBackendH *add(const std::string &type) {
    nixlBackendH *backend = nullptr;
    createBackend(type, {}, backend);
    return backend;
  }

  nixlXferReqH *create(const std::string &peer = "peer", uint64_t bytes = 100,
                       const Options *options = nullptr, nixl_xfer_op_t operation = WRITE) const {
    nixlXferReqH *handle = nullptr;
    Plain list = listOf({bytes});
    createXferReq(operation, list, list, peer, handle, options);
    return handle;
  }

  nixlXferReqH *open(const std::string &peer = "peer", uint64_t bytes = 100,
                     const Options *options = nullptr) const {
    nixlXferReqH *handle = create(peer, bytes, options);
    postXferReq(handle);
    return handle;
  }

  void end(nixlXferReqH *posted, int status = DONE) const {
    stub::next(status);
    getXferStatus(posted);
    releaseXferReq(posted);
  }

  void run(nixlXferReqH *made) const {
    postXferReq(made);
    end(made);
  }

  void transfer(const std::string &peer = "peer", uint64_t bytes = 100) const {
    run(create(peer, bytes));
  }

  template <class List>
  nixlDlistH *prepare(const std::string &peer, const List &list) const {
    nixlDlistH *handle = nullptr;
    peer.empty() ? prepXferDlist(list, handle) : prepXferDlist(peer, list, handle);
    return handle;
  }

  nixlXferReqH *make(const nixlDlistH *local, const nixlDlistH *remote,
                     const std::vector<int> &indices) const {
    nixlXferReqH *handle = nullptr;
    makeXferReq(WRITE, local, indices, remote, indices, handle);
    return handle;
  }
};
