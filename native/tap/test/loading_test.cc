// This program is not linked to NIXL or UCX. It loads copies of them, under different names.
#include <dlfcn.h>

#include <cstdint>

#include "harness.h"

static void *load(const char *library, const char *symbol, int scope = RTLD_LOCAL) {
  void *handle = dlopen(built(library).c_str(), RTLD_NOW | scope);
  CHECK(handle != nullptr);
  return dlsym(handle, symbol);
}

static int transferIn(const char *plugin, void (*connect)() = nullptr) {
  return reinterpret_cast<int (*)(void (*)())>(load(plugin, "transferOnce"))(connect);
}

static int connectIn(const char *user, int scope = RTLD_LOCAL) {
  return reinterpret_cast<int (*)()>(load(user, "connect_once", scope))();
}

static std::string transports() { return TapFile().text(TapFile().link("peer") + 160, 96); }

TEST(withoutNixlNothingHappens) {
  CHECK(dlsym(RTLD_DEFAULT, "weir_tap_mark") != nullptr);
  CHECK(files().empty() && said().empty());
}

TEST(eachCopyOfNixlGetsItsOwnCalls) {
  for (const char *plugin : {"plugin1.so", "plugin2.so", "plugin1.so"})
    EQUAL(transferIn(plugin), 0);
  CHECK(dlerror() == nullptr);
  EQUAL(files().size(), 3);
  for (const std::string &path : files()) EQUAL(TapFile(path).bytes("peer"), 100);
}

TEST(nixlWithoutTheKnownMethodsIsLeftAlone) {
  EQUAL(transferIn("plugin3.so"), 0);
  CHECK(files().empty() && said().find("methods have changed") != std::string::npos);
}

TEST(eachCopyOfUcxGetsItsOwnCalls) {
  for (int i = 0; i < 2; i++) CHECK(connectIn("user13.so") == 13 && connectIn("user20.so") == 20);
  EQUAL(said(), "");
}

TEST(globalUcxComesFirstOnlyForThoseLoadedAfterIt) {
  EQUAL(connectIn("user20.so"), 20);
  EQUAL(connectIn("user13.so", RTLD_GLOBAL), 13);
  EQUAL(connectIn("user20.so"), 20);
  EQUAL(connectIn("user21.so"), 13);
}

TEST(callFromNowhereGoesToTheOnlyUcxOrIsRefused) {
  auto create =
      reinterpret_cast<int8_t (*)(int *, void *, void **)>(dlsym(RTLD_DEFAULT, "ucp_ep_create"));
  int minor = 0;
  void *endpoint = nullptr;
  EQUAL(create(&minor, nullptr, &endpoint), -22);
  connectIn("user13.so");
  CHECK(create(&minor, nullptr, &endpoint) == 0 && minor == 13);
  connectIn("user20.so");
  EQUAL(create(&minor, nullptr, &endpoint), -22);
  CHECK(said().starts_with("weir tap: Cannot tell which copy"));
}

TEST(transportsAreThoseOfThePeersEndpoints) {
  connectIn("user13.so");
  transferIn("plugin1.so", [] { CHECK(connectIn("user20.so") == connectIn("user20.so")); });
  EQUAL(transports(), "tcp/eth10 tcp/eth1 cma/memory");
}

TEST(olderUcxIsNotAsked) {
  transferIn("plugin1.so", [] { connectIn("user13.so"); });
  EQUAL(transports(), "");
  CHECK(said().find("not 1.13") != std::string::npos);
}
