package io.weir.core;

import io.weir.core.internal.declared.DeclaredMetrics;
import io.weir.core.internal.peer.AddressCache;
import io.weir.core.internal.peer.Addresses;
import io.weir.core.internal.peer.Peers;
import io.weir.core.internal.queue.Lane;
import io.weir.core.internal.queue.Lanes;
import io.weir.core.internal.stream.CallStream;
import io.weir.core.internal.stream.TransferStream;
import io.weir.core.internal.totals.AgentTotals;
import io.weir.core.internal.totals.Aggregation;
import io.weir.core.internal.totals.LabelValues;
import io.weir.core.internal.totals.OperationTotals;
import io.weir.core.internal.totals.PeerTotals;
import io.weir.core.internal.totals.Records;
import io.weir.core.internal.transfer.OpenTransfer;
import io.weir.core.internal.transfer.TransferSlots;
import io.weir.core.internal.transfer.TransferWatch;
import io.weir.spi.Agent;
import io.weir.spi.Direction;
import io.weir.spi.EventType;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Problems;
import io.weir.spi.Setting;
import io.weir.spi.Settings;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import io.weir.spi.TransferIds;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** One agent's way from recording calls to snapshots. It joins the internal packages together. */
final class Pipeline implements SnapshotSource {
  private static final int FEWEST_SHARED_LANES = 4;
  private static final int MOST_SHARED_LANES = 16;

  private final long startEpochNanos = Snapshot.now();
  private final AtomicLong rejected = new AtomicLong();
  private final Labels labels;
  private final Problems problems;
  private final Set<EventType> enabled;
  private final Lanes lanes;
  private final CallStream calls;
  private final TransferWatch transfers;
  private final AddressCache addresses;
  private final Peers peers;
  private final DeclaredMetrics declared;
  private final OperationTotals operations;

