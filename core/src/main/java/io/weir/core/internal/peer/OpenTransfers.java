package io.weir.core.internal.peer;

import io.weir.core.internal.aggregate.Fields;
import io.weir.core.internal.aggregate.PeerTotals;
import io.weir.spi.ListedTransfer;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The transfers that are open with one peer. Each takes a slot, where a snapshot can read it, and
 * the slots in use are the count in flight. Every peer has its own, so that transfers leaked on one
 * cannot keep another's from being watched. Those that find no slot join a {@link Crowd}.
 *
 * <p>Slots come in tiers, each made when the one before is first found full. A thread looks at a
 * few slots of each, from where the last one stopped, so beginning takes bounded time and no lock.
 * Before it starts a crowd it looks at all of the last tier, since long-lived transfers sit in
 * runs.
 */
public final class OpenTransfers {
  private static final VarHandle SLOT = MethodHandles.arrayElementVarHandle(OpenTransfer[].class);
  private static final VarHandle LAST_USED = Fields.handle(MethodHandles.lookup(), "lastUsed");

  private static final int PROBES = 16;
  private static final int MAX_TIER = 1024;

  /** An open transfer, and how long it had gone without progress. */
  record Waiting(OpenTransfer transfer, long nanos) {
    static final Comparator<Waiting> LONGEST_FIRST =
        Comparator.comparingLong(Waiting::nanos).reversed();
  }

  /** What one look found. */
  record Survey(long open, long abandoned, long waitNanos, List<Waiting> longest) {}

  /** Some slots. A transfer's place is its index here, after the slots of all earlier tiers. */
  private static final class Tier {
    static final VarHandle NEXT = Fields.handle(MethodHandles.lookup(), "next");

    final @Nullable OpenTransfer[] slots;
    volatile @Nullable Tier next;

    // Only a hint, so races are harmless.
    int cursor;

    Tier(int size) {
      slots = new OpenTransfer[size];
    }

    boolean tryTake(int slot, OpenTransfer transfer) {
      // Pairs with the read in at: a transfer's fields are set before it is seen.
      return slots[slot] == null && SLOT.compareAndSet(slots, slot, (OpenTransfer) null, transfer);
    }

    @Nullable Tier nextOrNew() {
      if (next == null && slots.length < MAX_TIER) {
        try {
          // Pairs with the volatile reads of next.
          NEXT.compareAndSet(this, (Tier) null, new Tier(8 * slots.length));
        } catch (OutOfMemoryError e) {
          return null;
        }
      }
      return next;
    }
  }

  private final Transfers transfers;
  private final Key key;
  private final @Nullable PeerTotals totals;
  private final Tier first = new Tier(PROBES);

  private volatile Crowd crowd;
  private volatile boolean closed;
  private long lastUsed;

  // Guarded by this.
  private long abandoned;

  OpenTransfers(Transfers transfers, Key key, @Nullable PeerTotals totals) {
    this.transfers = transfers;
    this.key = key;
    this.totals = totals;
    this.lastUsed = transfers.now();
    this.crowd = new Crowd(lastUsed);
  }

  Transfers transfers() {
    return transfers;
  }

  Key key() {
    return key;
  }

  @Nullable PeerTotals totals() {
    return totals;
  }

  /** Puts a transfer in a free slot and returns its place, or a negative number if none is seen. */
  int enter(OpenTransfer transfer) {
    int usual = first.cursor & (PROBES - 1);
    return first.tryTake(usual, transfer) ? usual : search(transfer);
  }

  private int search(OpenTransfer transfer) {
    int before = 0;
    for (Tier tier = first; tier != null; before += tier.slots.length, tier = tier.nextOrNew()) {
      @Nullable OpenTransfer[] slots = tier.slots;
      int from = tier.cursor;
      int probes = slots.length == MAX_TIER && crowd.members() == 0 ? MAX_TIER : PROBES;
      for (int probe = 0; probe < probes; probe++) {
        int slot = (from + probe) & (slots.length - 1);
        if (tier.tryTake(slot, transfer)) {
          if (probe > 0) {
            tier.cursor = slot;
          }
          return before + slot;
        }
      }
      tier.cursor = from + PROBES;
    }
    return -1;
  }

