package io.weir.core.internal.transfer;

import io.weir.core.internal.totals.PeerTotals;
import io.weir.core.internal.totals.Records;
import io.weir.core.internal.totals.VarHandles;
import io.weir.spi.Labels;
import io.weir.spi.TransferChooser;
import io.weir.spi.TransferChooser.Candidate;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/**
 * The transfers that are open with one peer. Each takes a slot, where a snapshot can read it, and
 * the slots in use are the count in flight. Every peer has its own, so that transfers leaked on one
 * cannot keep another's from being watched. Those that find no slot are only counted, as {@link
 * UnwatchedTransfers}.
 *
 * <p>A thread looks for a slot from where the last one stopped, so beginning takes bounded time and
 * no lock. It looks at all of them, since long-lived transfers sit in runs, but at only a few once
 * some transfer has found none. If none is free it takes an idle transfer's, so that any number of
 * resting streams cannot hide one that is stuck.
 */
public final class TransferSlots {
  private static final VarHandle SLOT = MethodHandles.arrayElementVarHandle(OpenTransfer[].class);
  private static final VarHandle SLOTS = VarHandles.field(MethodHandles.lookup(), "slots");

  private static final int PROBES = 16;
  private static final int CAPACITY = 1168;
  private static final OpenTransfer[] NO_SLOTS = {};

  // Places among the times: when the peer was last used, and when the last transfer to complete
  // began. One that has waited since before then was overtaken.
  private static final int LAST_USED = 7;
  private static final int OVERTAKEN = 8;

  /**
   * What one look found.
   *
   * @param unansweredNanos the longest wait of a transfer that no later one has overtaken
   * @param ownWaitNanos the longest wait for this process; the other two are for the peer
   * @param bytes those that the open transfers have moved
   */
  public record Survey(
      long open,
      long abandoned,
      long waitNanos,
      long unansweredNanos,
      long ownWaitNanos,
      long bytes) {}

  private final TransferWatch transfers;
  private final PeerKey key;
  private final @Nullable PeerTotals totals;

  // Made for the first transfer, since many peers never have one.
  private volatile @Nullable OpenTransfer[] slots = NO_SLOTS;

  // Only a hint, so races are harmless.
  private int cursor;

  private volatile UnwatchedTransfers unwatched;
  private volatile boolean closed;
  private volatile boolean isClient;

  // Every ending writes these, often on another thread than the one that begins the next transfer.
  // The unused places keep them off the cache line of the fields that a beginning reads.
  private final AtomicLongArray times = new AtomicLongArray(16);

  // When the transfer that expired last made its last progress, until it shows life.
  private volatile OptionalLong expiredProgress = OptionalLong.empty();

  // Guarded by this.
  private long abandoned;

  public TransferSlots(TransferWatch transfers, PeerKey key, @Nullable PeerTotals totals) {
    this.transfers = transfers;
    this.key = key;
    this.totals = totals;
    long now = transfers.now();
    times.set(LAST_USED, now);
    times.set(OVERTAKEN, now);
    this.unwatched = new UnwatchedTransfers(now);
  }

  TransferWatch transfers() {
    return transfers;
  }

  PeerKey key() {
    return key;
  }

  @Nullable PeerTotals totals() {
    return totals;
  }

  void markClient() {
    if (!isClient) {
      isClient = true;
    }
  }

  /** Returns whether any transfer was served to this peer. */
  public boolean isClient() {
    return isClient;
  }

  /** Puts a transfer in a free slot and returns its place, or a negative number if none is seen. */
  int enter(OpenTransfer transfer) {
    @Nullable OpenTransfer[] slots = this.slots;
    int usual = cursor;
    return usual < slots.length && tryTake(slots, usual, transfer) ? usual : search(transfer);
  }

  private int search(OpenTransfer transfer) {
    if (slots.length == 0) {
      // Pairs with the volatile reads of slots.
      SLOTS.compareAndSet(this, NO_SLOTS, new OpenTransfer[CAPACITY]);
    }
    @Nullable OpenTransfer[] slots = this.slots;
    int slot = cursor;
    for (int probes = unwatched.members() == 0 ? CAPACITY : PROBES; probes > 0; probes--) {
      if (tryTake(slots, slot, transfer)) {
        cursor = slot;
        return slot;
      }
      slot = slot + 1 == CAPACITY ? 0 : slot + 1;
    }
    for (int probes = PROBES; probes > 0; probes--) {
      OpenTransfer resting = at(slot);
      if (resting != null && resting.tryVacate(this, slot) && tryTake(slots, slot, transfer)) {
        cursor = slot;
        return slot;
      }
      slot = slot + 1 == CAPACITY ? 0 : slot + 1;
    }
    cursor = slot;
    return -1;
  }

