/*
 * The class mooncake::TransferEngine as C sees it: a reference is a pointer, and the engine comes
 * first, after the place for a result that has a destructor. results.h sees to that order.
 */
#pragma once

#include "../base/cxx.h"

#define ENGINE "_ZN8mooncake14TransferEngine"
#define REQUESTS "EmRKSt6vectorINS_9Transport15TransferRequestESaIS3_EE"
#define PROGRESS "RNS_9Transport14TransferStatusE"

#define INIT ENGINE "4initERK" STRING "S8_S8_m"
#define INIT_WITH_PROTOCOL INIT "S8_"
#define DESTROY_ENGINE(variant) ENGINE "D" #variant "Ev"
#define RPC_PORT ENGINE "10getRpcPortEv"
#define OPEN_SEGMENT ENGINE "11openSegmentERK" STRING
#define ALLOCATE_BATCH ENGINE "15allocateBatchIDEm"
#define SUBMIT ENGINE "14submitTransfer" REQUESTS
#define SUBMIT_WITH_NOTIFY \
  ENGINE "24submitTransferWithNotify" REQUESTS "NS_16TransferMetadata10NotifyDescE"
#define POLL_BATCH ENGINE "22getBatchTransferStatusEm" PROGRESS
#define POLL_ENTRY ENGINE "17getTransferStatusEmm" PROGRESS
#define FREE_BATCH ENGINE "11freeBatchIDEm"
#define REGISTER_REGION ENGINE "19registerLocalMemoryEPvmRK" STRING "bb"
#define UNREGISTER_REGION ENGINE "21unregisterLocalMemoryEPvb"
#define REGISTER_REGIONS \
  ENGINE "24registerLocalMemoryBatchERKSt6vectorINS_9Transport11BufferEntryESaIS3_EERK" STRING
#define UNREGISTER_REGIONS ENGINE "26unregisterLocalMemoryBatchERKSt6vectorIPvSaIS2_EE"

/* From 0.3.13. A scatter is an object of the class ScatterTransferOperation::Impl. */
#define SCATTER ENGINE "24ScatterTransferOperation4Impl"
#define RANGES "RKSt6vectorINS0_20ScatterTransferRangeESaIS"
#define START_SCATTER ENGINE "13submitScatterE" RANGES "2_EE"
#define BUILD_SCATTER SCATTER "5buildERS0_" RANGES "5_EE"
#define SUBMIT_SCATTER                                                                            \
  "_ZN8mooncake14MultiTransport13submitScatterERKSt6vectorINS_9Transport15TransferRequestESaIS3_" \
  "EE"                                                                                            \
  "RNS0_17ScatterSubmissionE"
#define POLL_SCATTER SCATTER "4pollEv"
#define END_FRAGMENT SCATTER "8completeEmmRKNS_6StatusE"
#define FINISH_SCATTER SCATTER "6finishEv"

/* The start of a Status. */
struct result {
  uint16_t code;
};

enum result_code {
  CODE_OK = 0,
  CODE_INVALID_ARGUMENT = 1,
  CODE_TOO_MANY_REQUESTS = 2,
  CODE_NOT_REGISTERED = 3,
  CODE_NO_TRANSPORT = 8,
};

/* The start of a TransferRequest, which has grown twice under the same symbols. */
struct batch_entry {
  uint32_t opcode;
  uint64_t source, segment, target, length;
};

enum opcode { OPCODE_READ, OPCODE_WRITE };

/* A TransferStatus. A batch's bytes are those of the entries that have completed. */
struct progress {
  uint32_t state;
  uint64_t bytes;
};

enum progress_state {
  STATE_WAITING,
  STATE_PENDING,
  STATE_INVALID,
  STATE_CANCELED,
  STATE_COMPLETED,
  STATE_TIMEOUT,
  STATE_FAILED,
};

/* A BufferEntry. */
struct region {
  const void *address;
  uint64_t length;
};

static const uint64_t OWN_SEGMENT = 0;
static const uint64_t NO_SEGMENT = UINT64_MAX;

/* More than any machine's memory and less than a usual address, so it tells the two apart. */
static const uint64_t LONGEST_REGION = (uint64_t)1 << 45;

/* A batch's id is a number to C++, and the address of its description. */
typedef int init_method(void *self, const struct string *metadata, const struct string *name,
                        const void *host, uint64_t port);
typedef int init_with_protocol_method(void *self, const struct string *metadata,
                                      const struct string *name, const void *host, uint64_t port,
                                      const void *protocol);
typedef void destroy_engine_method(void *self);
typedef int rpc_port_method(void *self);
typedef uint64_t open_segment_method(void *self, const struct string *name);
typedef void *allocate_batch_method(void *self, size_t capacity);
typedef void *submit_method(struct result *result, void *self, void *batch,
                            const struct vector *entries, void *notification);
typedef void *poll_batch_method(struct result *result, void *self, void *batch,
                                struct progress *progress);
typedef void *poll_entry_method(struct result *result, void *self, void *batch, size_t index,
                                struct progress *progress);
typedef void *free_batch_method(struct result *result, void *self, void *batch);
typedef int register_region_method(void *self, void *address, size_t length, const void *location,
                                   bool remote, bool publish);
typedef int unregister_region_method(void *self, void *address, bool publish);
typedef int register_regions_method(void *self, const struct vector *regions, const void *location);
typedef int unregister_regions_method(void *self, const struct vector *addresses);
typedef void *start_scatter_method(void *result, void *self, const void *ranges);
typedef void build_scatter_method(void *scatter, void *engine, const void *ranges);
typedef void *submit_scatter_method(struct result *result, void *transports,
                                    const struct vector *entries, void *tasks);
typedef void scatter_method(void *scatter);
typedef void end_fragment_method(void *scatter, size_t range, size_t fragment,
                                 const struct result *result);

/* modules.c */

enum method {
  M_POLL_BATCH,
  M_POLL_ENTRY,
  M_ALLOCATE_BATCH,
  M_SUBMIT,
  M_FREE_BATCH,
  M_OPEN_SEGMENT,
  M_RPC_PORT,
  M_SUBMIT_WITH_NOTIFY,
  M_INIT,
  M_INIT_WITH_PROTOCOL,
  M_DESTROY,
  M_REGISTER_REGION,
  M_UNREGISTER_REGION,
  M_REGISTER_REGIONS,
  M_UNREGISTER_REGIONS,
  M_START_SCATTER,
  M_BUILD_SCATTER,
  M_SUBMIT_SCATTER,
  M_POLL_SCATTER,
  M_END_FRAGMENT,
  M_FINISH_SCATTER,
  METHODS,
};

/* Returns the function that the code at caller would have reached without the tap. */
void *original_of(enum method method, const void *caller);
/* Returns a method of the library that holds another, or NULL. */
void *sibling_of(const void *other, enum method method);

/* python.c */

/* Takes a dlopen handle on code that calls Mooncake, and does nothing unless that is the binding.
 */
void watch_binding(void *library);
