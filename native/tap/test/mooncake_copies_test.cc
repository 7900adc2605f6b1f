// This program is not linked to Mooncake. It loads copies of it, as Python loads its modules.
#include <dlfcn.h>

#include <array>
#include <memory>

#include "harness.h"

static void *load(const std::string &copy, const char *symbol) {
  void *module = dlopen(built("libmooncake-" + copy + ".so").c_str(), RTLD_LAZY | RTLD_LOCAL);
  CHECK(module != nullptr);
  return dlsym(module, symbol);
}

static void *newEngine(const std::string &copy) {
  return reinterpret_cast<void *(*)()>(load(copy, "newEngine"))();
}

// Writes 100 bytes to the engine itself.
static std::string useEngine(const std::string &copy, void *engine) {
  std::vector<std::array<uint64_t, 6>> one{{1, 4096, 0, 4096, 100, 0}};
  auto use = reinterpret_cast<std::string *(*)(void *, void *)>(load(copy, "useEngine"));
  return *std::unique_ptr<std::string>(use(engine, &one));
}

// Calls the hook from here, as a shared pointer's jump does from code that holds no Mooncake.
static void destroy(void *engine) {
  reinterpret_cast<void (*)(void *)>(dlsym(RTLD_DEFAULT, "_ZN8mooncake14TransferEngineD1Ev"))(
      engine);
  operator delete(engine);
}

TEST(eachCopyOfMooncakeGetsItsOwnCallsOnASharedEngine) {
  void *engine = newEngine("1");

  EQUAL(useEngine("2", engine), "from copy 2, from copy 2, from copy 2, 2");
  EQUAL(useEngine("1", engine), "from copy 1, from copy 1, from copy 1, 1");
  destroy(engine);

  TapFile file;
  EQUAL(file.total(file.link("host:15001", "mooncake"), TapFile::BYTES), 200);
  CHECK(file.word(TapFile::ENDED) != 0);
  CHECK(dlerror() == nullptr && said().empty());
}

TEST(aScatterWithAnInlineMethodIsSaidToBeUnseen) {
  void *engine = newEngine("inline-scatter");
  useEngine("inline-scatter", engine);
  EQUAL(TapFile().word(TapFile::PARTS_OFF), 0);

  reinterpret_cast<void (*)(void *)>(load("inline-scatter", "scatterNothing"))(engine);

  EQUAL(TapFile().word(TapFile::PARTS_OFF), 32);
  destroy(engine);
}

TEST(aMooncakeWithInlineMethodsWorksAndIsSaidToBeUnseen) {
  void *engine = newEngine("inline");

  EQUAL(useEngine("inline", engine), "from copy 1, from copy 1, from copy 1, 1");

  TapFile file;
  EQUAL(file.word(TapFile::PARTS_OFF), 32);
  EQUAL(file.word(TapFile::LINKS_USED), 1);
  CHECK(said().find("Cannot see every transfer of this Mooncake") != std::string::npos);
  destroy(engine);
}
