/*
 * The second library. NIXL connects to a peer while it loads that peer's metadata, so the endpoints
 * made in that call are the peer's. Every other user of UCX in the process passes through here too,
 * which is why this is a library of its own.
 */
#include "ucx.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "layout.h"
#include "loader.h"

enum { UCX_OK = 0, UCX_UNSUPPORTED = -22, ASK_FOR_TRANSPORTS = 1 << 3, MOST_TRANSPORTS = 64 };

struct transport {
  const char *name, *device;
};

/* ucp_ep_attr_t since UCX 1.14. UCX only ever adds fields at the end. */
struct endpoint_attributes {
  uint64_t asked;
  char name[32];
  struct sockaddr_storage local, remote;
  struct transport *transports;
  unsigned count;
  size_t size_each;
};

static PER_THREAD bool watching;
static PER_THREAD char seen[TRANSPORTS_BYTES];

void weir_tap_ucx_watch(void) {
  watching = true;
  seen[0] = '\0';
}

const char *weir_tap_ucx_seen(void) {
  watching = false;
  return seen;
}

/* Adds it once, and whole or not at all. */
static void note_transport(struct transport transport) {
  char item[sizeof seen + 2];
  char all[sizeof seen + 2];
  size_t used = strlen(seen);
  size_t length = (size_t)snprintf(item, sizeof item, " %s/%s ", transport.name, transport.device);
  (void)snprintf(all, sizeof all, " %s ", seen);
  if (used + length > sizeof seen || strstr(all, item) != NULL) return;
  item[length - 1] = '\0';
  const char *from = used > 0 ? item : item + 1;
  memcpy(seen + used, from, strlen(from) + 1);
}

static void note_transports(void *library, void *endpoint) {
  void (*version)(unsigned *, unsigned *, unsigned *) = symbol_in(library, "ucp_get_version");
  int8_t (*query)(void *, struct endpoint_attributes *) = symbol_in(library, "ucp_ep_query");
  unsigned major = 0;
  unsigned minor = 0;
  if (version != NULL) version(&major, &minor, &(unsigned){0});
  if (query == NULL || major != 1 || minor < 14) {
    SAY_ONCE("Transports are left out: they need UCX 1.14 or a later 1.x, not %u.%u.", major,
             minor);
    return;
  }
  struct transport transports[MOST_TRANSPORTS] = {0};
  struct endpoint_attributes attributes = {.asked = ASK_FOR_TRANSPORTS,
                                           .transports = transports,
                                           .count = MOST_TRANSPORTS,
                                           .size_each = sizeof *transports};
  if (query(endpoint, &attributes) != UCX_OK) return;
  for (unsigned i = 0; i < attributes.count && i < MOST_TRANSPORTS; i++) {
    if (transports[i].name != NULL && transports[i].device != NULL) note_transport(transports[i]);
  }
}

/* Looks each time: an endpoint costs far more, and the caller may have been loaded anew. */
EXPORT int8_t ucp_ep_create(void *worker, const void *parameters, void **endpoint) {
  int before = errno;
  bool guessed = false;
  void *library = library_of("ucp_ep_create", CALLER, &guessed);
  int8_t status = UCX_UNSUPPORTED;
  if (guessed) {
    /* One copy's worker would crash the other. */
    SAY_ONCE("Cannot tell which copy of UCX a call is for. Run without libweir_tap_ucx.so.");
  } else if (library != NULL) {
    int8_t (*create)(void *, const void *, void **) = symbol_in(library, "ucp_ep_create");
    errno = before;
    status = create(worker, parameters, endpoint);
  }
  KEEP_ERRNO;
  if (status == UCX_OK && watching) note_transports(library, *endpoint);
  if (library != NULL) dlclose(library);
  return status;
}