  // A bit for each kind of record to queue, and none once closed. A stale read queues a record that
  // nothing reads, as a call just before the close does too.
  private long kinds;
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
    enabled = CoreSettings.enabledEvents(settings);
    kinds = on ? Records.kindsWith(enabled) : 0;
    Aggregation aggregation = aggregation(settings);
    int laneCapacity =
        Math.min(powerOfTwo(settings.get(CoreSettings.LANE_CAPACITY)), AgentTotals.MAX_BATCH);
    int cores = Runtime.getRuntime().availableProcessors();
    int count = powerOfTwo(Math.max(FEWEST_SHARED_LANES, Math.min(cores, MOST_SHARED_LANES)));
    int recorderLimit = settings.get(CoreSettings.RECORDER_LIMIT);
    lanes = new Lanes(on ? count : 1, laneCapacity, recorderLimit, aggregation);
    transfers = new TransferWatch(clock, Setting.nanos(settings.get(CoreSettings.TRANSFER_EXPIRY)));
    calls = new CallStream(streamLimits(settings), labels, enabled, lanes.most(), transfers::now);
    long ttl = Setting.nanos(settings.get(CoreSettings.PEER_TTL));
    int cacheSize = settings.get(CoreSettings.PEER_CACHE_SIZE);
    addresses = new AddressCache(resolver::resolve, transfers::now, ttl, cacheSize);
    long grace = Setting.nanos(settings.get(CoreSettings.PEER_GRACE));
    peers = new Peers(aggregation, transfers, grace, settings.get(CoreSettings.PEER_LIMIT));
    declared = new DeclaredMetrics(aggregation, settings.get(CoreSettings.METRIC_LIMIT));
    operations = new OperationTotals(aggregation, settings.get(CoreSettings.METRIC_LIMIT));
    last = on ? null : Snapshot.builder().build();
  }

  static Aggregation aggregation(Settings settings) {
    return new Aggregation(settings.get(CoreSettings.HISTOGRAM_BUCKETS_US));
  }

  static TransferStream.Limits streamLimits(Settings settings) {
    return new TransferStream.Limits(
        powerOfTwo(settings.get(CoreSettings.MAILBOX_CAPACITY)),
        Setting.nanos(settings.get(CoreSettings.FINDINGS_STUCK_AFTER)),
        settings.get(CoreSettings.TRANSFER_IDS) == TransferIds.NONE);
  }

  private static int powerOfTwo(int atLeast) {
    return Integer.highestOneBit(2 * atLeast - 1);
  }

  Lanes lanes() {
    return lanes;
  }

  TransferStream stream() {
    return calls;
  }

  DeclaredMetrics declared() {
    return declared;
  }

  OperationTotals operations() {
    return operations;
  }

  /** Opens the peer at an address, or else the one of this name. */
  Peer peer(@Nullable String backend, @Nullable String text, boolean isAddress) {
    String label = LabelValues.of(backend);
    String given = text == null || text.isBlank() ? LabelValues.UNKNOWN : text;
    if (last != null) {
      String name = isAddress ? Addresses.host(given) : Addresses.withoutSecrets(given);
      return new Peer(label, LabelValues.of(name), null, null, null);
    }
    AddressCache.Entry entry = isAddress ? addresses.acquire(label, given) : null;
    String name =
        entry != null ? entry.name(given) : LabelValues.of(Addresses.withoutSecrets(given));
    return new Peer(label, name, this, peers.acquire(label, name), entry);
  }

  /** Returns a recorder with no lane, which any number of threads may use. */
  Recorder sharedRecorder() {
    return new Recorder(this, null);
  }

  Recorder recorder() {
    return new Recorder(this, last == null ? lanes.take() : null);
  }

  /**
   * Takes one of the {@link Records} from any thread, with its recorder's lane if it has one.
   *
   * @param followed the transfer that the record ends, if it was begun
   */
  void put(
      @Nullable Lane preferred,
      int kind,
      long value,
      long postNanos,
      long nanos,
      @Nullable PeerTotals peer,
      @Nullable OpenTransfer followed) {
    if ((kinds >>> kind & 1) == 0) {
      reportIfLate();
      return;
    }
    Lane lane = preferred != null ? preferred : lanes.ofThread();
    boolean owns = lane.tryOwn();
    calls.put(lane.number(), owns, kind, value, postNanos, nanos, peer, followed);
    if (owns) {
      lane.put(kind, value, postNanos, nanos, peer);
    } else {
      lanes.put(kind, value, postNanos, nanos, peer);
    }
  }

  boolean isOpen() {
    if (last == null) {
      return true;
    }
    reportIfLate();
    return false;
  }

  private void reportIfLate() {
    String warning = lateCallWarning;
    if (warning != null) {
      lateCallWarning = null;
      problems.warn(warning); // No thread of ours is left to do it.
    }
  }

  void warnOfLateCalls(String warning) {
    lateCallWarning = warning;
  }

  Transfer begin(@Nullable Peer peer, Direction direction) {
    TransferSlots home = peer != null && peer.belongsTo(this) ? peer.openTransfers() : null;
    var transfer =
        new RecordedTransfer(this, home == null ? transfers.peerless() : home, direction);
    transfer.begin();
    return transfer;
  }

  void reject() {
    rejected.incrementAndGet();
  }

  /** Logs what recording calls could only count. */
  void watch() {
    lanes.drain(); // So that of two lanes' last values, the gauge shows the later.
    calls.forward(); // A call takes its time from this, if every reader is busy.
    if (rejected.get() > 0) {
      problems.warn(
          "Recording calls with a negative value or a null were left out. Take durations from"
              + " System.nanoTime(), and do not record the -1 that marks the end of a stream.");
    }
    lanes.watch(problems);
    peers.watch(problems);
    addresses.watch(problems);
    declared.watch(problems);
    operations.watch(problems);
  }

  @Override
  public Snapshot snapshot() {
    return take(gauges(), /* isLast= */ false);
  }

  /** Returns a snapshot for which no code of the host's is called. */
  Snapshot withoutGauges() {
    return take(Figures.EMPTY, /* isLast= */ false);
  }

  /** Takes the last snapshot. Later calls record nothing. */
  void close() {
    addresses.close();
    calls.end();
    take(gauges(), /* isLast= */ true);
    kinds = 0;
    declared.close();
  }

  /** The host's gauges are called outside the lock, so one that blocks holds up no other work. */
  private Figures gauges() {
    Figures.Builder gauges = Figures.builder(startEpochNanos);
    if (last == null) {
      declared.appendGaugesTo(gauges);
    }
    return gauges.build();
  }

  private Snapshot take(Figures gauges, boolean isLast) {
    synchronized (snapshots) {
      Snapshot snapshot = last;
      if (snapshot == null) {
        snapshot = Snapshot.builder().add(agent(gauges)).build().withOnly(enabled);
        last = isLast ? snapshot : null;
      }
      return snapshot;
    }
  }

  private Agent agent(Figures declaredGauges) {
    Peers.View view = peers.view(labels);
    calls.forward(); // So that a blocked exporter's loss is as up to date as the totals.
    Lanes.Sum sum = lanes.sum();
    Figures.Builder figures =
        sum.totals()
            .figures(startEpochNanos)
            .add(Metrics.PEERLESS_WAIT, view.peerlessWaitMicros())
            .add(Metrics.RECORDS_QUEUED, sum.queued())
            .add(Metrics.RECORDS_OVERFLOWED, sum.overflowed())
            .add(Metrics.RECORDS_REJECTED, rejected.get());
    peers.appendHealthTo(figures);
    addresses.appendTo(figures);
    lanes.appendTo(figures);
    operations.appendTo(figures);
    declared.appendTo(figures);
    return new Agent(
        labels, figures.addAll(declaredGauges).build(), view.links(), view.transfers());
  }
}
