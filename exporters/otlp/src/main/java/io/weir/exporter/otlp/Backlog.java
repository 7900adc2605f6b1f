package io.weir.exporter.otlp;

import io.opentelemetry.sdk.metrics.data.AggregationTemporality;
import io.weir.spi.Deltas;
import io.weir.spi.Descriptor;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What the receiver has yet to accept, handed out in batches small enough for one request. Exporter
 * thread only.
 *
 * <p>An outage costs one point a series, however long it lasts: a new snapshot replaces undelivered
 * cumulative points, and is added to undelivered deltas. A series that retires meanwhile stays
 * until its last values are delivered.
 *
 * <p>A delta that went unanswered may have been counted. It is sent again unchanged, so that the
 * backend can see a duplicate; folded into a longer interval it would be counted twice.
 */
final class Backlog {
  /** The most points of retired series to keep. */
  static final int RETIRED_LIMIT = 50_000;

  /** Half of the 4 MiB that a gRPC server takes by default, since sizes are estimates. */
  private static final int BATCH_BYTES = 2 << 20;

  // A receiver that refuses a lone point smaller than this objects to the rate, not the size.
  private static final int OUTSIZE_BYTES = 16 << 10;

  // The receiver's limit may have been raised, or have been a passing shortage.
  private static final int EXPORTS_BEFORE_GROWING = 20;

  // A retired series may be what makes a request invalid, and would then do so for ever.
  private static final int INVALID_EXPORTS_LIMIT = 3;

  private final boolean delta;
  private final Deltas deltas = new Deltas();
  private final StartTimes starts = new StartTimes();
  private final Deque<Sample> queue = new ArrayDeque<>();
  private final List<Sample> invalid = new ArrayList<>();

  // Both count samples at the head of the queue.
  private int batchSize;
  private int unanswered;

  private long batchBytes;
  private long limitBytes = BATCH_BYTES;
  private int exportsAtThisLimit;
  private int invalidExportsInARow;
  private boolean halted;

  Backlog(AggregationTemporality temporality) {
    this.delta = temporality == AggregationTemporality.DELTA;
  }

  /** Has deltas begin at this snapshot, which an earlier version of the exporter has sent. */
  void startAfter(Snapshot exported) {
    deltas.next(exported);
  }

  /** Adds a snapshot, and returns whether points of retired series had to be given up. */
  boolean add(Snapshot snapshot) {
    halted = false;
    if (++exportsAtThisLimit == EXPORTS_BEFORE_GROWING) {
      limit(2 * limitBytes);
    }
    invalidExportsInARow = invalid.isEmpty() ? 0 : invalidExportsInARow + 1;
    int retiredLimit = invalidExportsInARow < INVALID_EXPORTS_LIMIT ? RETIRED_LIMIT : 0;
    List<Sample> frozen = new ArrayList<>(take(unanswered));
    queue.addAll(invalid);
    invalid.clear();
    Snapshot.Builder merged = Snapshot.builder();
    boolean lost = carryOver(snapshot, retiredLimit, merged, frozen);
    Snapshot fresh = delta ? deltas.next(snapshot) : starts.steady(snapshot);
    queue.addAll(frozen);
    queue.addAll(Sample.of(merged.addAll(fresh).build(fresh.epochNanos())));
    return lost;
  }

  boolean isEmpty() {
    return queue.isEmpty() && invalid.isEmpty();
  }

  /** Returns whether there is a batch to send before the next snapshot. */
  boolean hasNext() {
    return !queue.isEmpty() && !halted;
  }

  /** Returns the batch to send next. Each method below tells its fate. */
  List<Sample> batch() {
    List<Sample> batch = new ArrayList<>();
    int most = unanswered > 0 ? unanswered : queue.size();
    batchBytes = 0;
    for (Sample sample : queue) {
      long bytes = batchBytes + sample.encodedSize();
      if (batch.size() == most || (bytes > limitBytes && !batch.isEmpty())) {
        break;
      }
      batch.add(sample);
      batchBytes = bytes;
    }
    batchSize = batch.size();
    return batch;
  }

  /** Forgets the batch, which the receiver has. */
  void accepted() {
    take(batchSize);
    unanswered = Math.max(0, unanswered - batchSize);
  }

  /** Notes that the receiver may or may not have the batch. */
  void unanswered() {
    unanswered = delta ? Math.max(unanswered, batchSize) : 0;
  }

  /** Notes that the receiver will never take the batch as it is, perhaps for its age. */
  void refused() {
    unanswered = 0;
  }

  /** Sets the batch aside until the next snapshot, so that it holds back no other series. */
  void invalid() {
    // The samples behind an unanswered delta continue its series, and must not overtake it.
    invalid.addAll(take(unanswered > 0 ? queue.size() : batchSize));
    unanswered = 0;
  }

  /** Halves the size of batches, and returns false if the batch is a single point. */
  boolean shrink() {
    limit(batchSize > 1 ? batchBytes / 2 : BATCH_BYTES);
    return batchSize > 1;
  }

  /** Sets an outsize point aside. If an ordinary one is too large, so is everything else. */
  void tooLargeAlone() {
    if (batchBytes < OUTSIZE_BYTES) {
      halted = true;
    } else {
      invalid();
    }
  }

  private void limit(long bytes) {
    limitBytes = Math.min(bytes, BATCH_BYTES);
    exportsAtThisLimit = 0;
  }

  private List<Sample> take(int count) {
    List<Sample> taken = new ArrayList<>(count);
    while (taken.size() < count) {
      taken.add(queue.removeFirst());
    }
    return taken;
  }

  /** Empties the queue, and passes on what the current snapshot does not replace. */
  private boolean carryOver(
      Snapshot current, int retiredLimit, Snapshot.Builder to, List<Sample> apart) {
    Map<Descriptor, Map<Labels, Point>> live = new HashMap<>();
    Set<ListedTransfer> exemplars = new HashSet<>();
    Set<List<Object>> retiredSeen = new HashSet<>();
    int retired = 0;
    while (!queue.isEmpty()) {
      Sample sample = queue.removeFirst();
      Descriptor descriptor = sample.descriptor();
      Point point = sample.point();
      if (descriptor.kind() == Descriptor.Kind.GAUGE) {
        continue;
      }
      Point now = live.computeIfAbsent(descriptor, d -> points(current, d)).get(point.labels());
      retired += now == null ? 1 : 0;
      if (now == null ? retired > retiredLimit : !delta) {
        continue;
      }
      // An agent may return with other bounds, and then its two histograms cannot be added.
      if (descriptor.kind() == Descriptor.Kind.HISTOGRAM
          && (now == null
              ? !retiredSeen.add(List.of(descriptor, point.labels()))
              : !now.histogram().hasSameBounds(point.histogram()))) {
        apart.add(sample);
      } else {
        Sample.copy(descriptor, point, point.startEpochNanos(), to);
        exemplars.addAll(sample.exemplars());
      }
    }
    exemplars.forEach(to::add);
    return retired > retiredLimit;
  }

  private static Map<Labels, Point> points(Snapshot snapshot, Descriptor family) {
    return snapshot.points(family).stream()
        .collect(Collectors.toMap(Point::labels, point -> point));
  }
}
