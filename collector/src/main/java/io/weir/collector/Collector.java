package io.weir.collector;

import static io.weir.nixl.FileSignature.RING;
import static io.weir.nixl.FileSignature.STORE;
import static io.weir.nixl.FileSignature.TAP;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.weir.collector.kind.CollectorContext;
import io.weir.collector.kind.CollectorSettings;
import io.weir.collector.kind.FileKind;
import io.weir.collector.ring.RingFileKind;
import io.weir.collector.tap.TapFileKind;
import io.weir.collector.tap.TapTails;
import io.weir.core.CoreSettings;
import io.weir.core.TransferFeed;
import io.weir.nixl.FileSignature;
import io.weir.nixl.FileState;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Problems;
import io.weir.spi.RepeatingThread;
import io.weir.spi.Settings;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Follows the tap files, stores and rings that NIXL processes write in some folders. It consumes
 * rings, and deletes only the tap files of agents that have ended.
 *
 * <p>Files that hold totals are read when a snapshot is taken. One daemon thread drains the rings,
 * and another looks for new files, so that a folder of thousands cannot make a busy ring overflow.
 * A third takes ended transfers from tap files, while an exporter wants them.
 */
public final class Collector implements SnapshotSource, AutoCloseable {
  private static final long PAUSE = MILLISECONDS.toNanos(100);

  private final List<WatchedFolder> folders = new ArrayList<>();
  private final List<RepeatingThread> threads;
  private final Map<FileSignature, FileKind> kinds;
  private final TapTails tails;
  private final CollectorContext context;
  private final Map<Path, Labels> folderLabels;

  // The kinds that are read. Rings join last, since reading consumes them.
  private final Map<FileSignature, FileKind> followed = new EnumMap<>(FileSignature.class);

  private boolean consuming;
  private boolean closed;
  private @Nullable Snapshot last;

  private Collector(List<Path> paths, CollectorContext context) {
    this.context = context;
    var rings = new RingFileKind(context);
    var taps = new TapFileKind(context);
    // The map keeps tap files first, as they hide NIXL's own.
    kinds = new EnumMap<>(Map.of(TAP, taps, STORE, new StoreFileKind(context), RING, rings));
    tails = taps.tails();
    folderLabels = Collections.unmodifiableMap(WatchedFolder.label(paths, context.labels()));
    folderLabels.forEach((path, own) -> folders.add(new WatchedFolder(path, own, problems())));
    threads =
        List.of(
            new RepeatingThread("weir-collector-drain", problems(), rings::pollDue),
            new RepeatingThread("weir-collector-stream", problems(), tails::look),
            new RepeatingThread("weir-collector-scan", problems(), this::scanStep));
  }

  /**
   * Locks the folders that exist, and reads nothing until {@link #start}. Start the exporters in
   * between, so that no event is consumed by a collector that then cannot export it.
   *
   * @param settings those of {@link CollectorSettings}, and the labels, buckets and enabled metrics
   * @throws IOException if a folder cannot be read, or another collector has it
   */
  public static Collector open(List<Path> folders, Settings settings) throws IOException {
    return open(folders, new CollectorContext(settings, System::nanoTime));
  }

  static Collector open(List<Path> paths, CollectorContext context) throws IOException {
    var collector = new Collector(paths, context);
    try {
      for (WatchedFolder folder : collector.folders) {
        folder.claim();
      }
      return collector;
    } catch (IOException e) {
      collector.close();
      throw e;
    }
  }

  /** Reads the files that are there, and from then on follows the folders. */
  public synchronized void start() {
    if (!closed && !consuming) {
      consume();
      threads.forEach(RepeatingThread::start);
    }
  }

  /** Starts without threads: only a snapshot then finds files and drains them. */
  synchronized void consume() {
    consuming = true;
    followed.putAll(kinds);
    scan(/* always= */ true);
  }

  private synchronized long scanStep() {
    if (!closed) {
      scan(/* always= */ false);
    }
    return PAUSE;
  }

  private void scan(boolean always) {
    boolean changed = always;
    for (WatchedFolder folder : folders) {
      changed |= folder.scan(always);
    }
    if (changed) {
      context.skipped().forgetDeleted();
    }
    for (var kind : followed.entrySet()) {
      if (changed) {
        kind.getValue().update(folders.stream().map(it -> it.listing(kind.getKey())).toList());
      }
      if (consuming) {
        kind.getValue().tick();
      }
    }
    context.skipped().report(problems(), context.now());
  }

  /**
   * Returns whether it has met no tapped agent, and its folders hold no tap file or store, and no
   * ring that it follows or may only read.
   */
  public synchronized boolean isEmpty() {
    return kinds.values().stream().allMatch(FileKind::isEmpty);
  }

  /** Returns the ended transfers of tapped agents, for an {@link io.weir.core.ExporterHost}. */
  public TransferFeed feed() {
    return context.feed();
  }

  /**
   * Returns where it reports its problems. An {@link io.weir.core.ExporterHost} that is given the
   * same counts them with its own.
   */
  public Problems problems() {
    return context.problems();
  }

  /** Returns each folder, with the labels that its agents have unless their files say otherwise. */
  public Map<Path, Labels> folders() {
    return folderLabels;
  }

  /**
   * Returns a snapshot that has the tap files and stores even before {@link #start}, as all later
   * ones then do. Until the start, no ring is consumed and no file is deleted.
   */
  public synchronized Snapshot earlySnapshot() {
    followed.putAll(kinds);
    if (!consuming) {
      followed.remove(RING);
    }
    return snapshot();
  }

  /** Drains every ring and reads every other file first. */
  @Override
  public synchronized Snapshot snapshot() {
    if (last != null) {
      return last;
    }
    // A pending interrupt would close each file that this thread touched.
    boolean interrupted = Thread.interrupted();
    try {
      return collect();
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private Snapshot collect() {
    Snapshot.Builder snapshot = Snapshot.builder();
    long[] files = new long[FileState.values().length];
    if (!followed.isEmpty()) {
      scan(/* always= */ true);
      if (closed) {
        // The files close first, so that no event is consumed after the series are added.
        followed.values().forEach(FileKind::close);
      }
      followed.values().forEach(kind -> kind.appendTo(snapshot, state -> files[state.ordinal()]++));
      context.skipped().report(problems(), context.now());
    }
    if (consuming) {
      // An early snapshot reads no ring, and so has set no ended agent's events aside.
      context.tapped().forgetEnded();
      tails.look();
    }
    if (closed) {
      tails.close();
    }
    for (FileState state : FileState.values()) {
      Labels counted = context.labels().with(Labels.STATE, state.label());
      snapshot.add(
          Metrics.COLLECTOR_FILES, counted, context.startEpochNanos(), files[state.ordinal()]);
    }
    return snapshot.build().withOnly(CoreSettings.enabledEvents(context.settings()));
  }

  /**
   * Takes a last snapshot, which {@link #snapshot} returns from then on, and releases every file.
   * Later events stay in their rings for the next collector. The folders stay locked, so that it
   * cannot start while the last exports are under way.
   */
  public synchronized void finish() {
    if (!closed) {
      closed = true;
      threads.forEach(RepeatingThread::stop);
      last = snapshot();
    }
  }

  /** {@linkplain #finish Finishes}, and releases the folders. */
  @Override
  public synchronized void close() {
    try {
      finish();
    } finally {
      folders.forEach(WatchedFolder::close);
    }
  }
}
