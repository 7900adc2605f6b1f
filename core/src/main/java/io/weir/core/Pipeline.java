package io.weir.core;

import io.weir.core.internal.aggregate.Aggregation;
import io.weir.core.internal.aggregate.DeclaredMetrics;
import io.weir.core.internal.aggregate.LabelValues;
import io.weir.core.internal.aggregate.PeerTotals;
import io.weir.core.internal.aggregate.Points;
import io.weir.core.internal.config.EventFilter;
import io.weir.core.internal.host.RawEvents;
import io.weir.core.internal.peer.Addresses;
import io.weir.core.internal.peer.OpenTransfers;
import io.weir.core.internal.peer.Peers;
import io.weir.core.internal.peer.Ticks;
import io.weir.core.internal.peer.Transfers;
import io.weir.core.internal.queue.Drain;
import io.weir.core.internal.queue.Lane;
import io.weir.core.internal.queue.LanePool;
import io.weir.core.internal.queue.Mailbox;
import io.weir.core.internal.queue.Records;
import io.weir.core.internal.queue.SharedLanes;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.EventType;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Problems;
import io.weir.spi.Setting;
import io.weir.spi.Settings;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One agent's way from recording calls to snapshots. It joins the internal packages together. */
final class Pipeline implements SnapshotSource, RawEvents, RecordedTransfer.Outlet {
  // The shared lanes together hold as much as this many recorders' lanes.
  private static final int SHARED_BUDGET = 4;

  private final long startEpochNanos = Snapshot.now();
  private final AtomicLong rejected = new AtomicLong();
  private final Labels labels;
  private final Problems problems;
  private final LongSupplier clock;
  private final int mailboxCapacity;
  private final Aggregation aggregation;
  private final SharedLanes shared;
  private final Drain drain;
  private final LanePool lanes;
  private final Transfers transfers;
  private final Peers peers;
  private final DeclaredMetrics declared;

  // The handle for any thread that finds no heap for its own. It never opens.
  private final RecordedTransfer standIn;

  // The calls to queue, by EventFilter's bits; none once closed. A stale read queues a record that
  // nothing reads, which is what a call just before the close does too.
  private int calls;
  private volatile @Nullable String lateCallWarning;

  // Written under its own lock, so that no snapshot can be ahead of the last one.
  private final Object snapshots = new Object();
  private volatile @Nullable Snapshot last;

  /** A pipeline that is not on takes no memory to speak of, and queues nothing. */
  Pipeline(
      Settings settings,
      Problems problems,
      Labels labels,
      PeerResolver resolver,
      LongSupplier clock,
      boolean on) {
    this.labels = labels;
    this.problems = problems;
    this.clock = clock;
    aggregation = aggregation(settings);
    calls = on ? aggregation.filter().calls() : 0;
    mailboxCapacity = powerOfTwo(settings.get(CoreSettings.MAILBOX_CAPACITY));
    int laneCapacity = powerOfTwo(settings.get(CoreSettings.LANE_CAPACITY));
    int cores = Runtime.getRuntime().availableProcessors();
    int count = powerOfTwo(Math.max(SHARED_BUDGET, Math.min(cores, 16)));
    int capacity = on ? Math.max(2, laneCapacity * SHARED_BUDGET / count) : 2;
    shared = new SharedLanes(count, capacity, aggregation);
    drain = new Drain(shared, aggregation);
    lanes =
        new LanePool(settings.get(CoreSettings.RECORDER_LIMIT), laneCapacity, aggregation, drain);
    transfers = new Transfers(clock, Setting.nanos(settings.get(CoreSettings.TRANSFER_EXPIRY)));
    var limits =
        new Peers.Limits(
            settings.get(CoreSettings.PEER_LIMIT),
            settings.get(CoreSettings.PEER_CACHE_SIZE),
            Setting.nanos(settings.get(CoreSettings.PEER_TTL)),
            Setting.nanos(settings.get(CoreSettings.PEER_GRACE)));
    peers = new Peers(limits, resolver::resolve, transfers, aggregation, drain);
    declared = new DeclaredMetrics(aggregation, settings.get(CoreSettings.METRIC_LIMIT), problems);
    standIn = new RecordedTransfer(this, transfers.peerless(), Direction.TX);
    last = on ? null : Snapshot.builder().build();
  }

  static Aggregation aggregation(Settings settings) {
    return new Aggregation(
        settings.get(CoreSettings.HISTOGRAM_BUCKETS_US),
        new EventFilter(settings.get(CoreSettings.ENABLED_METRICS)));
  }

  private static int powerOfTwo(int atLeast) {
    return Integer.highestOneBit(2 * atLeast - 1);
  }

  Drain drain() {
    return drain;
  }

  Ticks ticks() {
    return transfers.ticks();
  }

  /** Adds a record as a thread does that finds every shared lane claimed. */
  void rehearseContention() {
    aggregation.forAnyThread().transfer(0, 1, 1, 1, aggregation.peer(Labels.EMPTY));
  }

  DeclaredMetrics declared() {
    return declared;
  }

  /** Opens the peer at an address, or else the one of this name. */
  Peer peer(@Nullable String backend, @Nullable String text, boolean isAddress) {
    String label = LabelValues.of(backend);
    String given = text == null || text.isBlank() ? LabelValues.UNKNOWN : text;
    if (last != null) {
      String name = isAddress ? Addresses.host(given) : Addresses.withoutSecrets(given);
      return new Peer(label, LabelValues.of(name), null, null);
    }
    Peers.Lease lease = isAddress ? peers.atAddress(label, given) : peers.named(label, given);
    return new Peer(label, lease.name(), this, lease);
  }

