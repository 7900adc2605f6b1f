package io.weir.core.internal.transfer;

import io.weir.core.internal.totals.PeerTotals;
import io.weir.core.internal.totals.Records;
import io.weir.core.internal.totals.VarHandles;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.Fault;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Text;
import io.weir.spi.TransferChooser.Candidate;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * A transfer from its start to its end. Any thread may call any method, and none waits.
 *
 * <p>One word, its place, says where it is counted. Whoever swaps a place out of that word must
 * free it, so of two endings, or of an ending and an expiry, exactly one does.
 *
 * <pre>
 *   ENDED ─open─► ENTERING ─► a slot ─expiry─► EXPIRED
 *                          └► UNWATCHED ─idle─► UNWATCHED_IDLE
 * </pre>
 *
 * <p>An idle one that another takes the slot of goes to UNWATCHED_IDLE. An ending leads from any
 * place to ENDED, and progress from any but a slot back to ENTERING.
 */
@SuppressWarnings("UnusedVariable") // Several fields are read only through their handles.
public abstract class OpenTransfer {
  private static final VarHandle PLACE = VarHandles.field(MethodHandles.lookup(), "place");
  private static final VarHandle PROGRESS =
      VarHandles.field(MethodHandles.lookup(), "progressNanos");
  private static final VarHandle AWAITED = VarHandles.field(MethodHandles.lookup(), "awaited");
  private static final VarHandle BEGINNERS =
      VarHandles.field(MethodHandles.lookup(), "beginnersBytes");
  private static final VarHandle SENT = VarHandles.field(MethodHandles.lookup(), "sent");
  private static final VarHandle RECEIVED = VarHandles.field(MethodHandles.lookup(), "received");

  // A slot's place is not negative.
  private static final int UNWATCHED = -1;
  private static final int UNWATCHED_IDLE = -2;
  private static final int EXPIRED = -3;
  private static final int ENTERING = -4;
  private static final int ENDED = -5;

  // Whom it waits for.
  static final byte PEER = 0;
  static final byte NOBODY = 1;
  static final byte SELF = 2;

  private static final int MAX_TRACE_LENGTH = 32;

  private final Direction direction;
  private int place = ENDED;

  // Set while ENTERING, and published by the place that follows.
  private TransferSlots home;
  private @Nullable UnwatchedTransfers unwatched;

  private long startNanos;
  private long progressNanos;
  private long postNanos;
  private byte awaited;
  private boolean serving;

  // The thread that began it usually moves all its bytes, and needs no atomic add for them.
  private @Nullable Thread beginner;
  private long beginnersBytes;
  private long sent;
  private long received;

  // Strings are immutable, so a snapshot that races sees either the old one or the new.
  private @Nullable String id;
  private @Nullable String traceId;
  private @Nullable String spanId;
  private long serial;

  /** Makes one that has not begun. */
  protected OpenTransfer(TransferSlots home, Direction direction) {
    this.home = home;
    this.direction = direction;
  }

  /** Records a completed transfer. The other bytes went against its direction. */
  protected abstract void recordDone(
      @Nullable PeerTotals peer, long bytes, long otherBytes, long postNanos, long nanos);

  protected abstract void recordIncomplete(
      @Nullable PeerTotals peer, Cause cause, @Nullable Fault fault, long bytes, long nanos);

  public final Direction direction() {
    return direction;
  }

  public final boolean isServing() {
    return serving;
  }

  public final long startNanos() {
    return startNanos;
  }

  public final @Nullable String id() {
    return id;
  }

  public final @Nullable String traceId() {
    return traceId;
  }

  public final @Nullable String spanId() {
    return spanId;
  }

  /** Makes one that has ended as good as new. No other thread may be using it. */
  protected final void reset() {
    awaited = PEER;
    beginnersBytes = 0;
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
    Thread caller = Thread.currentThread();
    if (beginner != caller) { // Storing a reference in a reused handle costs a fence under G1.
      beginner = caller;
    }
    startNanos = now;
    progressNanos = now;
    postNanos = Records.NOT_POSTED;
    place = ENTERING;
    // Release pairs with the reads in place and tryExpire, and with the swap in end.
    PLACE.setRelease(this, enter(now));
  }

