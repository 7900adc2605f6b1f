package io.weir.spi;

import static io.weir.spi.Labels.BACKEND;
import static io.weir.spi.Labels.CAUSE;
import static io.weir.spi.Labels.CULPRIT;
import static io.weir.spi.Labels.DIRECTION;
import static io.weir.spi.Labels.ENGINE;
import static io.weir.spi.Labels.EXPORTER;
import static io.weir.spi.Labels.FAULT;
import static io.weir.spi.Labels.FINDING;
import static io.weir.spi.Labels.HOW;
import static io.weir.spi.Labels.KIND;
import static io.weir.spi.Labels.OPERATION;
import static io.weir.spi.Labels.PART;
import static io.weir.spi.Labels.PEER;
import static io.weir.spi.Labels.PID;
import static io.weir.spi.Labels.SETTING;
import static io.weir.spi.Labels.SIDE;
import static io.weir.spi.Labels.STATE;
import static io.weir.spi.Labels.STATUS;
import static io.weir.spi.Labels.TITLE;
import static io.weir.spi.Labels.TRANSPORTS;
import static io.weir.spi.Labels.VALUE;
import static io.weir.spi.Unit.BYTES;
import static io.weir.spi.Unit.MICROSECONDS;
import static io.weir.spi.Unit.NONE;
import static io.weir.spi.Unit.SECONDS;

import io.weir.spi.Descriptor.Kind;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The descriptor table: the one place where a metric name is spelled. Exporters read names from the
 * descriptors in a snapshot, so a new row reaches every backend with no exporter changed.
 */
public final class Metrics {
  // This comes first, because each row below adds itself.
  private static final Map<String, Descriptor> BY_NAME = new LinkedHashMap<>();

  // NIXL's 69 series. They carry their agent's labels, and errors a status; never any other.

  public static final Descriptor TX_BYTES =
      counter("agent_tx_bytes_total", BYTES, "Bytes sent by completed transfers.");
  public static final Descriptor RX_BYTES =
      counter("agent_rx_bytes_total", BYTES, "Bytes received by completed transfers.");
  public static final Descriptor TX_REQUESTS =
      counter("agent_tx_requests_num_total", NONE, "Completed transfers that sent.");
  public static final Descriptor RX_REQUESTS =
      counter("agent_rx_requests_num_total", NONE, "Completed transfers that received.");
  public static final Descriptor MEMORY_REGISTERED =
      counter("agent_memory_registered_total", BYTES, "Bytes of memory registered.");
  public static final Descriptor MEMORY_DEREGISTERED =
      counter("agent_memory_deregistered_total", BYTES, "Bytes of memory deregistered.");
  public static final Descriptor XFER_TIME =
      counter(
          "agent_xfer_time_total",
          MICROSECONDS,
          "Microseconds from start to completion, summed over transfers.");
  public static final Descriptor XFER_POST_TIME =
      counter(
          "agent_xfer_post_time_total",
          MICROSECONDS,
          "Microseconds spent posting, summed over transfers.");
  public static final Descriptor EVENTS_DROPPED =
      counter(
          "agent_telemetry_events_dropped_total",
          NONE,
          "Events that the agent reports as missing from these totals.");
  public static final Descriptor ERRORS =
      counter("agent_errors_total", NONE, "Failed operations.", STATUS);
  public static final Descriptor TX_LAST_BYTES =
      gauge("agent_tx_last_bytes", BYTES, "Size of a recent transfer that sent.");
  public static final Descriptor RX_LAST_BYTES =
      gauge("agent_rx_last_bytes", BYTES, "Size of a recent transfer that received.");
  public static final Descriptor MEMORY_REGISTERED_LAST =
      gauge("agent_memory_registered_last_bytes", BYTES, "Size of a recent memory registration.");
  public static final Descriptor MEMORY_DEREGISTERED_LAST =
      gauge(
          "agent_memory_deregistered_last_bytes", BYTES, "Size of a recent memory deregistration.");
  public static final Descriptor XFER_TIME_LAST =
      clashingGauge("agent_xfer_time", MICROSECONDS, "Microseconds that a recent transfer took.");
  public static final Descriptor XFER_POST_TIME_LAST =
      clashingGauge(
          "agent_xfer_post_time",
          MICROSECONDS,
          "Microseconds that a recent transfer took to post.");
  public static final Descriptor XFER_TIME_HISTOGRAM =
      histogram(
          "agent_xfer_time_us",
          MICROSECONDS,
          "Microseconds from the start of a transfer to its completion.");
  public static final Descriptor XFER_POST_TIME_HISTOGRAM =
      histogram("agent_xfer_post_time_us", MICROSECONDS, "Microseconds taken to post a transfer.");

