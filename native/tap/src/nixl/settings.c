/* What an agent runs with, so that a finding can say where it differs from its fellows. */
#include <dlfcn.h>
#include <stdio.h>

#include "../base/loader.h"
#include "state.h"

/* Only variables that are known to hold no secret. */
static const char *const TRANSPORT_VARIABLES[] = {
    "UCX_TLS",
    "UCX_NET_DEVICES",
    "UCX_IB_GID_INDEX",
    "UCX_IB_TRAFFIC_CLASS",
    "UCX_IB_SL",
    "UCX_IB_GPU_DIRECT_RDMA",
    "UCX_IB_PCI_RELAXED_ORDERING",
    "UCX_RC_TIMEOUT",
    "UCX_RC_RETRY_COUNT",
    "UCX_RNDV_SCHEME",
    "UCX_RNDV_THRESH",
    "UCX_MAX_RNDV_RAILS",
    "UCX_MAX_RMA_RAILS",
    "UCX_MEMTYPE_CACHE",
    "UCX_PROTO_ENABLE",
    "UCX_CUDA_IPC_ENABLE_MNNVL",
    "UCX_CUDA_IPC_ENABLE_GET_ZCOPY",
    "FI_PROVIDER",
    "FI_EFA_USE_DEVICE_RDMA",
};

static bool is_of_version(char c) { return c == '.' || (c >= '0' && c <= '9'); }

/* NIXL has no call that gives its version, but logs it, and the two constants lie side by side. */
static void note_nixl_version(struct meter *meter) {
  static const char BEFORE[] = "NIXL version: ";
  void *library = only_library("libnixl_common");
  if (library == NULL) return;
  struct text rest = constants_after(library, (struct text){BEFORE, sizeof BEFORE});
  size_t length = 0;
  while (length < rest.length && is_of_version(rest.bytes[length])) length++;
  if (length >= strlen("0.0.0") && length < rest.length && rest.bytes[length] == '\0') {
    note_setting(meter, "nixl_version", (struct text){rest.bytes, length});
  }
  dlclose(library);
}

void note_settings(struct meter *meter) {
  note_setting(meter, "engine", (struct text){"nixl", strlen("nixl")});
  note_nixl_version(meter);
  for (size_t i = 0; i < sizeof TRANSPORT_VARIABLES / sizeof *TRANSPORT_VARIABLES; i++) {
    note_setting(meter, TRANSPORT_VARIABLES[i], setting(TRANSPORT_VARIABLES[i], NULL));
  }
}

/* Shared host memory cannot carry a GPU's, so the findings must know who has that. */
void note_memory(struct meter *meter, const void *registered) {
  struct state *state = state_of(meter);
  if (memory_type(state->nixl, MEMORY, registered) == (uint32_t)__builtin_ctz(VRAM) &&
      add(&state->gpu_registrations, 1, true) == 0) {
    note_setting(meter, "gpu_memory", (struct text){"registered", strlen("registered")});
  }
}

/* The plugin is asked, since the process may hold another UCX besides NIXL's. */
void note_ucx_version(struct meter *meter) {
  KEEP_ERRNO;
  void *plugin = only_library("libplugin_UCX");
  if (plugin == NULL) return;
  void (*version)(unsigned *, unsigned *, unsigned *) = symbol_in(plugin, "ucp_get_version");
  if (version != NULL) {
    unsigned parts[3] = {0};
    char text[40];
    version(&parts[0], &parts[1], &parts[2]);
    (void)snprintf(text, sizeof text, "%u.%u.%u", parts[0], parts[1], parts[2]);
    note_setting(meter, "ucx_version", (struct text){text, strlen(text)});
  }
  dlclose(plugin);
}
