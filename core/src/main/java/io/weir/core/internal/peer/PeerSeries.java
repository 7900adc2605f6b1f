package io.weir.core.internal.peer;

import io.weir.core.internal.totals.PeerTotals;
import io.weir.core.internal.totals.Records;
import io.weir.core.internal.transfer.TransferSlots;
import io.weir.core.internal.transfer.TransferWatch;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.Metrics;
import io.weir.spi.PeerLimit;
import io.weir.spi.Snapshot;
import io.weir.spi.TransferChooser;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;

/** All that is known of one peer, and the count of handles that keep it from retiring. */
public final class PeerSeries extends HolderCount implements PeerLimit.Holder {
  private static final long ONE_END = 1L << Integer.SIZE;

  private final long startEpochNanos = Snapshot.now();
  private final TransferWatch transfers;
  private final PeerTotals totals;
  private final TransferSlots open;
  private final Runnable onRetire;

  // For Peer.begin and Peer.end: the ends so far in the high half, and those in flight in the low.
  // Their callers pay for no clock, so it is the reader that notes when the first last changed.
  private final AtomicLong untimed = new AtomicLong();
  private long endsSeen = -1;
  private long endsSeenNanos;

  // Only the thread that takes a snapshot uses it.
  private long movedBytes;

  PeerSeries(TransferWatch transfers, PeerTotals totals, TransferSlots open, Runnable onRetire) {
    this.transfers = transfers;
    this.onRetire = onRetire;
    this.totals = totals;
    this.open = open;
  }

  public PeerTotals totals() {
    return totals;
  }

  public TransferSlots open() {
    return open;
  }

  public void release() {
    open.used(transfers.now()); // First, so that a sweep which finds no holder finds this time too.
    releaseOne();
  }

  public void begin() {
    untimed.incrementAndGet();
  }

  /** Stops at zero, so that one end too many cannot hide a later hung transfer. */
  public void end() {
    long seen;
    do {
      seen = untimed.get();
    } while ((int) seen != 0 && !untimed.compareAndSet(seen, seen + ONE_END - 1));
  }

  /** Returns how long some have been in flight with none ending, or 0 once they have expired. */
  synchronized long untimedWait(long now) {
    long seen = untimed.get();
    long ends = (int) seen == 0 ? -1 : seen >>> Integer.SIZE;
    if (ends != endsSeen || ends < 0) {
      endsSeen = ends;
      endsSeenNanos = now;
    }
    return transfers.hasExpired(now - endsSeenNanos) ? 0 : now - endsSeenNanos;
  }

  @Override
  public OptionalLong idleSince() {
    return isHeld() || !open.isEmpty() ? OptionalLong.empty() : OptionalLong.of(open.lastUsed());
  }

  @Override
  public boolean tryRetire(long idleSince) {
    // Handles first: from here a new one waits for the table, and never finds its series closed.
    if (!tryGiveUp()) {
      return false;
    }
    if (!open.tryClose(idleSince)) {
      takeBack();
      return false;
    }
    onRetire.run();
    return true;
  }

  /**
   * Returns the link as it is now, and offers its open transfers for the list. The ended bytes are
   * read before the open ones, so a transfer that ends in between is missed for once, and never
   * counted twice. The totals are read last, so such a transfer is there if it is no longer open.
   */
  Link link(Labels agent, TransferChooser list, long now) {
    long ended = totals.endedBytes();
    TransferSlots.Survey survey = open.survey(agent, list, now);
    movedBytes = Math.max(movedBytes, Records.saturatedSum(ended, survey.bytes()));
    long untimedNanos = untimedWait(now);
    long unanswered = Records.micros(Math.max(survey.unansweredNanos(), untimedNanos));
    long inFlight = survey.open() + Integer.toUnsignedLong((int) untimed.get());
    Figures.Builder figures = totals.figures(startEpochNanos);
    if (open.isClient()) {
      figures.add(Metrics.PEER_CLIENT_INFO, 1);
    }
    figures
        .add(Metrics.PEER_MOVED_BYTES, movedBytes)
        .add(Metrics.PEER_OWN_WAIT, Records.micros(survey.ownWaitNanos()))
        .add(Metrics.PEER_IN_FLIGHT, inFlight)
        .add(Metrics.PEER_LONGEST_WAIT, Records.micros(Math.max(survey.waitNanos(), untimedNanos)))
        .add(Metrics.PEER_UNANSWERED, unanswered)
        .add(Metrics.PEER_ABANDONED, survey.abandoned());
    return new Link(totals.identity(), figures.build());
  }
}
