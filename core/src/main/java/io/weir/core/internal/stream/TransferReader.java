package io.weir.core.internal.stream;

import io.weir.core.internal.totals.Records;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.TransferScope;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Shows a stream as ended transfers.
 *
 * <p>A reader of notable transfers goes through the good ones too, and keeps each agent's slowest.
 * That costs the producers nothing, and a good one that it misses is no loss.
 */
public final class TransferReader extends StreamReader {
  private static final long SLOWEST_PERIOD = TimeUnit.SECONDS.toNanos(10);

  private final boolean wantsAll;
  private final RingCursor notable;
  private final Map<Labels, ListedTransfer> slowest = new LinkedHashMap<>();
  private long periodStart = System.nanoTime();

  /** Opens one that is given the transfers that end from now on. */
  public TransferReader(TransferStream stream, TransferScope scope) {
    super(stream, stream.openTransfers());
    wantsAll = scope == TransferScope.ALL;
    notable = cursors.get(0);
  }

  @Override
  public long skipped() {
    return wantsAll ? super.skipped() : notable.missed();
  }

  @Override
  public void skipGood() {
    cursors.stream().filter(cursor -> cursor != notable).forEach(RingCursor::skipToGoal);
  }

  @Override
  public @Nullable Batch take(boolean flushing) {
    Function<RingCursor, ListedTransfer> describer = stream.describer();
    List<ListedTransfer> ended = new ArrayList<>();
    for (RingCursor cursor : cursors) {
      cursor.take();
      if (cursor == notable || wantsAll) {
        while (cursor.next()) {
          ended.add(describer.apply(cursor));
        }
      } else {
        keepSlowest(cursor, describer);
      }
    }
    long now = System.nanoTime();
    if (now - periodStart >= SLOWEST_PERIOD || (flushing && !isBehind())) {
      ended.addAll(slowest.values());
      slowest.clear();
      periodStart = now;
    }
    long missed = newlySkipped();
    return ended.isEmpty() && missed == 0
        ? null
        : exporter -> exporter.transfers(Collections.unmodifiableList(ended), missed);
  }

  private void keepSlowest(RingCursor cursor, Function<RingCursor, ListedTransfer> describer) {
    long longest = -1;
    while (cursor.next()) {
      long nanos = cursor.word(Records.NANOS);
      // A Java agent's transfers are all of one agent, so most need not even be described.
      if (nanos > longest || !(stream instanceof CallStream)) {
        longest = nanos;
        ListedTransfer transfer = describer.apply(cursor);
        slowest.merge(transfer.agent(), transfer, (a, b) -> a.micros() >= b.micros() ? a : b);
      }
    }
  }
}
