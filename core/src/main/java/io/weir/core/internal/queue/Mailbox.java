package io.weir.core.internal.queue;

import io.weir.core.internal.aggregate.PeerTotals;
import io.weir.core.internal.config.EventFilter;
import io.weir.spi.EventCursor;
import io.weir.spi.EventType;
import io.weir.spi.Exporter;
import io.weir.spi.Labels;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Carries raw records from the drain to one exporter's thread, and counts what does not arrive. */
public final class Mailbox {
  // An exporter holds a batch's slots until it returns, so a batch must not be the whole ring.
  private static final int BATCH = 4096;

  private final Ring ring;
  private final long[] words;
  // By slot. The reader clears each, so a record with no peer stores nothing here.
  private final @Nullable Labels[] peers;
  private final EventFilter filter;
  private final Cursor cursor = new Cursor();
  private final AtomicLong skipped = new AtomicLong();
  private volatile Thread reader;

  // The drain's.
  private long refused;
  private long signalled;

  public Mailbox(int capacity, EventFilter filter, Thread reader) {
    this.ring = new Ring(capacity);
    this.words = new long[3 * capacity];
    this.peers = new Labels[capacity];
    this.filter = filter;
    this.reader = reader;
  }

  /** Makes the caller the reader, in place of one that has ended. */
  public void adopt() {
    reader = Thread.currentThread();
  }

  /** Drain only. */
  void put(long first, long second, long third, @Nullable PeerTotals peer) {
    if (!ring.hasRoom(1)) {
      refused += eventsIn(first, second, third);
    } else if (eventsIn(first, second, third) > 0) {
      int slot = ring.slot(ring.tail);
      words[3 * slot] = first;
      words[3 * slot + 1] = second;
      words[3 * slot + 2] = third;
      if (peer != null) {
        peers[slot] = peer.identity();
      }
      ring.publish(1);
    }
  }

  /** Drain only. Counts the events that overflowed their lanes, and wakes the reader for news. */
  void endPass(long overflowedEvents) {
    long lost = refused + overflowedEvents;
    if (lost > 0 || ring.tail != signalled) {
      skipped.addAndGet(lost);
      refused = 0;
      signalled = ring.tail;
      LockSupport.unpark(reader);
    }
  }

  /** Returns how many events the exporter has not received. */
  public long skipped() {
    return skipped.get();
  }

  /** Reader only. */
  public boolean hasNews() {
    return ring.published() > ring.head || skipped() > cursor.reported;
  }

  /**
   * Reader only. Hands over what is here now; a batch whose delivery throws is not offered again.
   */
  public void deliver(Exporter exporter) throws Exception {
    long published = ring.published();
    do {
      cursor.open(Math.min(published, ring.head + BATCH));
      try {
        exporter.events(cursor);
      } finally {
        cursor.close();
      }
    } while (ring.head < published);
  }

  /** Reader only. Counts what is left as skipped. */
  public void discard() {
    cursor.open(ring.published());
    cursor.close();
  }

  private int eventsIn(long first, long second, long third) {
    return Records.isTransfer(second) ? transferEvents(first, third).length : 1;
  }

  private EventType[] transferEvents(long first, long third) {
    return filter.transferEvents(Records.direction(first), /* posted= */ third >= 0);
  }

  private final class Cursor implements EventCursor {
    private long position;
    private long end;
    private long reported;
    private long missed;

    private long first;
    private long second;
    private long third;
    private @Nullable Labels peer;

    void open(long end) {
      this.end = end;
      missed = skipped() - reported;
      reported += missed;
    }

    void close() {
      long unread = 0;
      while (next()) {
        unread += size();
      }
      peer = null;
      ring.consumed(end);
      skipped.addAndGet(unread);
    }

    @Override
    public boolean next() {
      if (position == end) {
        return false;
      }
      int slot = ring.slot(position++);
      first = words[3 * slot];
      second = words[3 * slot + 1];
      third = words[3 * slot + 2];
      peer = peers[slot];
      if (peer != null) {
        peers[slot] = null;
      }
      return true;
    }

    @Override
    public int size() {
      return eventsIn(first, second, third);
    }

    @Override
    public EventType type(int index) {
      Objects.checkIndex(index, size());
      return Records.isTransfer(second)
          ? transferEvents(first, third)[index]
          : Records.event(second);
    }

    @Override
    public long value(int index) {
      return switch (type(index)) {
        case XFER_POST_TIME -> Records.micros(third);
        case XFER_TIME -> Records.micros(second);
        case TX_REQUESTS, RX_REQUESTS -> 1;
        default -> Records.value(first);
      };
    }

    @Override
    public Labels peer() {
      return peer == null ? Labels.EMPTY : peer;
    }

    @Override
    public long missed() {
      return missed;
    }
  }
}