  // Ring 5 and store 2 carry one more. No NIXL release up to 1.5.2 writes those formats.

  public static final Descriptor TRACE_PHASES_DROPPED =
      counter(
          "agent_trace_phases_dropped_total", NONE, "Trace phases that NIXL reports as dropped.");

  // Measurements that NIXL does not have.

  public static final Descriptor XFER_SIZE_HISTOGRAM =
      histogram("agent_xfer_size_bytes", BYTES, "Size of a transfer, in either direction.");
  public static final Descriptor PEER_BYTES =
      linkCounter("agent_peer_bytes_total", BYTES, "Bytes moved to or from a peer.", DIRECTION);
  public static final Descriptor PEER_REQUESTS =
      linkCounter(
          "agent_peer_requests_total", NONE, "Completed transfers to or from a peer.", DIRECTION);
  public static final Descriptor PEER_XFER_TIME_HISTOGRAM =
      histogram(
          "agent_peer_xfer_time_micros",
          MICROSECONDS,
          "Microseconds from start to completion of a transfer with a peer.",
          ofLink(DIRECTION));
  public static final Descriptor PEER_ERRORS =
      linkCounter("agent_peer_errors_total", NONE, "Failed operations with a peer.");
  public static final Descriptor PEER_IN_FLIGHT =
      linkGauge(
          "agent_peer_in_flight", NONE, "Transfers with a peer that have begun and not ended.");
  public static final Descriptor PEER_LONGEST_WAIT =
      linkGauge(
          "agent_peer_longest_wait_micros",
          MICROSECONDS,
          "The longest that an open transfer with a peer has gone without progress; 0 if none is open.");
  public static final Descriptor PEER_FAILURES =
      linkCounter(
          "agent_peer_failures_total",
          NONE,
          "Failed operations with a peer, by cause; each cause appears with its first.",
          CAUSE);
  public static final Descriptor PEER_FAILED_BYTES =
      linkCounter(
          "agent_peer_failed_bytes_total",
          BYTES,
          "Bytes that transfers with a peer had moved when they failed.");
  public static final Descriptor PEER_ABANDONED =
      linkCounter(
          "agent_peer_abandoned_total",
          NONE,
          "Transfers with a peer whose end was never seen. They are not errors.");
  public static final Descriptor PEER_STALLED =
      linkGauge(
          "agent_peer_stalled_micros",
          MICROSECONDS,
          "Age of the oldest open transfer that began after the last one completed with a peer; 0 if none.");
  public static final Descriptor PEER_UNANSWERED =
      linkGauge(
          "agent_peer_unanswered_micros",
          MICROSECONDS,
          "The longest that such a transfer is known to have waited, whether or not it is still polled.");
  public static final Descriptor PEERLESS_WAIT =
      gauge(
          "agent_peerless_wait_micros",
          MICROSECONDS,
          "The longest that an open transfer with no peer has gone without progress; 0 if none is open.");

  // What only a Java agent's followed transfers can tell.

