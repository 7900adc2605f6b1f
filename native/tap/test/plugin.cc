// A library that brings its own NIXL, as a Python module does.
#include "engine.h"

// Returns the answer of the post, which is that of this library's own copy only if it reached it.
extern "C" int transferOnce(void (*connect)()) {
  Engine engine;
  std::string peer;
  stub::next(DONE, connect);
  engine.loadRemoteMD("peer", peer);
  nixlXferReqH *handle = engine.create();
  stub::next(DONE);
  return engine.postXferReq(handle);
}
