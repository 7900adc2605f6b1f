package io.weir.core.internal.queue;

import io.weir.core.internal.aggregate.Accumulator;
import io.weir.core.internal.aggregate.Aggregation;
import io.weir.core.internal.aggregate.Homes;
import io.weir.core.internal.aggregate.PeerTotals;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A fixed set of lanes for any number of threads. A thread claims a lane with one compare-and-set,
 * acts as its only producer for one record, and lets it go.
 *
 * <p>Nobody waits for a claim. A thread that finds one taken moves to the next lane and stays
 * there, so busy threads settle on lanes of their own; if all are taken, it adds to atomic totals.
 * A producer paused in mid-record therefore stops nobody and hides nothing. The usual
 * multi-producer ring, which claims a slot and not the lane, would leave a hole for the drain to
 * work around, and need an atomic add for every word of an overflowing record.
 */
public final class SharedLanes {
  private final Homes homes = new Homes();
  private final Lane[] lanes;
  private final Accumulator contended;

  /** Both numbers are powers of two. */
  public SharedLanes(int count, int capacity, Aggregation aggregation) {
    lanes = new Lane[count];
    Arrays.setAll(lanes, i -> new Lane(capacity, aggregation));
    contended = aggregation.forAnyThread();
  }

  public void put(long first, long second, long third, @Nullable PeerTotals peer) {
    Lane lane = lanes[homes.among(lanes.length)];
    if (!lane.tryClaim()) {
      lane = claimAnother();
      if (lane == null) {
        Records.addTo(first, second, third, peer, contended);
        return;
      }
    }
    try {
      lane.put(first, second, third, peer);
    } finally {
      lane.unclaim();
    }
  }

  private @Nullable Lane claimAnother() {
    int home = homes.among(lanes.length);
    for (int step = 1; step <= lanes.length; step++) {
      int index = (home + step) & (lanes.length - 1);
      if (lanes[index].tryClaim()) {
        homes.settle(index);
        return lanes[index];
      }
    }
    return null;
  }

  List<Lane> lanes() {
    return List.of(lanes);
  }

  /** Returns the totals of the records that found every lane claimed. */
  Accumulator contended() {
    return contended;
  }
}
