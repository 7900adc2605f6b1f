package io.weir.core.internal.queue;

import io.weir.core.internal.aggregate.Aggregation;
import io.weir.core.internal.aggregate.Points;
import io.weir.spi.Metrics;
import io.weir.spi.Problems;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** The lanes that recorders own. One outlives its recorder, since its overflow is in the totals. */
public final class LanePool {
  private final int limit;
  private final int capacity;
  private final Aggregation aggregation;
  private final Drain drain;

  private final Deque<Lane> spare = new ArrayDeque<>();
  private int taken;
  private volatile long refused;

  public LanePool(int limit, int capacity, Aggregation aggregation, Drain drain) {
    this.limit = limit;
    this.capacity = capacity;
    this.aggregation = aggregation;
    this.drain = drain;
  }

  /** Returns null if the caller must make do with the shared lanes. */
  public synchronized @Nullable Lane take() {
    Lane lane = taken >= limit ? null : spare.isEmpty() ? newLane() : spare.pop();
    if (lane == null) {
      refused = refused + 1;
    } else {
      taken++;
    }
    return lane;
  }

  private @Nullable Lane newLane() {
    try {
      var lane = new Lane(capacity, aggregation);
      drain.add(lane);
      return lane;
    } catch (OutOfMemoryError e) {
      return null; // The shared lanes are slower, but already paid for.
    }
  }

  /** The monitor also orders the last producer's writes to the lane before the next one's. */
  public synchronized void giveBack(Lane lane) {
    spare.push(lane);
    taken--;
  }

  public void watch(Problems problems) {
    if (refused > 0 && limit > 0) {
      problems.warn(
          "Some recorders have no lane of their own; they are exact, but slower. Close recorders"
              + " that are no longer used, or raise recorder.limit.");
    }
  }

  public synchronized void appendTo(Points agent) {
    agent.add(Metrics.RECORDERS, taken).add(Metrics.RECORDERS_SHARED, refused);
  }
}
