package io.weir.core.internal.queue;

import io.weir.core.internal.aggregate.Accumulator;
import io.weir.core.internal.aggregate.Aggregation;
import io.weir.core.internal.aggregate.PeerTotals;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;

/**
 * The consumer of every lane. It is a role and not a thread: the drain thread plays it in the
 * background, and a thread that wants a snapshot plays it itself and so need not wait for a turn.
 */
public final class Drain {
  // Keeping up with a smaller lane would take a whole core to spare its producer almost nothing.
  private static final int SMALLEST_CHASED = 256;

  // Fair, or a drain thread that never rests would starve a snapshot. Producers never take it.
  private final ReentrantLock lock = new ReentrantLock(true);

  private final PeerDirectory directory = new PeerDirectory();
  private final Aggregation aggregation;
  private final Accumulator totals;
  private final Accumulator contended;

  // Guarded by the lock, and replaced whole, so that a pass needs no iterator.
  private Lane[] lanes;
  private Mailbox[] mailboxes = {};
  private long overflowedEvents;

  public Drain(SharedLanes shared, Aggregation aggregation) {
    this.aggregation = aggregation;
    this.totals = aggregation.forWriter();
    this.contended = shared.contended();
    this.lanes = shared.lanes().toArray(Lane[]::new);
  }

  /** What was recorded up to some moment, in totals that no other thread writes. */
  public record Result(Accumulator totals, long queued) {
    public long overflowed() {
      return totals.records() - queued;
    }
  }

  /** Empties every lane, without allocating. Returns how full the fullest one was, from 0 to 1. */
  public double pass() {
    lock.lock();
    try {
      double fullest = 0;
      long overflowed = visit(contended);
      for (Lane lane : lanes) {
        double drained = lane.drainTo(totals, mailboxes, directory);
        fullest = Math.max(fullest, drained / Math.max(lane.capacity(), SMALLEST_CHASED));
        overflowed += visit(lane.overflow());
      }
      // A count that was read in mid-record may be short, and is made up in a later pass.
      overflowed = Math.max(overflowed, overflowedEvents);
      for (Mailbox mailbox : mailboxes) {
        mailbox.endPass(overflowed - overflowedEvents);
      }
      overflowedEvents = overflowed;
      return fullest;
    } finally {
      lock.unlock();
    }
  }

  private long visit(Accumulator overflow) {
    totals.takeGauges(overflow);
    return overflow.events();
  }

  /** Returns everything recorded before this call began. */
  public Result result() {
    lock.lock();
    try {
      pass();
      Accumulator sum = aggregation.compact();
      sum.addAll(totals);
      sum.addAll(contended);
      for (Lane lane : lanes) {
        sum.addAll(lane.overflow());
      }
      return new Result(sum, totals.records());
    } finally {
      lock.unlock();
    }
  }

  /** As {@link #result}, and ends every raw stream at the same record. */
  public Result lastResult() {
    lock.lock();
    try {
      Result last = result();
      mailboxes = new Mailbox[0];
      return last;
    } finally {
      lock.unlock();
    }
  }

  public void add(Lane lane) {
    locked(() -> lanes = append(lanes, lane));
  }

  /** Lets records name this peer. */
  public void add(PeerTotals peer) {
    locked(() -> directory.add(peer));
  }

  /** Forgets these peers, once the records that already name them have been added. */
  public void retire(List<PeerTotals> peers) {
    locked(
        () -> {
          pass();
          peers.forEach(directory::remove);
        });
  }

  /** Sends the mailbox every record from now on. */
  public void attach(Mailbox mailbox) {
    locked(
        () -> {
          pass();
          mailboxes = append(mailboxes, mailbox);
        });
  }

  public void detach(Mailbox mailbox) {
    locked(
        () -> mailboxes = Stream.of(mailboxes).filter(m -> m != mailbox).toArray(Mailbox[]::new));
  }

  private void locked(Runnable action) {
    lock.lock();
    try {
      action.run();
    } finally {
      lock.unlock();
    }
  }

  private static <T> T[] append(T[] array, T element) {
    T[] longer = Arrays.copyOf(array, array.length + 1);
    longer[array.length] = element;
    return longer;
  }
}
