package io.weir.collector.tap;

import io.weir.collector.tap.LinkEntry.Connection;
import io.weir.nixl.FileFields;
import io.weir.spi.Descriptor;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.Metrics;
import io.weir.spi.PeerLimit;
import io.weir.spi.Point;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** One backend and peer of a tapped agent, as it is exported. The collector's monitor guards it. */
final class TappedLink implements PeerLimit.Holder {
  private static final long NEVER = -1;

  private final Labels labels;
  private final long startEpochNanos;
  private Figures totals = Figures.EMPTY;
  private long lastActive;
  private boolean shown;

  // What holds for the last reading only.
  private final Map<Labels, Long> inCall = new HashMap<>();
  private Labels transports = Labels.EMPTY;
  private Connection connection = Connection.UNKNOWN;
  private long open;
  private long stalled;
  private long unanswered;

  // These two leave out transfers that were leaked.
  private long longestAnswered;
  private long unpolled = NEVER;

  TappedLink(Labels labels, long startEpochNanos) {
    this.labels = labels;
    this.startEpochNanos = startEpochNanos;
  }

  Labels labels() {
    return labels;
  }

  boolean isOther() {
    return labels.get(Labels.PEER).orElseThrow().equals(Labels.OTHER);
  }

  /** Returns whether it is exported. One that has retired keeps its totals, in case it returns. */
  boolean isShown() {
    return shown;
  }

  void show(long now) {
    shown = true;
    lastActive = now;
  }

  /** Adds what an entry of the file has gained since an earlier reading. */
  void add(Figures read, Figures earlier, long now) {
    lastActive = now;
    if (read.equals(earlier) && !totals.points().isEmpty()) {
      return;
    }
    // Nearly always the link has been one entry's from its start, and then needs no arithmetic.
    boolean isOneEntry = totals.equals(earlier) && read.continues(earlier);
    Figures sum =
        isOneEntry
            ? read
            : totals
                .plus(read.since(earlier))
                // A cause has no series until it has been counted here.
                .filter(it -> it.value() > 0 || !it.metric().equals(Metrics.PEER_FAILURES))
                .startingAt(startEpochNanos);
    totals = sum.equals(read) ? read : sum; // One copy is enough.
  }

  /** Makes it seem idle for this much longer. */
  void age(long nanos) {
    lastActive -= nanos;
  }

  boolean hasBeenIdle(long nanos, long now) {
    return now - lastActive >= nanos;
  }

  @Override
  public OptionalLong idleSince() {
    return open > 0 || !inCall.isEmpty() ? OptionalLong.empty() : OptionalLong.of(lastActive);
  }

  @Override
  public boolean tryRetire(long idleSince) {
    shown = false;
    return true;
  }

  void forgetPresent() {
    transports = Labels.EMPTY;
    inCall.clear();
    connection = Connection.UNKNOWN;
    open = 0;
    stalled = 0;
    unanswered = 0;
    longestAnswered = 0;
    unpolled = NEVER;
  }

  void setTransports(Labels transports) {
    this.transports = transports.size() == 0 ? this.transports : transports;
  }

  void setConnection(Connection connection) {
    this.connection = isOther() ? Connection.UNKNOWN : connection;
  }

  void addCall(CallMarks.Call call) {
    inCall.merge(call.operation(), call.micros(), Math::max);
  }

  /** Counts an open transfer that was posted after the last one had completed. */
  void addStalled(TapRecord transfer, long clock) {
    stalled = Math.max(stalled, Math.max(clock, transfer.answered()) - transfer.waitingSince());
    unanswered = Math.max(unanswered, transfer.waitedMicros());
  }

  void addOpen(TapRecord transfer, long clock) {
    open++;
    if (!transfer.isLeaked()) {
      long sinceAnswer = Math.max(0, clock - transfer.answered());
      unpolled = unpolled == NEVER ? sinceAnswer : Math.min(unpolled, sinceAnswer);
      longestAnswered = Math.max(longestAnswered, transfer.waitedMicros());
    }
  }

  /**
   * Returns the wait of an open transfer that was called unfinished after waiting this long. A
   * handle that is no longer polled while others are may have ended, so its wait stops growing.
   */
  long waitMicros(long answeredMicros) {
    return FileFields.sum(answeredMicros, Math.max(0, unpolled));
  }

  /** The snapshots share the points of its totals for as long as those stay the same. */
  Link link() {
    List<Point> points = new ArrayList<>(totals.points());
    points.add(gauge(Metrics.PEER_IN_FLIGHT, Labels.EMPTY, open));
    points.add(gauge(Metrics.PEER_LONGEST_WAIT, Labels.EMPTY, waitMicros(longestAnswered)));
    points.add(gauge(Metrics.PEER_UNPOLLED, Labels.EMPTY, Math.max(0, unpolled)));
    points.add(gauge(Metrics.PEER_STALLED, Labels.EMPTY, stalled));
    points.add(gauge(Metrics.PEER_UNANSWERED, Labels.EMPTY, unanswered));
    inCall.forEach((call, micros) -> points.add(gauge(Metrics.PEER_IN_CALL, call, micros)));
    if (connection.state().size() > 0) {
      points.add(gauge(Metrics.PEER_CONNECTION, connection.state(), 1));
    }
    if (transports.size() > 0) {
      points.add(gauge(Metrics.PEER_TRANSPORT_INFO, transports, 1));
    }
    return new Link(labels, new Figures(points));
  }

  private Point gauge(Descriptor metric, Labels own, long value) {
    return Point.of(metric, own, startEpochNanos, value);
  }
}