  public static final Descriptor PEER_MOVED_BYTES =
      linkCounter(
          "agent_peer_moved_bytes_total",
          BYTES,
          "Bytes moved with a peer in both directions, counted as they move, however the transfer ends.");
  public static final Descriptor PEER_OUTCOMES =
      linkCounter(
          "agent_peer_outcomes_total",
          NONE,
          "Transfers that did not complete, where it is known whose fault that was: peer, self or none.",
          CAUSE,
          FAULT);
  public static final Descriptor PEER_OWN_WAIT =
      linkGauge(
          "agent_peer_own_wait_micros",
          MICROSECONDS,
          "The longest that an open transfer with a peer has waited for the agent's own process.");
  public static final Descriptor PEER_CLIENT_INFO =
      linkGauge("agent_peer_client_info", NONE, "1 for a peer that the agent serves.");
  public static final Descriptor CALL_TIME_HISTOGRAM =
      histogram(
          "agent_call_time_micros",
          MICROSECONDS,
          "Microseconds that the calls of an operation took, however they ended.",
          BACKEND,
          OPERATION,
          SIDE);
  public static final Descriptor CALL_FAILURES =
      counter(
          "agent_call_failures_total",
          NONE,
          "Calls of an operation that failed.",
          BACKEND,
          OPERATION,
          SIDE,
          CAUSE);
  public static final Descriptor CALL_ANSWERS =
      counter(
          "agent_call_answers_total",
          NONE,
          "Calls of an operation that did not complete, through nobody's fault.",
          BACKEND,
          OPERATION,
          SIDE,
          CAUSE);

  // What only the tap can see.

  public static final Descriptor PEER_POLL_GAP =
      linkCounter(
          "agent_peer_poll_gap_micros_total",
          MICROSECONDS,
          "Microseconds between the last two polls of ended transfers: the most that late polling cost.");
  public static final Descriptor PEER_UNPOLLED =
      linkGauge(
          "agent_peer_unpolled_micros",
          MICROSECONDS,
          "Time since any open transfer with a peer was polled; 0 if none is open.");
  public static final Descriptor PEER_TRANSPORT_INFO =
      linkGauge(
          "agent_peer_transport_info",
          NONE,
          "Always 1; the label names what UCX can use for a peer.",
          TRANSPORTS);
  public static final Descriptor AGENT_STATE =
      gauge(
          "agent_state",
          NONE,
          "1 for whichever of running, stopped and ended the agent is.",
          STATE);
  public static final Descriptor AGENT_INFO =
      gauge(
          "agent_info",
          NONE,
          "Always 1; the labels give the id and title of the agent's process.",
          PID,
          TITLE);
  public static final Descriptor AGENT_SETTING_INFO =
      gauge(
          "agent_setting_info",
          NONE,
          "Always 1; the labels give the engine, a version or a transport setting.",
          SETTING,
          VALUE);
  public static final Descriptor AGENT_ENDED =
      gauge(
          "agent_ended_micros",
          MICROSECONDS,
          "Time since the agent ended: closed, exited, failed, killed, or terminated by its engine.",
          HOW);
  public static final Descriptor AGENT_OUTLIVED =
      gauge(
          "agent_outlived_micros",
          MICROSECONDS,
          "How long the engine's parent process was seen to run on after the agent had ended.");
  public static final Descriptor AGENT_LEFT_OPEN =
      gauge("agent_left_open", NONE, "Transfers that were open when the agent ended.");
  public static final Descriptor AGENT_PARENT_STOPPED =
      gauge(
          "agent_parent_stopped_info",
          NONE,
          "1 while a process of the engine that is an ancestor of the agent's is stopped.",
          PID,
          TITLE);
  public static final Descriptor HANDLES =
      gauge("agent_handles", NONE, "Handles of transfers that have been made and not released.");

  // The calls around transfers. A series appears with its first call.