  /** Frees a slot. Only the thread that took the place from its transfer may. */
  void leave(int place) {
    int slot = place;
    for (Tier tier = first; tier != null; slot -= tier.slots.length, tier = tier.next) {
      if (slot < tier.slots.length) {
        // Release pairs with the read in at: an ending is recorded before its slot is seen free.
        SLOT.setRelease(tier.slots, slot, (OpenTransfer) null);
        return;
      }
    }
  }

  private static @Nullable OpenTransfer at(Tier tier, int slot) {
    // Pairs with tryTake and leave.
    return (OpenTransfer) SLOT.getVolatile(tier.slots, slot);
  }

  /** Counts a transfer that found no slot. */
  Crowd join(long now) {
    while (true) {
      Crowd current = crowd;
      if (current.tryJoin(now)) {
        return current;
      }
    }
  }

  /** Notes the end of a transfer or a handle, from which the peer's grace runs. */
  void used(long now) {
    LAST_USED.setOpaque(this, now); // Pairs with lastUsed, by way of the release that follows it.
  }

  long lastUsed() {
    return (long) LAST_USED.getOpaque(this); // Pairs with used.
  }

  /** Reads the crowd first, so that a transfer on its way from there to a slot is seen. */
  boolean isEmpty() {
    if (crowd.members() > 0) {
      return false;
    }
    for (Tier tier = first; tier != null; tier = tier.next) {
      for (int slot = 0; slot < tier.slots.length; slot++) {
        if (at(tier, slot) != null) {
          return false;
        }
      }
    }
    return true;
  }

  /**
   * Admits no more transfers, unless one is open or it has been used since this time. A transfer
   * enters and then asks {@link #isClosed}, in the opposite order, so at least one of the two sees
   * the other.
   */
  boolean tryClose(long unusedSince) {
    closed = true;
    closed = isEmpty() && lastUsed() == unusedSince;
    return closed;
  }

  boolean isClosed() {
    return closed;
  }

  /** Stops watching the transfers that have made no progress for too long. */
  synchronized void expire(long now) {
    int before = 0;
    for (Tier tier = first; tier != null; before += tier.slots.length, tier = tier.next) {
      for (int slot = 0; slot < tier.slots.length; slot++) {
        OpenTransfer transfer = at(tier, slot);
        if (transfer != null && transfer.tryAbandon(before + slot, now)) {
          abandoned(1, now);
          leave(before + slot);
        }
      }
    }
    Crowd current = crowd;
    if (transfers.hasExpired(current.quietNanos(now))) {
      crowd = new Crowd(now); // First, so that join finds one that admits it.
      abandoned(current.disband(), now);
    }
  }

  private void abandoned(long count, long now) {
    if (count > 0) {
      abandoned += count;
      used(now);
    }
  }

  synchronized Survey survey(long now) {
    Crowd current = crowd;
    long open = current.members();
    List<Waiting> waiting = new ArrayList<>();
    for (Tier tier = first; tier != null; tier = tier.next) {
      for (int slot = 0; slot < tier.slots.length; slot++) {
        OpenTransfer transfer = at(tier, slot);
        if (transfer != null) {
          open++;
          if (!transfer.hasEnded()) {
            waiting.add(new Waiting(transfer, transfer.waitNanos(now)));
          }
        }
      }
    }
    waiting.sort(Waiting.LONGEST_FIRST);
    long wait = Math.max(current.waitNanos(now), waiting.isEmpty() ? 0 : waiting.get(0).nanos());
    int listed = Math.min(waiting.size(), ListedTransfer.MAX_PER_STATE);
    return new Survey(open, abandoned, wait, List.copyOf(waiting.subList(0, listed)));
  }
}
