package io.weir.testkit;

import io.weir.spi.Descriptor;
import io.weir.spi.Direction;
import io.weir.spi.ErrorStatus;
import io.weir.spi.EventCursor;
import io.weir.spi.EventType;
import io.weir.spi.FineBuckets;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import io.weir.spi.Unit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/**
 * An agent with no threads and no queue, so that a test decides what each snapshot and each batch
 * of raw events holds. NIXL's series start at zero. Any thread may use it.
 */
public final class FakeAgent implements SnapshotSource {
  private static final double[] BOUNDS = {
    10, 25, 50, 100, 250, 500, 1e3, 2.5e3, 5e3, 1e4, 2.5e4, 5e4, 1e5, 2.5e5, 5e5, 1e6, 5e6, 1e7
  };
  private static final Histogram EMPTY =
      Histogram.of(BOUNDS, new long[BOUNDS.length + 1], 0)
          .withValues(new long[BOUNDS.length + 1], FineBuckets.EMPTY, 0);

  private final Labels labels;
  private final long start = Snapshot.now();
  private final Snapshot.Builder totals = Snapshot.builder();
  private final List<Call> unread = new ArrayList<>();
  private final Map<Labels, Peer> peers = new LinkedHashMap<>();
  private long peersStart = start;
  private long missed;

  /** Returns an agent of this name on the host {@code test-host}. */
  public FakeAgent(String name) {
    this(Labels.of(Labels.HOSTNAME, "test-host").with(Labels.AGENT_NAME, name));
  }

  /** Returns an agent whose series all carry these labels. */
  public FakeAgent(Labels labels) {
    this.labels = labels;
    for (EventType type : EventType.values()) {
      count(type, 0);
      Metrics.histogramOf(type).ifPresent(family -> totals.add(family, labels, start, EMPTY));
    }
  }

  /** Returns the labels of the agent itself. */
  public Labels labels() {
    return labels;
  }

  /** Records a transfer with no peer. */
  public FakeAgent transfer(Direction direction, long bytes, long postMicros, long totalMicros) {
    return transfer(Labels.EMPTY, direction, bytes, postMicros, totalMicros);
  }

  /** Records a transfer, given the {@code backend} and {@code peer} labels of its peer. */
  public synchronized FakeAgent transfer(
      Labels peer, Direction direction, long bytes, long postMicros, long totalMicros) {
    if (peer.size() > 0) {
      Labels link = labels.with(peer).with(Labels.DIRECTION, direction.label());
      Peer own = peers.computeIfAbsent(peer, unused -> new Peer(peersStart, Snapshot.builder()));
      own.totals().add(Metrics.PEER_BYTES, link, own.start(), bytes);
      own.totals().add(Metrics.PEER_REQUESTS, link, own.start(), 1);
      own.totals()
          .add(Metrics.PEER_XFER_TIME_HISTOGRAM, link, own.start(), histogram(totalMicros, true));
    }
    return call(
        peer,
        new Event(EventType.XFER_POST_TIME, postMicros),
        new Event(EventType.XFER_TIME, totalMicros),
        new Event(direction.bytes(), bytes),
        new Event(direction.requests(), 1));
  }

  /** Records one event by itself, such as a memory registration. */
  public FakeAgent event(EventType type, long value) {
    return call(Labels.EMPTY, new Event(type, value));
  }

  /** Records an error. */
  public FakeAgent error(ErrorStatus status) {
    return event(status.event(), 1);
  }

  /** Records this many calls of every kind, with values that reach every bucket. */
  public FakeAgent work(Random random, int calls) {
    for (int i = 0; i < calls; i++) {
      long bytes = random.nextLong(1L << random.nextInt(36));
      long micros = random.nextLong(1L << random.nextInt(26));
      Direction direction = random.nextBoolean() ? Direction.TX : Direction.RX;
      Labels peer = Labels.of(Labels.BACKEND, "tcp").with(Labels.PEER, "node-" + random.nextInt(2));
      switch (random.nextInt(8)) {
        case 0 -> event(EventType.MEMORY_REGISTERED, bytes);
        case 1 -> event(EventType.MEMORY_DEREGISTERED, bytes);
        case 2 -> error(ErrorStatus.values()[random.nextInt(ErrorStatus.values().length)]);
        case 3, 4 -> transfer(peer, direction, bytes, micros / 3, micros);
        default -> transfer(direction, bytes, micros / 3, micros);
      }
    }
    return this;
  }