  public static final Descriptor OPERATIONS =
      counter("agent_operations_total", NONE, "Calls that succeeded and name no peer.", OPERATION);
  public static final Descriptor OPERATION_FAILURES =
      counter(
          "agent_operation_failures_total",
          NONE,
          "Calls that failed and name no peer.",
          OPERATION,
          CAUSE);
  public static final Descriptor OPERATION_TIME =
      counter(
          "agent_operation_time_micros_total",
          MICROSECONDS,
          "Microseconds spent in calls that name no peer.",
          OPERATION);
  public static final Descriptor IN_CALL =
      gauge(
          "agent_in_call_micros",
          MICROSECONDS,
          "The longest that a thread has been inside a call that names no peer.",
          OPERATION);
  public static final Descriptor PEER_OPERATIONS =
      linkCounter(
          "agent_peer_operations_total", NONE, "Calls about a peer that succeeded.", OPERATION);
  public static final Descriptor PEER_OPERATION_FAILURES =
      linkCounter(
          "agent_peer_operation_failures_total",
          NONE,
          "Calls about a peer that failed.",
          OPERATION,
          CAUSE);
  public static final Descriptor PEER_OPERATION_TIME =
      linkCounter(
          "agent_peer_operation_time_micros_total",
          MICROSECONDS,
          "Microseconds spent in calls about a peer.",
          OPERATION);
  public static final Descriptor PEER_IN_CALL =
      linkGauge(
          "agent_peer_in_call_micros",
          MICROSECONDS,
          "The longest that a thread has been inside a call about a peer.",
          OPERATION);
  public static final Descriptor PEER_CONNECTION =
      linkGauge(
          "agent_peer_connection_info",
          NONE,
          "Always 1; the label says whether the agent is connected to a peer, has disconnected, or the link has broken.",
          STATE);
  public static final Descriptor PEER_GIVEN_UP =
      linkCounter(
          "agent_peer_given_up_total",
          NONE,
          "Transfers with a peer that were released while open. They also count as abandoned.");
  public static final Descriptor PEER_GIVEN_UP_TIME =
      linkCounter(
          "agent_peer_given_up_micros_total",
          MICROSECONDS,
          "Microseconds for which those were known to have waited.");
  public static final Descriptor PEER_NOTIFICATIONS_SENT =
      linkCounter(
          "agent_peer_notifications_sent_total",
          NONE,
          "Notifications for a peer that the engine accepted, alone or with a completed transfer.");
  public static final Descriptor PEER_NOTIFICATIONS_RECEIVED =
      linkCounter(
          "agent_peer_notifications_received_total",
          NONE,
          "Notifications from a peer: a heartbeat, or a message such as that of a read which this agent served.",
          KIND);

  // What an engine says of itself, as a collector reads it.

  public static final Descriptor ENGINE_UP =
      gauge("weir_engine_up", NONE, "1 while the engine's own metrics can be read.", ENGINE);
  public static final Descriptor ENGINE_ERRORS =
      counter(
          "weir_engine_errors_total",
          NONE,
          "What the engine's own counters show of failed transfers and expired leases.",
          ENGINE,
          KIND);
  public static final Descriptor ENGINE_LAST_ERROR =
      gauge(
          "weir_engine_last_error_micros",
          MICROSECONDS,
          "Time since such a counter was last seen to rise.",
          ENGINE,
          KIND);

  // What is wrong.

  public static final Descriptor FINDING_INFO =
      gauge(
          "weir_finding",
          NONE,
          "1 for each finding of this host while it lasts, and then 0 for five minutes.",
          FINDING,
          CULPRIT);

  // Health of a Java agent.

