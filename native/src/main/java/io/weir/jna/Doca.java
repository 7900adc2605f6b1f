package io.weir.jna;

import com.sun.jna.Pointer;
import org.jspecify.annotations.Nullable;

/**
 * Direct mappings, which allocate nothing, of the DOCA Telemetry Exporter's functions that every
 * cycle calls, less their common prefix. None is thread-safe. A result is a {@code doca_error_t}; a
 * {@code long} is a handle, a {@code uint64_t} or a {@code size_t}.
 *
 * <p>Strings are pointers because JNA would encode a {@code String} on every call, and free it on
 * return although DOCA may keep it.
 */
final class Doca {
  static final String PREFIX = "doca_telemetry_exporter_";
  static final int SUCCESS = 0;
  static final int IPC_CONNECTED = 0;
  static final int IPC_FAILED = -1;

  private Doca() {}

  static native int get_timestamp(Pointer microsOut);

  static native int check_ipc_status(long source, Pointer statusOut);

  /** Takes a counter's total, so that nothing need be remembered of what was written before. */
  static native int metrics_add_counter(
      long source, long micros, Pointer name, long value, long labels, @Nullable Pointer values);

  static native int metrics_add_gauge(
      long source, long micros, Pointer name, double value, long labels, @Nullable Pointer values);

  static native int metrics_flush(long source);
}
