package io.weir.core.internal.transfer;

import io.weir.spi.Labels;
import io.weir.spi.Problems;
import io.weir.spi.TransferChooser;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;

/**
 * What the transfers of one agent share: their clock, their expiry, and the list that names them.
 */
public final class TransferWatch {
  public static final LongSupplier SYSTEM_CLOCK = System::nanoTime;

  private final LongSupplier clock;
  private final long expiryNanos;
  private final AtomicLong unwatched = new AtomicLong();
  private final NotableTransfers ended;
  private final TransferSlots peerless;

  // Only the thread that lists transfers numbers them, so the others never share a counter.
  private long serial;

  public TransferWatch(LongSupplier clock, long expiryNanos) {
    this.clock = clock;
    this.expiryNanos = expiryNanos;
    this.ended = new NotableTransfers(now());
    this.peerless = new TransferSlots(this, PeerKey.UNKNOWN, null);
  }

  /** Returns where a transfer is watched that has no peer, or whose peer has retired. */
  public TransferSlots peerless() {
    return peerless;
  }

  public long now() {
    // Reading the clock waits for every earlier load, such as that of a supplier's class.
    return clock == SYSTEM_CLOCK ? System.nanoTime() : clock.getAsLong();
  }

  public boolean hasExpired(long nanosWithoutProgress) {
    return nanosWithoutProgress >= expiryNanos;
  }

  NotableTransfers ended() {
    return ended;
  }

  void countUnwatched() {
    unwatched.incrementAndGet();
  }

  public long unwatched() {
    return unwatched.get();
  }

  public void watch(Problems problems) {
    if (unwatched() > 0) {
      problems.warn(
          "More transfers are open with one peer than can be watched. Totals are exact, but the"
              + " list of transfers may miss some. Unless the engine queues over a thousand,"
              + " check that it ends each one it begins.");
    }
  }

  long nextSerial() {
    return ++serial;
  }

  /** Begins the agent's list, with the transfers that have ended. */
  public TransferChooser list(Labels agent, long now) {
    var list = new TransferChooser();
    ended.offerTo(list, agent, now, this::nextSerial);
    return list;
  }
}