  public static final Descriptor RECORDS_QUEUED =
      counter("weir_records_queued_total", NONE, "Recording calls that went through a lane.");
  public static final Descriptor RECORDS_OVERFLOWED =
      counter(
          "weir_records_overflowed_total",
          NONE,
          "Recording calls that found no room in a lane, and went straight to the totals.");
  public static final Descriptor RECORDS_REJECTED =
      counter(
          "weir_records_rejected_total",
          NONE,
          "Recording calls refused for a negative value or a null.");
  public static final Descriptor TRANSFERS_UNWATCHED =
      counter(
          "weir_transfers_unwatched_total",
          NONE,
          "Transfers that began while too many were open to watch one more.");
  public static final Descriptor RECORDERS =
      gauge("weir_recorders", NONE, "Open recorders that own a lane.");
  public static final Descriptor RECORDERS_SHARED =
      counter(
          "weir_recorders_shared_total",
          NONE,
          "Recorders given the shared lanes because recorder.limit was reached.");
  public static final Descriptor PEERS =
      gauge("weir_peers", NONE, "Peers that have series of their own.");
  public static final Descriptor PEERS_FOLDED =
      counter(
          "weir_peers_folded_total",
          NONE,
          "Handles counted under the peer named other because peer.limit was reached.");
  public static final Descriptor PEER_CACHE_HITS =
      counter("weir_peer_cache_hits_total", NONE, "Address look-ups answered by the cache.");
  public static final Descriptor PEER_CACHE_MISSES =
      counter("weir_peer_cache_misses_total", NONE, "Address look-ups that had to resolve.");
  public static final Descriptor PEER_CACHE_FAILURES =
      counter(
          "weir_peer_cache_failures_total",
          NONE,
          "Resolves that failed and fell back to the address.");
  public static final Descriptor PEER_CACHE_EXPIRIES =
      counter(
          "weir_peer_cache_expiries_total",
          NONE,
          "Entries that the cache let go because peer.ttl had passed.");
  public static final Descriptor PEER_CACHE_EVICTIONS =
      counter(
          "weir_peer_cache_evictions_total",
          NONE,
          "Entries that the cache let go because it was full.");
  public static final Descriptor PEER_CACHE_FREES =
      counter("weir_peer_cache_frees_total", NONE, "Entries freed by their last release.");
  public static final Descriptor PEER_CACHE_ENTRIES =
      gauge("weir_peer_cache_entries", NONE, "Entries held by the cache or by a handle.");

  // Health of the exporters.

  public static final Descriptor EXPORTER_UP =
      gauge(
          "weir_exporter_up",
          NONE,
          "1 while the exporter works; 0 if it is starting, failing or stuck.",
          EXPORTER);
  public static final Descriptor EXPORTER_FAILURES =
      counter(
          "weir_exporter_failures_total", NONE, "Calls into the exporter that threw.", EXPORTER);
  public static final Descriptor EXPORTER_EVENTS_SKIPPED =
      counter(
          "weir_exporter_events_skipped_total",
          NONE,
          "Transfers and raw events that the exporter did not get, and all that it had to drop.",
          EXPORTER);
  public static final Descriptor EXPORTER_CONNECTED =
      gauge(
          "weir_exporter_connected",
          NONE,
          "1 while the exporter is connected to its service, for those that keep a connection.",
          EXPORTER);
  public static final Descriptor PROBLEMS =
      gauge("weir_problems", NONE, "Bad settings, bad plugins and warnings listed in the status.");

  // Health of the collector.

  public static final Descriptor COLLECTOR_FILES =
      gauge("weir_collector_files", NONE, "Files in the watched folders.", STATE);
  public static final Descriptor COLLECTOR_UNREAD_TAPS =
      gauge(
          "weir_collector_unread_taps",
          NONE,
          "Tap files that cannot be read, or wait past the limit.");
  public static final Descriptor COLLECTOR_RING_FULL =
      counter(
          "weir_collector_ring_full_total",
          NONE,
          "Times that the ring of this agent was seen full, so that events were probably lost.");
  public static final Descriptor COLLECTOR_RESTARTS =
      counter("weir_collector_restarts_total", NONE, "Times that this agent reset its ring.");
  public static final Descriptor COLLECTOR_UNKNOWN_EVENTS =
      counter(
          "weir_collector_unknown_events_total",
          NONE,
          "Events of this agent whose id or name is not known.");
  public static final Descriptor COLLECTOR_LAST_ACTIVITY =
      gauge(
          "weir_collector_last_activity_timestamp_seconds",
          SECONDS,
          "Unix time at which this agent was last seen to record.");
  public static final Descriptor TAP_PART_OFF =
      gauge(
          "weir_tap_part_off",
          NONE,
          "1 for each part of the tap that is off, because it does not know this NIXL's layout.",
          PART);

