package io.weir.core.internal.queue;

import io.weir.core.internal.totals.AgentTotals;
import io.weir.core.internal.totals.Aggregation;
import io.weir.core.internal.totals.PeerTotals;
import io.weir.core.internal.totals.Stripe;
import io.weir.spi.Figures;
import io.weir.spi.Metrics;
import io.weir.spi.Problems;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All the lanes of one agent, and the sum of their totals.
 *
 * <p>A recorder has a lane of its own, which outlives it, since that holds part of the totals.
 * Other calls share a fixed set. Half of those are owned, each by the first living thread whose id
 * picks it. Any further thread claims one of the other half as a {@link Stripe}, for one record; if
 * all are taken, it adds to the atomic overflow totals. The usual multi-producer ring, which claims
 * a slot and not the lane, would share one cache line among all producers.
 */
public final class Lanes {
  /** What was recorded up to some moment, in totals that no other thread writes. */
  public record Sum(AgentTotals totals, long queued, long overflowed) {}

  private final Aggregation aggregation;
  private final int capacity;
  private final int recorderLimit;
  private final AgentTotals overflow;
  private final Lane[] owned;
  private final Lane[] claimed;

  // Replaced whole, so that making a recorder waits for no drain and a drain needs no iterator.
  private volatile Lane[] all = {};

  // Guarded by this. A lane's last values move here, or an idle lane's would hide a later one.
  private final AgentTotals gauges;

  // The recorders' lanes that are not in use. Its monitor guards it, these counts and a new lane.
  private final Deque<Lane> spare = new ArrayDeque<>();
  private volatile int taken;
  private volatile long refused;

  /** The count is that of each half of the shared lanes. It and the capacity are powers of two. */
  public Lanes(int count, int capacity, int recorderLimit, Aggregation aggregation) {
    this.aggregation = aggregation;
    this.capacity = capacity;
    this.recorderLimit = recorderLimit;
    overflow = aggregation.forAnyThread();
    gauges = aggregation.compact();
    owned = Stream.generate(this::newLane).limit(count).toArray(Lane[]::new);
    claimed = Stream.generate(this::newLane).limit(count).toArray(Lane[]::new);
  }

  private Lane newLane() {
    var lane = new Lane(capacity, aggregation, overflow);
    all = Stream.concat(Stream.of(all), Stream.of(lane)).toArray(Lane[]::new);
    return lane;
  }

  /** Returns the highest {@link Lane#number} that there can be. */
  public int most() {
    return owned.length + claimed.length + recorderLimit;
  }

  /** Returns the shared lane that the calling thread may try to own. */
  public Lane ofThread() {
    return owned[(int) Thread.currentThread().getId() & (owned.length - 1)];
  }

  /** Takes one of the records of a thread that owns no lane. */
  public void put(int kind, long value, long postNanos, long nanos, @Nullable PeerTotals peer) {
    Lane lane = Stripe.claimAny(claimed);
    if (lane == null) {
      overflow.add(kind, value, postNanos, nanos);
      if (peer != null) {
        peer.add(Aggregation.SHARED_WRITER, kind, value, postNanos, nanos);
      }
      return;
    }
    try {
      lane.put(kind, value, postNanos, nanos, peer);
    } finally {
      lane.unclaim();
    }
  }

  /** Returns a lane for a recorder, or null if that must make do with the shared ones. */
  public @Nullable Lane take() {
    synchronized (spare) {
      if (taken >= recorderLimit) {
        refused++;
        return null;
      }
      taken++;
      return spare.isEmpty() ? newLane() : spare.pop();
    }
  }

  public void giveBack(Lane lane) {
    synchronized (spare) {
      lane.disown();
      spare.push(lane);
      taken--;
    }
  }

  /** Empties the lanes that their producers have left part full, without allocating. */
  public synchronized void drain() {
    for (Lane lane : all) {
      lane.drain();
      gauges.takeGauges(lane.queued());
      lane.forgetEndedOwner();
    }
    gauges.takeGauges(overflow);
  }

  /** Returns everything recorded before this call began. */
  public synchronized Sum sum() {
    drain();
    AgentTotals sum = aggregation.compact();
    sum.addAll(overflow);
    long overflowed = sum.records();
    all().forEach(lane -> sum.addAll(lane.queued()));
    sum.addAll(gauges);
    return new Sum(sum, sum.records() - overflowed, overflowed);
  }

  List<Lane> all() {
    return List.of(all);
  }

  public void watch(Problems problems) {
    if (refused > 0 && recorderLimit > 0) {
      problems.warn(
          "Some recorders have no lane of their own; they are exact, but slower. Close recorders"
              + " that are no longer used, or raise recorder.limit.");
    }
  }

  public void appendTo(Figures.Builder agent) {
    agent.add(Metrics.RECORDERS, taken).add(Metrics.RECORDERS_SHARED, refused);
  }
}