  private int enter(long now) {
    int place = home.enter(this);
    if (place < 0) {
      home.transfers().countUnwatched();
      unwatched = home.join(now);
      place = UNWATCHED;
    }
    // After entering; see TransferSlots.tryClose.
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
    } else if (place == UNWATCHED && unwatched != null) {
      unwatched.leave();
    } else if (place == UNWATCHED_IDLE && unwatched != null) {
      unwatched.leave();
      unwatched.resumed();
    } else if (place == EXPIRED) {
      home.expiredShowedLife();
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
    this.id = id == null ? null : Text.abbreviate(id, ListedTransfer.MAX_ID_LENGTH);
  }

  /** Only their length is checked here, since few transfers are ever listed. */
  protected final void traceWith(@Nullable String traceId, @Nullable String spanId) {
    this.traceId = traceId == null || traceId.length() > MAX_TRACE_LENGTH ? null : traceId;
    this.spanId = spanId == null || spanId.length() > MAX_TRACE_LENGTH ? null : spanId;
  }

  public final void posted() {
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
    if (way == direction && beginner == Thread.currentThread()) {
      BEGINNERS.setRelease(this, saturated(beginnersBytes + bytes)); // Pairs with ownBytes.
    } else if (way == Direction.TX) {
      if ((long) SENT.getAndAdd(this, bytes) + bytes < 0) {
        SENT.setVolatile(this, Long.MAX_VALUE);
      }
    } else if ((long) RECEIVED.getAndAdd(this, bytes) + bytes < 0) {
      RECEIVED.setVolatile(this, Long.MAX_VALUE);
    }
    long now = home.transfers().now();
    PROGRESS.setOpaque(this, now); // Pairs with quietNanos.
    // Release pairs with the acquire in awaited: the end of a pause is never taken for a wait.
    AWAITED.setRelease(this, PEER);
    if (place < 0) {
      progressOutsideSlots(place, now);
    }
  }

  /** One that moves was not leaked and may yet get stuck, so it looks for a slot again. */
  private void progressOutsideSlots(int place, long now) {
    // Both pair with the swap in takePlace: an ending in between leaves the new place to us.
    if (place != ENTERING && PLACE.compareAndSet(this, place, ENTERING)) {
      UnwatchedTransfers own = unwatched;
      if (place == UNWATCHED_IDLE && own != null) {
        own.progressed(now); // First, so that the end of its pause is not taken for a wait.
        own.resumed();
      } else if (place == EXPIRED) {
        home.expiredShowedLife();
      }
      int entered =
          place != EXPIRED && own != null && !own.isDisbanded() ? promote(own, now) : enter(now);
      if (!PLACE.compareAndSet(this, ENTERING, entered)) {
        leave(entered);
      }
    }
  }

  private int promote(UnwatchedTransfers own, long now) {
    int slot = home.enter(this);
    if (slot < 0) {
      own.progressed(now);
      return UNWATCHED;
    }
    own.leave(); // After entering; see TransferSlots.isEmpty.
    return slot;
  }

  protected final String backend() {
    return home.key().backend();
  }

  protected final void markServing() {
    serving = true;
    home.markClient();
  }

  public final void busy() {
    if (awaited() != SELF) {
      progress(direction, 0);
      sparePeer(SELF);
    }
  }

  public final void idle() {
    sparePeer(NOBODY);
  }

  /** The unwatched wait as one, and only for the peer, so among them a busy one counts as idle. */
  private void sparePeer(byte whom) {
    AWAITED.setRelease(this, whom); // Pairs with the acquire in awaited.
    UnwatchedTransfers own = place() == UNWATCHED ? unwatched : null;
    // Pairs with the swaps in takePlace and progressOutsideSlots, whose winner counts it as
    // resumed.
    if (own != null && PLACE.compareAndSet(this, UNWATCHED, UNWATCHED_IDLE)) {
      own.idled();
    }
  }

