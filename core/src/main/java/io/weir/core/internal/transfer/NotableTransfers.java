package io.weir.core.internal.transfer;

import static io.weir.spi.ListedTransfer.MAX_PER_STATE;

import io.weir.core.internal.totals.Records;
import io.weir.spi.Cause;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Snapshot;
import io.weir.spi.TransferChooser;
import io.weir.spi.TransferChooser.Candidate;
import java.lang.invoke.VarHandle;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The slowest transfers of each recent minute, and the latest failures. Nearly every transfer is
 * faster than its minute's slowest, and learns that from one read. The places are made once and
 * written over, so an ending allocates nothing.
 */
final class NotableTransfers {
  private static final long MINUTE = TimeUnit.MINUTES.toNanos(1);
  private static final int MINUTES = (int) ListedTransfer.KEPT_FOR.toMinutes() + 1;

  /** An ended transfer as the list shows it, and how the list ranks it. */
  private record Ranked(ListedTransfer listed, long nanos, long endNanos) {}

  /**
   * The place of one ended transfer. Its version is odd while a writer has it. A writer that finds
   * it so leaves its transfer off the list, and a reader that sees it change keeps what it last
   * read.
   */
  private static final class Place {
    final AtomicLong version = new AtomicLong();
    final TransferDetails details = new TransferDetails();
    @Nullable Cause cause;
    long nanos;
    long endNanos;
    long minute = Long.MIN_VALUE;

    // Made once for each version, so that its serial and time stay the same. The lister's alone.
    @Nullable Ranked ranked;
    long rankedVersion;

    /** Returns false if another writer has had the place since this version was read. */
    boolean tryWrite(
        long seen,
        OpenTransfer transfer,
        @Nullable Cause cause,
        long nanos,
        long now,
        long minute) {
      if ((seen & 1) != 0 || !version.compareAndSet(seen, seen + 1)) {
        return false;
      }
      try {
        transfer.copyTo(details);
        this.cause = cause;
        this.nanos = nanos;
        this.endNanos = now;
        this.minute = minute;
      } finally {
        version.setRelease(seen + 2); // Pairs with every read of the version.
      }
      return true;
    }

    /** A place that is empty, or left from an earlier minute, is the first to go. */
    long rank(long currentMinute) {
      return minute < currentMinute ? -1 : nanos;
    }

    @Nullable Ranked read(Labels agent, long now, LongSupplier serials) {
      long seen = version.get();
      if (seen != rankedVersion && (seen & 1) == 0) {
        ListedTransfer.Builder builder = details.describe(agent);
        if (details.serial == 0) {
          builder.serial(serials.getAsLong());
        }
        Cause failure = cause;
        long took = nanos;
        long ended = endNanos;
        VarHandle.acquireFence(); // The fields are read before the version is read again.
        if (version.get() == seen) {
          long micros = Records.micros(took);
          long end = Snapshot.now() - Math.max(0, now - ended);
          builder =
              failure == null ? builder.done(micros, end) : builder.failed(micros, end, failure);
          ranked = new Ranked(builder.build(), took, ended);
          rankedVersion = seen;
        }
      }
      return ranked;
    }
  }

  private final long originNanos;
  private final Place[] slowest = places(MINUTES * MAX_PER_STATE);
  private final Place[] failed = places(MAX_PER_STATE);
  private final AtomicInteger failures = new AtomicInteger();

  // A time that was once the fastest of a full minute, and that minute. The time is written first
  // and read last. A stale one only costs a look at the places, and one that two threads mix at the
  // turn of a minute lasts until a slower transfer ends.
  private volatile long floorNanos;
  private volatile long floorMinute = Long.MIN_VALUE;

  NotableTransfers(long originNanos) {
    this.originNanos = originNanos;
  }

  private static Place[] places(int count) {
    return Stream.generate(Place::new).limit(count).toArray(Place[]::new);
  }

  void done(OpenTransfer transfer, long nanos, long now) {
    long minute = (now - originNanos) / MINUTE;
    if (floorMinute != minute || floorNanos < nanos) {
      displaceFastest(transfer, nanos, now, minute);
    }
  }

  private void displaceFastest(OpenTransfer transfer, long nanos, long now, long minute) {
    int from = Math.floorMod(minute, MINUTES) * MAX_PER_STATE;
    while (true) {
      Place fastest = null;
      long fastestVersion = 0;
      long lowestRank = nanos;
      long floor = Long.MAX_VALUE;
      for (int at = from; at < from + MAX_PER_STATE; at++) {
        Place place = slowest[at];
        long version = place.version.get();
        long rank = place.rank(minute);
        floor = Math.min(floor, rank);
        if (rank < lowestRank && (version & 1) == 0) {
          fastest = place;
          fastestVersion = version;
          lowestRank = rank;
        }
      }
      if (fastest == null) {
        floorNanos = floor;
        floorMinute = minute;
        return;
      }
      if (fastest.tryWrite(fastestVersion, transfer, null, nanos, now, minute)) {
        return;
      }
    }
  }

  void failed(OpenTransfer transfer, Cause cause, long nanos, long now) {
    Place place = failed[Math.floorMod(failures.getAndIncrement(), MAX_PER_STATE)];
    place.tryWrite(place.version.get(), transfer, cause, nanos, now, 0);
  }

  void offerTo(TransferChooser list, Labels agent, long now, LongSupplier serials) {
    Function<Place, Stream<Candidate>> read =
        place ->
            Stream.ofNullable(place.read(agent, now, serials))
                .map(it -> new Candidate(it.nanos(), now - it.endNanos(), it::listed));
    list.offerEnded(Stream.of(slowest).flatMap(read), Stream.of(failed).flatMap(read));
  }
}
