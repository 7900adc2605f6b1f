package io.weir.core.internal.host;

import static java.util.Comparator.naturalOrder;
import static java.util.concurrent.TimeUnit.MINUTES;

import io.weir.spi.Finding;
import io.weir.spi.FindingChange;
import io.weir.spi.Snapshot;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The beginnings and ends of a host's findings, queued for one reader. The host's watch thread
 * looks for them too, so a finding that comes and goes while the reader is blocked is not missed.
 */
final class FindingFeed {
  static final int CAPACITY = 1000;
  static final long PATIENCE_NANOS = MINUTES.toNanos(10);

  /** The feed of an exporter that wants no findings. Nothing is ever queued in it. */
  static final FindingFeed NONE = new FindingFeed(List::of, System::nanoTime);

  private record Identity(Finding.Kind kind, String culprit) {
    static Identity of(Finding finding) {
      return new Identity(finding.kind(), finding.culprit());
    }
  }

  private record Queued(Identity identity, FindingChange change, long nanoTime) {}

  private final Supplier<List<Finding>> findings;
  private final LongSupplier clock;
  private final Backoff backoff = new Backoff(); // Only the reader uses it.

  // Guarded by this, which is never held while the reader's own code runs.
  private final Deque<Queued> queue = new ArrayDeque<>();
  private final Map<Identity, Finding> announced = new LinkedHashMap<>();
  private long dropped;

  /** The supplier gives the findings that stand, and must not block. */
  FindingFeed(Supplier<List<Finding>> findings, LongSupplier clock) {
    this.findings = findings;
    this.clock = clock;
  }

  /** Queues what has changed since the last look, and returns whether anything is queued. */
  synchronized boolean look() {
    Map<Identity, Finding> standing = new LinkedHashMap<>();
    Map<String, Finding.Kind> gravest = new HashMap<>();
    for (Finding finding : findings.get()) {
      standing.put(Identity.of(finding), finding);
      gravest.merge(finding.culprit(), finding.kind(), BinaryOperator.minBy(naturalOrder()));
    }
    // Beginnings go first, so that a fault that changes its kind never reads as an all-clear.
    standing.forEach(
        (identity, finding) -> {
          if (announced.containsKey(identity) || offer(finding, /* began= */ true, null)) {
            announced.put(identity, finding);
          }
        });
    announced
        .entrySet()
        .removeIf(
            it ->
                !standing.containsKey(it.getKey())
                    && offer(it.getValue(), /* began= */ false, gravest.get(it.getKey().culprit)));
    return !queue.isEmpty();
  }

  /** A change that finds no room is left for a later look, which sees it if it still holds. */
  private boolean offer(Finding finding, boolean began, Finding.@Nullable Kind remaining) {
    var change = new FindingChange(finding, began, Snapshot.now(), remaining);
    return queue.size() < CAPACITY
        && queue.add(new Queued(Identity.of(finding), change, clock.getAsLong()));
  }

  /** Reader only. Returns the time until {@link #deliverNext} has something to try. */
  long untilDue() {
    return first() == null ? Long.MAX_VALUE : backoff.untilDue(clock.getAsLong());
  }

  /** Reader only. Looks once more and offers every change, but stops at one that is refused. */
  boolean deliverAll(Predicate<FindingChange> reader) {
    while (look()) {
      if (!deliverNext(reader)) {
        return false;
      }
    }
    return true;
  }

  /** Reader only. Offers the oldest change, and returns false if the reader refused it. */
  boolean deliverNext(Predicate<FindingChange> reader) {
    Queued next = first();
    if (next == null) {
      return true;
    }
    boolean delivered = reader.test(next.change());
    if (delivered || clock.getAsLong() - next.nanoTime() >= PATIENCE_NANOS) {
      removeFirst(delivered);
      backoff.reset();
    } else {
      backoff.failed(clock.getAsLong());
    }
    return delivered;
  }

  private synchronized @Nullable Queued first() {
    return queue.peekFirst();
  }

  private synchronized void removeFirst(boolean delivered) {
    Identity identity = queue.removeFirst().identity();
    if (!delivered) {
      dropped++;
      // A finding that still stands begins anew, or its reader would never hear of it.
      if (queue.stream().noneMatch(later -> later.identity().equals(identity))) {
        announced.remove(identity);
      }
    }
  }

  /** Returns how many changes were given up. */
  synchronized long dropped() {
    return dropped;
  }
}
