package io.weir.exporter.doca;

import com.sun.jna.Function;
import com.sun.jna.NativeLibrary;
import java.nio.file.Path;
import java.util.List;

/** The handles that the double offers to tests. Calls are named without their common prefix. */
final class Controls {
  /** Every call that can fail while DOCA starts. */
  static final List<String> STARTING =
      List.of(
          "schema_init",
          "schema_set_exporter_option",
          "schema_set_exporter_enabled",
          "schema_start",
          "source_create",
          "source_start",
          "metrics_create_context",
          "metrics_set_flush_interval_ms");

  /** Every call that can fail in a cycle. */
  static final List<String> RUNNING =
      List.of(
          "get_timestamp",
          "metrics_add_label_names",
          "metrics_add_counter",
          "metrics_add_gauge",
          "metrics_flush",
          "check_ipc_status");

  /** Every call that can fail while DOCA stops. */
  static final List<String> STOPPING =
      List.of("source_flush", "metrics_destroy_context", "source_destroy", "schema_destroy");

  private final NativeLibrary library;

  Controls(Path library) {
    this.library = NativeLibrary.getInstance(library.toString());
  }

  /** Makes the next so many calls of this function fail. */
  void fail(String call, int times) {
    function("fail").invokeVoid(new Object[] {call, times});
  }

  /** Makes calls of this function wait, or lets them go. */
  void block(String call, boolean blocked) {
    function("block").invokeVoid(new Object[] {call, blocked ? 1 : 0});
  }

  /** Makes calls of this function succeed without doing or writing anything, or ends that. */
  void mute(String call, boolean muted) {
    function("mute").invokeVoid(new Object[] {call, muted ? 1 : 0});
  }

  /** Returns how many calls of this function have begun since the last reset. */
  long calls(String call) {
    return function("calls").invokeLong(new Object[] {call});
  }

  /** Returns how many blocks of memory it holds, which is 0 when all has been destroyed. */
  long liveBlocks() {
    return function("live_blocks").invokeLong(new Object[0]);
  }

  /** Returns the address that it was last asked to serve on. */
  String lastEndpoint() {
    return function("last_endpoint").invokeString(new Object[0], false);
  }

  /** Forgets counts and faults, and returns the first rule that was broken, or "". */
  String reset() {
    return function("reset").invokeString(new Object[0], false);
  }

  private Function function(String name) {
    return library.getFunction("double_" + name);
  }
}
