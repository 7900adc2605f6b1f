// Built twice, for the stub's two scrambled layouts. Their options hold wild pointers.
#include "engine.h"
#include "harness.h"

TEST(unconfirmedPartsTurnOffAndTransfersAreStillCounted) {
  Engine engine;
  engine.registerMem(listOf<Memory>({10, 20}));
  Options options = notifying("id");
  nixlXferReqH *handle = nullptr;
  engine.createXferReq(WRITE, listOf({1, 2}), listOf({1, 2}), "peer", handle, &options);
  engine.postXferReq(handle, &options);
  engine.end(handle);
  nixlDlistH *remote = engine.prepare("peer", listOf({1, 2}));
  engine.run(engine.make(engine.prepare("", listOf({1, 2})), remote, {0, 1}));
  engine.run(engine.make(engine.prepare("", stridedOf({{1, 1}, {2, 1}})), remote, {0, 1}));

  TapFile file;
  EQUAL(file.word(TapFile::PARTS_OFF), 15);
  EQUAL(file.total(file.link("peer"), TapFile::TRANSFERS), 3);
  CHECK(file.bytes("peer") == 0 && file.word(TapFile::REGISTERED) == 0);
  EQUAL(file.done().at(0).id, "");
  CHECK(said().starts_with("weir tap: Cannot confirm") && said().find('\n') == said().size() - 1);
}
