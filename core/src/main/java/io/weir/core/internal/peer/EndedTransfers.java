package io.weir.core.internal.peer;

import static io.weir.spi.ListedTransfer.MAX_PER_STATE;

import io.weir.core.internal.queue.Records;
import io.weir.spi.Cause;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Snapshot;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.LongSupplier;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The slowest transfers of each recent minute, and the latest failures. Nearly every transfer is
 * faster than its minute's slowest, and learns that from one read.
 */
final class EndedTransfers {
  private static final long MINUTE = TimeUnit.MINUTES.toNanos(1);
  private static final long KEPT_NANOS = ListedTransfer.KEPT_FOR.toNanos();
  private static final int MINUTES = (int) (KEPT_NANOS / MINUTE) + 1;

  private static final class Ended {
    final OpenTransfer.Facts facts;
    final @Nullable Cause cause;
    final long nanos;
    final long endNanos;
    final long minute;

    // Made once, so that its serial and time stay the same. Only the lister uses it.
    @Nullable ListedTransfer listed;

    Ended(OpenTransfer.Facts facts, @Nullable Cause cause, long nanos, long endNanos, long minute) {
      this.facts = facts;
      this.cause = cause;
      this.nanos = nanos;
      this.endNanos = endNanos;
      this.minute = minute;
    }
  }

  private final long originNanos;
  private final AtomicReferenceArray<@Nullable Ended> slowest =
      new AtomicReferenceArray<>(MINUTES * MAX_PER_STATE);
  private final AtomicReferenceArray<@Nullable Ended> failed =
      new AtomicReferenceArray<>(MAX_PER_STATE);
  private final AtomicInteger failures = new AtomicInteger();

  // One that was once the fastest of a full minute. A stale one only costs a look at the rest.
  private volatile @Nullable Ended floor;

  EndedTransfers(long originNanos) {
    this.originNanos = originNanos;
  }

  void done(OpenTransfer transfer, long nanos, long now) {
    long minute = (now - originNanos) / MINUTE;
    Ended fastest = floor;
    if (fastest == null || fastest.minute != minute || fastest.nanos < nanos) {
      try {
        displaceFastest(transfer, nanos, now, minute);
      } catch (OutOfMemoryError e) {
        floor = null; // It is in the totals, and the list can do without it.
      }
    }
  }

  private void displaceFastest(OpenTransfer transfer, long nanos, long now, long minute) {
    int from = Math.floorMod(minute, MINUTES) * MAX_PER_STATE;
    while (true) {
      int at = from;
      Ended fastest = slowest.get(at);
      for (int slot = from + 1; slot < from + MAX_PER_STATE; slot++) {
        Ended next = slowest.get(slot);
        if (rank(next, minute) < rank(fastest, minute)) {
          at = slot;
          fastest = next;
        }
      }
      if (rank(fastest, minute) >= nanos) {
        floor = fastest;
        return;
      }
      if (slowest.compareAndSet(
          at, fastest, new Ended(transfer.facts(), null, nanos, now, minute))) {
        return;
      }
    }
  }

  /** A slot that is empty, or left from an earlier minute, is the first to go. */
  private static long rank(@Nullable Ended ended, long minute) {
    return ended == null || ended.minute < minute ? -1 : ended.nanos;
  }

  void failed(OpenTransfer transfer, Cause cause, long nanos, long now) {
    int slot = Math.floorMod(failures.getAndIncrement(), MAX_PER_STATE);
    try {
      failed.set(slot, new Ended(transfer.facts(), cause, nanos, now, 0));
    } catch (OutOfMemoryError e) {
      failed.set(slot, null); // It is in the totals, and the list can do without it.
    }
  }

  /** Returns the slowest, slowest first, and then the failed, latest first. */
  List<ListedTransfer> list(Labels agent, long now, LongSupplier serials) {
    return Stream.concat(
            recent(slowest, now, ended -> ended.nanos),
            recent(failed, now, ended -> ended.endNanos - now))
        .map(ended -> listed(ended, agent, now, serials))
        .toList();
  }

  private static Stream<Ended> recent(
      AtomicReferenceArray<@Nullable Ended> slots, long now, ToLongFunction<Ended> rank) {
    return IntStream.range(0, slots.length())
        .mapToObj(slots::get)
        .filter(Objects::nonNull)
        .filter(ended -> now - ended.endNanos <= KEPT_NANOS)
        .sorted(Comparator.comparingLong(rank).reversed())
        .limit(MAX_PER_STATE);
  }

  private static ListedTransfer listed(Ended ended, Labels agent, long now, LongSupplier serials) {
    if (ended.listed == null) {
      ListedTransfer.Builder builder = ended.facts.describe(agent);
      if (ended.facts.serial() == 0) {
        builder.serial(serials.getAsLong());
      }
      long micros = Records.micros(ended.nanos);
      long end = Snapshot.now() - Math.max(0, now - ended.endNanos);
      ended.listed =
          (ended.cause == null
                  ? builder.done(micros, end)
                  : builder.failed(micros, end, ended.cause))
              .build();
    }
    return ended.listed;
  }
}
