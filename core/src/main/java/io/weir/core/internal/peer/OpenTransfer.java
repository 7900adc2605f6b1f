package io.weir.core.internal.peer;

import io.weir.core.internal.aggregate.Fields;
import io.weir.core.internal.aggregate.PeerTotals;
import io.weir.core.internal.queue.Records;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Text;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A transfer from its start to its end. Any thread may call any method, and none waits.
 *
 * <p>One word, its place, says where it is counted. Whoever swaps a place out of that word must
 * free it, so of two endings, or of an ending and an expiry, exactly one does.
 *
 * <pre>
 *   ENDED ─open─► ENTERING ─► a slot, or CROWD ─end─► ENDED
 *                    ▲            │ expiry   │
 *                    ├─progress─ ABANDONED ──┼───end─► ENDED
 *                    └─progress──────────────┘
 * </pre>
 */
@SuppressWarnings("UnusedVariable") // Several fields are read only through their handles.
public abstract class OpenTransfer {
  private static final VarHandle PLACE = Fields.handle(MethodHandles.lookup(), "place");
  private static final VarHandle PROGRESS = Fields.handle(MethodHandles.lookup(), "progressNanos");
  private static final VarHandle IDLE = Fields.handle(MethodHandles.lookup(), "idle");
  private static final VarHandle SENT = Fields.handle(MethodHandles.lookup(), "sent");
  private static final VarHandle RECEIVED = Fields.handle(MethodHandles.lookup(), "received");

  // A slot's place is not negative.
  private static final int CROWD = -1;
  private static final int ABANDONED = -2;
  private static final int ENTERING = -3;
  private static final int ENDED = -4;

  private static final int MAX_TRACE_LENGTH = 32;

  private final Direction direction;
  private int place = ENDED;

  // Set while ENTERING, and published by the place that follows.
  private OpenTransfers home;
  private @Nullable Crowd crowd;

  private long startNanos;
  private long progressNanos;
  private long postNanos;
  private boolean idle;
  private long sent;
  private long received;

  // Strings are immutable, so a snapshot that races sees either the old one or the new.
  private @Nullable String id;
  private @Nullable String traceId;
  private @Nullable String spanId;
  private long serial;

  /** Makes one that has not begun. */
  protected OpenTransfer(OpenTransfers home, Direction direction) {
    this.home = home;
    this.direction = direction;
  }

  /** Records a completed transfer. The other bytes went against its direction. */
  protected abstract void recordDone(
      @Nullable PeerTotals peer, long bytes, long otherBytes, long postNanos, long nanos);

  protected abstract void recordFailure(@Nullable PeerTotals peer, Cause cause, long bytes);

  protected final Direction direction() {
    return direction;
  }

  /** Makes one that has ended as good as new. No other thread may be using it. */
  protected final void reset() {
    idle = false;
    sent = 0;
    received = 0;
    serial = 0;
    id = null;
    traceId = null;
    spanId = null;
  }

  /** Begins one that is new, or has been reset. */
  protected final void open() {
    long now = home.transfers().now();
    startNanos = now;
    progressNanos = now;
    postNanos = Records.NOT_POSTED;
    place = ENTERING;
    // Release pairs with the reads in place and tryAbandon, and with the swap in end.
    PLACE.setRelease(this, enter(now));
  }

  private int enter(long now) {
    int place = home.enter(this);
    if (place < 0) {
      home.transfers().countUnwatched();
      crowd = home.join(now);
      place = CROWD;
    }
    // After entering; see OpenTransfers.tryClose.
    if (home.isClosed()) {
      leave(place);
      home = home.transfers().peerless();
      return enter(now);
    }
    return place;
  }

  private void leave(int place) {
    if (place >= 0) {
      home.leave(place);
    } else if (place == CROWD && crowd != null) {
      crowd.leave();
    }
  }

  private int place() {
    // Acquire pairs with each release and swap of the place.
    return (int) PLACE.getAcquire(this);
  }

  protected final boolean hasEnded() {
    return place() == ENDED;
  }

  /** Names it in the list of transfers. */
  protected final void name(@Nullable String id) {
    this.id = id == null ? null : Text.cut(id, ListedTransfer.MAX_ID_LENGTH);
  }

  /** Only their length is checked here, since few transfers are ever listed. */
  protected final void traceWith(@Nullable String traceId, @Nullable String spanId) {
    this.traceId = traceId == null || traceId.length() > MAX_TRACE_LENGTH ? null : traceId;
    this.spanId = spanId == null || spanId.length() > MAX_TRACE_LENGTH ? null : spanId;
  }

  protected final void markPosted() {
    if (postNanos == Records.NOT_POSTED && !hasEnded()) {
      postNanos = Math.max(0, home.transfers().now() - startNanos);
    }
  }