  private Metrics() {}

  /** Returns every row, in the table's order. */
  public static List<Descriptor> all() {
    return List.copyOf(BY_NAME.values());
  }

  /** Returns the row of this name. */
  public static Optional<Descriptor> named(String name) {
    return Optional.ofNullable(BY_NAME.get(name));
  }

  static boolean has(Descriptor descriptor) {
    return BY_NAME.containsKey(descriptor.name());
  }

  /** Returns the rows that hold NIXL's series. */
  public static List<Descriptor> nixl() {
    return all().subList(0, all().indexOf(XFER_POST_TIME_HISTOGRAM) + 1);
  }

  /** Returns the counter that sums this event's values. */
  public static Descriptor counterOf(EventType event) {
    return switch (event) {
      case TX_BYTES -> TX_BYTES;
      case RX_BYTES -> RX_BYTES;
      case TX_REQUESTS -> TX_REQUESTS;
      case RX_REQUESTS -> RX_REQUESTS;
      case MEMORY_REGISTERED -> MEMORY_REGISTERED;
      case MEMORY_DEREGISTERED -> MEMORY_DEREGISTERED;
      case XFER_TIME -> XFER_TIME;
      case XFER_POST_TIME -> XFER_POST_TIME;
      case EVENTS_DROPPED -> EVENTS_DROPPED;
      default -> ERRORS;
    };
  }

  /** Returns the gauge that holds this event's last value, if it has one. */
  public static Optional<Descriptor> gaugeOf(EventType event) {
    return switch (event) {
      case TX_BYTES -> Optional.of(TX_LAST_BYTES);
      case RX_BYTES -> Optional.of(RX_LAST_BYTES);
      case MEMORY_REGISTERED -> Optional.of(MEMORY_REGISTERED_LAST);
      case MEMORY_DEREGISTERED -> Optional.of(MEMORY_DEREGISTERED_LAST);
      case XFER_TIME -> Optional.of(XFER_TIME_LAST);
      case XFER_POST_TIME -> Optional.of(XFER_POST_TIME_LAST);
      default -> Optional.empty();
    };
  }

  /** Returns NIXL's histogram of this event's values, if it has one. */
  public static Optional<Descriptor> histogramOf(EventType event) {
    return switch (event) {
      case XFER_TIME -> Optional.of(XFER_TIME_HISTOGRAM);
      case XFER_POST_TIME -> Optional.of(XFER_POST_TIME_HISTOGRAM);
      default -> Optional.empty();
    };
  }

  private static Descriptor counter(String name, Unit unit, String help, String... labels) {
    return row(Descriptor.of(Kind.COUNTER, name, unit, help, labels));
  }

  private static Descriptor gauge(String name, Unit unit, String help, String... labels) {
    return row(Descriptor.of(Kind.GAUGE, name, unit, help, labels));
  }

  /** A gauge whose name is a counter's less {@code _total}, which some backends cannot hold. */
  private static Descriptor clashingGauge(String name, Unit unit, String help) {
    return row(new Descriptor(Kind.GAUGE, name, name + "_last", unit, help, List.of()));
  }

  private static Descriptor histogram(String name, Unit unit, String help, String... labels) {
    return row(Descriptor.of(Kind.HISTOGRAM, name, unit, help, labels));
  }

  // A link's rows have its two labels before any of their own.

  private static Descriptor linkCounter(String name, Unit unit, String help, String... labels) {
    return counter(name, unit, help, ofLink(labels));
  }

  private static Descriptor linkGauge(String name, Unit unit, String help, String... labels) {
    return gauge(name, unit, help, ofLink(labels));
  }

  private static String[] ofLink(String... labels) {
    return Stream.concat(Stream.of(BACKEND, PEER), Stream.of(labels)).toArray(String[]::new);
  }

  private static Descriptor row(Descriptor descriptor) {
    BY_NAME.put(descriptor.name(), descriptor);
    return descriptor;
  }
}