  /** Ends it as done, or for this cause. Only the first ending counts. */
  protected final void finish(@Nullable Cause cause, @Nullable Fault fault) {
    int place = takePlace();
    if (place == ENDED) {
      return;
    }
    try {
      long now = home.transfers().now();
      long nanos = Math.max(0, now - startNanos);
      NotableTransfers ended = home.transfers().ended();
      if (cause == null) {
        recordDone(home.totals(), ownBytes(), otherBytes(), postNanos, nanos);
        ended.done(this, nanos, now);
        home.completed(startNanos);
      } else {
        recordIncomplete(home.totals(), cause, fault, bytes(), nanos);
        if (fault != Fault.NONE) { // Answers would push the failures off the list.
          ended.failed(this, cause, nanos, now);
        }
      }
      home.used(now);
    } finally {
      leave(place); // Last; see Peers.view.
    }
  }

  /** Ends it, and records nothing. */
  public final void discard() {
    leave(takePlace());
  }

  private int takePlace() {
    return hasEnded() ? ENDED : (int) PLACE.getAndSet(this, ENDED);
  }

  /** Takes its place from it, if it is still there and has expired. */
  final boolean tryExpire(int place, long now) {
    return home.transfers().hasExpired(quietNanos(now))
        && PLACE.compareAndSet(this, place, EXPIRED);
  }

  /** Frees its slot and joins the unwatched, if it is idle and still there. */
  final boolean tryVacate(TransferSlots slots, int slot) {
    // Both pair with the swap in takePlace: an ending in between leaves the new place to us.
    if (awaited() != NOBODY || !PLACE.compareAndSet(this, slot, ENTERING)) {
      return false;
    }
    slots.transfers().countUnwatched();
    UnwatchedTransfers joined = slots.joinIdle();
    unwatched = joined;
    slots.leave(slot); // After joining; see TransferSlots.isEmpty.
    if (!PLACE.compareAndSet(this, ENTERING, UNWATCHED_IDLE)) {
      joined.leave();
      joined.resumed();
    }
    return true;
  }

  final byte awaited() {
    return (byte) AWAITED.getAcquire(this); // Pairs with the releases in progress and sparePeer.
  }

  final long quietNanos(long now) {
    return Math.max(0, now - (long) PROGRESS.getOpaque(this)); // Pairs with progress.
  }

  // These two pair with the writes in progress. A sum is negative between its wrap and its repair.

  private long ownBytes() {
    long others =
        direction == Direction.TX ? (long) SENT.getAcquire(this) : (long) RECEIVED.getAcquire(this);
    return saturated(saturated(others) + (long) BEGINNERS.getAcquire(this));
  }

  private long otherBytes() {
    return saturated(
        direction == Direction.TX
            ? (long) RECEIVED.getAcquire(this)
            : (long) SENT.getAcquire(this));
  }

  final long bytes() {
    return saturated(ownBytes() + otherBytes());
  }

  private static long saturated(long sum) {
    return sum < 0 ? Long.MAX_VALUE : sum;
  }

  /** Copies what the list shows of it, as it is now. */
  final void copyTo(TransferDetails details) {
    details.peer = home.key();
    details.direction = direction;
    details.bytes = bytes();
    details.id = id;
    details.traceId = traceId;
    details.spanId = spanId;
    details.serial = serial;
  }

  final Candidate candidate(Labels agent, boolean isIdle, long now) {
    long waitNanos = isIdle ? 0 : quietNanos(now);
    long nanos = Math.max(waitNanos, now - startNanos);
    return new Candidate(
        waitNanos,
        nanos,
        () -> describe(agent).open(Records.micros(nanos), Records.micros(waitNanos)).build());
  }

  private ListedTransfer.Builder describe(Labels agent) {
    if (serial == 0) {
      serial = home.transfers().nextSerial();
    }
    var details = new TransferDetails();
    copyTo(details);
    return details.describe(agent);
  }
}