  /** Counts bytes, which are not negative, and begins a new wait. */
  protected final void progress(Direction way, long bytes) {
    int place = place();
    if (place == ENDED) {
      return;
    }
    if (way == Direction.TX) {
      if ((long) SENT.getAndAdd(this, bytes) + bytes < 0) {
        SENT.setVolatile(this, Long.MAX_VALUE);
      }
    } else if ((long) RECEIVED.getAndAdd(this, bytes) + bytes < 0) {
      RECEIVED.setVolatile(this, Long.MAX_VALUE);
    }
    long now = home.transfers().aboutNow((long) PROGRESS.getOpaque(this));
    PROGRESS.setOpaque(this, now); // Pairs with quietNanos, and with the read above.
    // Release pairs with the acquire in waitNanos: the end of a pause is never taken for a wait.
    IDLE.setRelease(this, false);
    if (place < 0) {
      progressOutsideSlots(place, now);
    }
  }

  /** One that moves was not leaked and may yet get stuck, so it looks for a slot again. */
  private void progressOutsideSlots(int place, long now) {
    // Both pair with the swap in takePlace: an ending in between leaves the new place to us.
    if (place != ENTERING && PLACE.compareAndSet(this, place, ENTERING)) {
      Crowd own = crowd;
      int entered =
          place == CROWD && own != null && !own.isDisbanded() ? promote(own, now) : enter(now);
      if (!PLACE.compareAndSet(this, ENTERING, entered)) {
        leave(entered);
      }
    }
  }

  private int promote(Crowd own, long now) {
    int slot = home.enter(this);
    if (slot < 0) {
      own.progressed(now);
      return CROWD;
    }
    own.leave(); // After entering; see OpenTransfers.isEmpty.
    return slot;
  }

  protected final void markIdle() {
    IDLE.setRelease(this, true); // Pairs with the acquire in waitNanos.
    if (place() == CROWD && crowd != null) {
      crowd.idled();
    }
  }

  /** Ends it as done, or for this cause. Only the first ending counts. */
  protected final void end(@Nullable Cause cause) {
    int place = takePlace();
    if (place == ENDED) {
      return;
    }
    try {
      long now = home.transfers().now();
      long nanos = Math.max(0, now - startNanos);
      EndedTransfers ended = home.transfers().ended();
      if (cause == null) {
        boolean tx = direction == Direction.TX;
        recordDone(
            home.totals(), tx ? sent() : received(), tx ? received() : sent(), postNanos, nanos);
        ended.done(this, nanos, now);
      } else {
        recordFailure(home.totals(), cause, bytes());
        ended.failed(this, cause, nanos, now);
      }
      home.used(now);
    } finally {
      leave(place); // Last; see Peers.view.
    }
  }

  /** Ends it, and records nothing. */
  protected final void forget() {
    leave(takePlace());
  }

  private int takePlace() {
    return hasEnded() ? ENDED : (int) PLACE.getAndSet(this, ENDED);
  }

  /** Takes its place from it, if it is still there and has expired. */
  final boolean tryAbandon(int place, long now) {
    return home.transfers().hasExpired(quietNanos(now))
        && PLACE.compareAndSet(this, place, ABANDONED);
  }

  final long waitNanos(long now) {
    // Acquire pairs with the releases in progress and markIdle.
    return (boolean) IDLE.getAcquire(this) ? 0 : quietNanos(now);
  }

  private long quietNanos(long now) {
    return Math.max(0, now - (long) PROGRESS.getOpaque(this)); // Pairs with progress.
  }

  // These two pair with the adds in progress. A sum is negative between its wrap and its repair.

  private long sent() {
    return saturated((long) SENT.getAcquire(this));
  }

  private long received() {
    return saturated((long) RECEIVED.getAcquire(this));
  }

  private long bytes() {
    return saturated(sent() + received());
  }

  private static long saturated(long sum) {
    return sum < 0 ? Long.MAX_VALUE : sum;
  }

  /** Returns what the list shows of it, as it is now. */
  final Facts facts() {
    return new Facts(home.key(), direction, bytes(), id, traceId, spanId, serial);
  }

  final ListedTransfer listed(Labels agent, long now, long waitNanos, LongSupplier serials) {
    if (serial == 0) {
      serial = serials.getAsLong();
    }
    long nanos = Math.max(waitNanos, now - startNanos);
    return facts().describe(agent).open(Records.micros(nanos), Records.micros(waitNanos)).build();
  }

  /** A copy of a transfer's details. Its serial is 0 if it has not been listed. */
  record Facts(
      Key peer,
      Direction direction,
      long bytes,
      @Nullable String id,
      @Nullable String traceId,
      @Nullable String spanId,
      long serial) {
    ListedTransfer.Builder describe(Labels agent) {
      return ListedTransfer.builder(agent, peer.backend(), peer.text(), direction)
          .serial(serial)
          .bytes(bytes)
          .id(id)
          .trace(traceId, spanId);
    }
  }
}