  /** Returns a recorder with no lane, which any number of threads may use. */
  Recorder sharedRecorder() {
    return new Recorder(this, shared, null);
  }

  Recorder recorder() {
    return new Recorder(this, shared, last == null ? lanes.take() : null);
  }

  void giveBack(Lane lane) {
    lanes.giveBack(lane);
  }

  boolean takes(Direction transfer) {
    return takes(EventFilter.callOf(transfer));
  }

  boolean takes(EventType event) {
    return takes(event.id());
  }

  private boolean takes(int call) {
    if ((calls >>> call & 1) != 0) {
      return true;
    }
    String warning = lateCallWarning;
    if (warning != null) {
      lateCallWarning = null;
      problems.warn(warning); // No thread of ours is left to do it.
    }
    return false;
  }

  void warnOfLateCalls(String warning) {
    lateCallWarning = warning;
  }

  Transfer begin(@Nullable Peer peer, Direction direction) {
    OpenTransfers home = peer != null && peer.belongsTo(this) ? peer.openTransfers() : null;
    RecordedTransfer transfer;
    try {
      transfer = new RecordedTransfer(this, home == null ? transfers.peerless() : home, direction);
    } catch (OutOfMemoryError e) {
      transfer = standIn;
    }
    transfer.begin();
    return transfer;
  }

  @Override
  public boolean admits(Transfer transfer, Direction direction) {
    if (transfer == standIn) {
      aggregation.drop();
      return false;
    }
    if (last != null) {
      takes(direction); // For its warning.
      return false;
    }
    return true;
  }

  @Override
  public void done(
      @Nullable PeerTotals peer,
      Direction direction,
      long bytes,
      long otherBytes,
      long postNanos,
      long nanos) {
    if (takes(direction)) {
      shared.put(Records.firstOf(direction, bytes), nanos, postNanos, peer);
    }
    if (otherBytes > 0) {
      EventType other = direction == Direction.TX ? EventType.RX_BYTES : EventType.TX_BYTES;
      if (takes(other)) {
        shared.put(otherBytes, Records.secondOf(other), 0, peer);
      }
    }
  }

  @Override
  public void failed(@Nullable PeerTotals peer, Cause cause, long bytes) {
    if (takes(cause.status().event())) {
      shared.put(1, Records.secondOf(cause), bytes, peer);
    }
  }

  @Override
  public void reject() {
    rejected.incrementAndGet();
  }

  @Override
  public Mailbox openMailbox() {
    var mailbox = new Mailbox(mailboxCapacity, aggregation.filter(), Thread.currentThread());
    drain.attach(mailbox);
    return mailbox;
  }

  @Override
  public void drainNow() {
    synchronized (snapshots) {
      if (last == null) {
        drain.pass();
      }
    }
  }

  @Override
  public void closeMailbox(Mailbox mailbox) {
    drain.detach(mailbox);
  }

  /** Logs what recording calls could only count. Allocates nothing while all is well. */
  void watch() {
    if (rejected.get() > 0) {
      problems.warn(
          "Recording calls with a negative value or a null were left out. Take durations from"
              + " System.nanoTime(), and do not record the -1 that marks the end of a stream.");
    }
    if (aggregation.dropped() > 0) {
      problems.warn(
          "The heap was full when a transfer began or a series had to grow, so some values are"
              + " missing, and are counted as dropped. Raise -Xmx.");
    }
    if (clock instanceof GuardedClock guarded) {
      guarded.watch(problems);
    }
    lanes.watch(problems);
    peers.watch(problems);
    declared.watch();
  }

  @Override
  public Snapshot snapshot() {
    return take(drain::result, /* isLast= */ false);
  }

  /** Takes the last snapshot. Later calls record nothing. */
  void close() {
    peers.close();
    take(drain::lastResult, /* isLast= */ true);
    calls = 0;
  }

  private Snapshot take(Supplier<Drain.Result> drained, boolean isLast) {
    // The host's gauges are called under no lock of ours, so they may take their own.
    Snapshot.Builder gauges = Snapshot.builder();
    if (last == null) {
      declared.appendGaugesTo(new Points(gauges, labels, startEpochNanos));
    }
    synchronized (snapshots) {
      Snapshot snapshot = last;
      if (snapshot == null) {
        snapshot = build(drained).addAll(gauges.build()).build();
        last = isLast ? snapshot : null;
      }
      return snapshot;
    }
  }

  private Snapshot.Builder build(Supplier<Drain.Result> drained) {
    Peers.View view = peers.view(labels);
    Drain.Result result = drained.get();
    Snapshot.Builder snapshot = Snapshot.builder();
    var agent = new Points(snapshot, labels, startEpochNanos);
    result.totals().appendTo(agent);
    result.totals().appendSizesTo(agent);
    view.series().accept(agent);
    view.transfers().forEach(snapshot::add);
    agent
        .add(Metrics.EVENTS_DROPPED, aggregation.dropped())
        .add(Metrics.RECORDS_QUEUED, result.queued())
        .add(Metrics.RECORDS_OVERFLOWED, result.overflowed())
        .add(Metrics.RECORDS_REJECTED, rejected.get());
    lanes.appendTo(agent);
    declared.appendTo(agent);
    return snapshot;
  }
}