  private static boolean tryTake(@Nullable OpenTransfer[] slots, int slot, OpenTransfer transfer) {
    // Pairs with the read in at: a transfer's fields are set before it is seen.
    return slots[slot] == null && SLOT.compareAndSet(slots, slot, (OpenTransfer) null, transfer);
  }

  /** Frees a slot. Only the thread that took the place from its transfer may. */
  void leave(int slot) {
    // Release pairs with the read in at: an ending is recorded before its slot is seen free.
    SLOT.setRelease(slots, slot, (OpenTransfer) null);
  }

  private @Nullable OpenTransfer at(int slot) {
    return (OpenTransfer) SLOT.getVolatile(slots, slot); // Pairs with tryTake and leave.
  }

  /** Counts a transfer that found no slot. */
  UnwatchedTransfers join(long now) {
    while (true) {
      UnwatchedTransfers current = unwatched;
      if (current.tryJoin(now)) {
        return current;
      }
    }
  }

  UnwatchedTransfers joinIdle() {
    UnwatchedTransfers joined = join(transfers.now());
    joined.idled();
    return joined;
  }

  /** Notes the end of a transfer or a handle, from which the peer's grace runs. */
  public void used(long now) {
    times.setOpaque(LAST_USED, now); // Pairs with lastUsed, by way of the release that follows it.
  }

  void completed(long startNanos) {
    times.setOpaque(OVERTAKEN, startNanos); // Pairs with the read in survey.
  }

  void expiredShowedLife() {
    expiredProgress = OptionalLong.empty();
  }

  public long lastUsed() {
    return times.getOpaque(LAST_USED); // Pairs with used.
  }

  /** Reads the unwatched first, so that a transfer on its way from there to a slot is seen. */
  public boolean isEmpty() {
    if (unwatched.members() > 0) {
      return false;
    }
    for (int slot = 0; slot < slots.length; slot++) {
      if (at(slot) != null) {
        return false;
      }
    }
    return true;
  }

  /**
   * Admits no more transfers, unless one is open or it has been used since this time. A transfer
   * enters and then asks {@link #isClosed}, in the opposite order, so at least one of the two sees
   * the other.
   */
  public boolean tryClose(long unusedSince) {
    closed = true;
    closed = isEmpty() && lastUsed() == unusedSince;
    return closed;
  }

  boolean isClosed() {
    return closed;
  }

  /**
   * Stops watching the transfers that have made no progress for too long. An idle one is not
   * abandoned, since its owner has said that it may rest, and may well complete it later.
   */
  public synchronized void expire(long now) {
    for (int slot = 0; slot < slots.length; slot++) {
      OpenTransfer transfer = at(slot);
      if (transfer != null) {
        byte awaited = transfer.awaited();
        if (transfer.tryExpire(slot, now)) {
          abandoned += awaited == OpenTransfer.NOBODY ? 0 : 1;
          if (awaited == OpenTransfer.PEER) {
            expiredProgress = OptionalLong.of(now - transfer.quietNanos(now));
          }
          used(now);
          leave(slot);
        }
      }
    }
    UnwatchedTransfers current = unwatched;
    if (transfers.hasExpired(current.quietNanos(now))) {
      unwatched = new UnwatchedTransfers(now); // First, so that join finds one that admits it.
      if (current.members() > 0) {
        used(now);
      }
      abandoned += current.disband();
    }
  }

  /** Counts the open transfers, and offers them for the agent's list. */
  public synchronized Survey survey(Labels agent, TransferChooser list, long now) {
    long open = unwatched.members();
    long wait = unwatched.waitNanos(now);
    long sinceOvertaken = now - times.getOpaque(OVERTAKEN); // Pairs with completed.
    long expired = now - expiredProgress.orElse(now);
    long unanswered =
        Math.max(wait <= sinceOvertaken ? wait : 0, expired <= sinceOvertaken ? expired : 0);
    long ownWait = 0;
    long bytes = 0;
    List<Candidate> waiting = new ArrayList<>();
    for (int slot = 0; slot < slots.length; slot++) {
      OpenTransfer transfer = at(slot);
      if (transfer != null) {
        open++;
        if (!transfer.hasEnded()) {
          byte awaited = transfer.awaited();
          Candidate candidate = transfer.candidate(agent, awaited == OpenTransfer.NOBODY, now);
          long nanos = candidate.nanos();
          if (awaited == OpenTransfer.SELF) {
            ownWait = Math.max(ownWait, nanos);
          } else {
            wait = Math.max(wait, nanos);
            unanswered = Math.max(unanswered, nanos <= sinceOvertaken ? nanos : 0);
          }
          bytes = Records.saturatedSum(bytes, transfer.bytes());
          waiting.add(candidate);
        }
      }
    }
    list.offerOpen(waiting.stream());
    return new Survey(open, abandoned, wait, unanswered, ownWait, bytes);
  }
}