  /** Adds to a counter, sets a gauge or observes a value in a histogram, with no raw event. */
  public synchronized FakeAgent add(Descriptor family, long value) {
    return add(family, Labels.EMPTY, value);
  }

  /** Does the same for the series that has these labels besides the agent's. */
  public synchronized FakeAgent add(Descriptor family, Labels own, long value) {
    if (family.kind() == Descriptor.Kind.HISTOGRAM) {
      totals.add(
          family, labels.with(own), start, histogram(value, family.unit() == Unit.MICROSECONDS));
    } else {
      totals.add(family, labels.with(own), start, value);
    }
    return this;
  }

  /** Sets a gauge to a value that may have a fraction. */
  public synchronized FakeAgent gauge(Descriptor family, Labels own, double value) {
    totals.addGauge(family, labels.with(own), start, value);
    return this;
  }

  /** Puts a transfer in the list. It counts in no total. */
  public synchronized FakeAgent list(ListedTransfer transfer) {
    totals.add(transfer);
    return this;
  }

  /** Removes the series of a peer's transfers. If it returns, they start from zero, and later. */
  public synchronized FakeAgent retire(Labels peer) {
    peers.remove(peer);
    peersStart = Math.max(peersStart + 1, Snapshot.now());
    return this;
  }

  /** Turns the unread events into missed ones, as a full lane does. They stay in the totals. */
  public synchronized FakeAgent overflow() {
    missed += unread.stream().mapToLong(call -> call.events().size()).sum();
    unread.clear();
    return this;
  }

  /** Returns the calls since the previous batch. */
  public synchronized EventCursor events() {
    var batch = new Batch(List.copyOf(unread), missed);
    unread.clear();
    missed = 0;
    return batch;
  }

  @Override
  public synchronized Snapshot snapshot() {
    Snapshot.Builder all = Snapshot.builder().addAll(totals.build());
    peers.values().forEach(peer -> all.addAll(peer.totals().build()));
    return all.build();
  }

  /** Returns the labels that tell an event's counter from others of its family. */
  static Labels counterLabels(EventType type) {
    return type.status().map(s -> Labels.of(Labels.STATUS, s.label())).orElse(Labels.EMPTY);
  }

  private synchronized FakeAgent call(Labels peer, Event... events) {
    for (Event event : events) {
      count(event.type(), event.value());
      Metrics.histogramOf(event.type()).ifPresent(family -> add(family, event.value()));
    }
    unread.add(new Call(peer, List.of(events)));
    return this;
  }

  private void count(EventType type, long value) {
    totals.add(Metrics.counterOf(type), labels.with(counterLabels(type)), start, value);
    Metrics.gaugeOf(type).ifPresent(gauge -> totals.add(gauge, labels, start, value));
  }

  private static Histogram histogram(long value, boolean withFine) {
    int bucket = 0;
    while (bucket < BOUNDS.length && (double) value > BOUNDS[bucket]) {
      bucket++;
    }
    long[] counts = new long[BOUNDS.length + 1];
    counts[bucket] = 1;
    FineBuckets fine =
        value == 0
            ? FineBuckets.of(1, 0, new long[0])
            : FineBuckets.of(0, FineBuckets.indexOf(value), new long[] {1});
    return EMPTY.withValues(counts, withFine ? fine : null, value);
  }

  private record Peer(long start, Snapshot.Builder totals) {}

  private record Event(EventType type, long value) {}

  private record Call(Labels peer, List<Event> events) {}

  private static final class Batch implements EventCursor {
    private final List<Call> calls;
    private final long missed;
    private int at = -1;

    Batch(List<Call> calls, long missed) {
      this.calls = calls;
      this.missed = missed;
    }

    @Override
    public boolean next() {
      return ++at < calls.size();
    }

    @Override
    public int size() {
      return calls.get(at).events().size();
    }

    @Override
    public EventType type(int index) {
      return calls.get(at).events().get(index).type();
    }

    @Override
    public long value(int index) {
      return calls.get(at).events().get(index).value();
    }

    @Override
    public Labels peer() {
      return calls.get(at).peer();
    }

    @Override
    public long missed() {
      return missed;
    }
  }
}
