package io.weir.nixl;

import java.nio.ByteOrder;

/**
 * The bytes of a {@code prometheus_mp} store, which holds one agent's totals.
 *
 * <pre>
 *    0  +--------------------------------+
 *       | "NIXLMPS1"                     |  stored last
 *    8  +---------------+----------------+
 *       | schema, u32   | slots, u32     |  1 and 21: a slot for each event id
 *   16  +---------------+----------------+
 *       | pid, i64                       |
 *   24  | heartbeat, u64                 |  CLOCK_MONOTONIC ns of the last export
 *   32  | instance, u64                  |  counts the agents of one process
 *   40  | n, u64                         |  bucket bounds in use, at most 32
 *   48  +--------------------------------+
 *       | agent name, char[256]          |  text is NUL-terminated UTF-8
 *  304  | hostname, char[128]            |
 *  432  | local rank, char[64]           |  empty means no label
 *  496  +--------------------------------+
 *       | bounds in us, f64[32]          |
 *  752  | counters, u64[21]              |
 *  920  | gauges, u64[21]                |
 * 1088  | bucket counts, u64[21][33]     |  not cumulative; bucket n is the overflow
 * 6632  | histogram sums, u64[21]        |
 * 6800  +--------------------------------+
 * </pre>
 *
 * Each word is updated atomically, but the file as a whole is no snapshot. The writer holds an
 * exclusive {@code flock} on the file for as long as it lives.
 */
enum StoreLayout {
  V1(1, 21),
  /** Has one more slot, and the event ids of {@link RingLayout#V5}. In no release so far. */
  V2(2, 22);

  static final ByteOrder ORDER = ByteOrder.LITTLE_ENDIAN;

  static final long MAGIC_VALUE = 0x3153504d4c58494eL;

  static final int MAGIC = 0;
  static final int SCHEMA = 8;
  static final int SLOTS = 12;
  static final int PID = 16;
  static final int HEARTBEAT = 24;
  static final int INSTANCE = 32;
  static final int BOUND_COUNT = 40;
  static final int AGENT_NAME = 48;
  static final int AGENT_NAME_BYTES = 256;
  static final int HOSTNAME = AGENT_NAME + AGENT_NAME_BYTES;
  static final int HOSTNAME_BYTES = 128;
  static final int LOCAL_RANK = HOSTNAME + HOSTNAME_BYTES;
  static final int LOCAL_RANK_BYTES = 64;

  static final int BOUNDS = LOCAL_RANK + LOCAL_RANK_BYTES;

  private static final int COUNTERS = BOUNDS + Fields.MAX_BOUNDS * Double.BYTES;
  private static final int BUCKET_ROW_BYTES = (Fields.MAX_BOUNDS + 1) * Long.BYTES;
  private static final String PREFIX = "nixl.";
  private static final String SUFFIX = ".mmap";

  final int schema;
  final int slots;

  StoreLayout(int schema, int slots) {
    this.schema = schema;
    this.slots = slots;
  }

  int counter(int slot) {
    return COUNTERS + slot * Long.BYTES;
  }

  int gauge(int slot) {
    return counter(slots) + slot * Long.BYTES;
  }

  int bucket(int slot, int bucket) {
    return gauge(slots) + slot * BUCKET_ROW_BYTES + bucket * Long.BYTES;
  }

  int sum(int slot) {
    return bucket(slots, 0) + slot * Long.BYTES;
  }

  int fileBytes() {
    return sum(slots);
  }

  /**
   * Returns the name of an agent's store.
   *
   * @param marker tells apart two processes that had the same pid: Unix time in ns, taken once
   */
  static String fileName(long pid, long marker, long instance) {
    return PREFIX + pid + "." + marker + "." + instance + SUFFIX;
  }

  /** Returns whether NIXL would take a file of this name for a store. */
  static boolean isFileName(String name) {
    return name.startsWith(PREFIX) && name.endsWith(SUFFIX);
  }
}
