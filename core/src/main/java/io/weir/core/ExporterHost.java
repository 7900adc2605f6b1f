package io.weir.core;

import io.weir.core.internal.config.CheckedSettings;
import io.weir.core.internal.host.Deadline;
import io.weir.core.internal.host.ExporterFactory;
import io.weir.core.internal.host.ExporterThread;
import io.weir.core.internal.host.ExporterThread.Environment;
import io.weir.core.internal.host.FindingsWatch;
import io.weir.core.internal.plugin.NamedExporters;
import io.weir.core.internal.plugin.PluginWatcher;
import io.weir.core.internal.stream.TransferStream;
import io.weir.spi.ExportLedger;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Problems;
import io.weir.spi.RepeatingThread;
import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import io.weir.spi.TransferIds;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Runs exporters for a source, each isolated on its own thread. A {@link Telemetry} has one built
 * in; start one yourself for any other source. Its snapshots are the source's, with its findings
 * and the health of the exporters added.
 */
public final class ExporterHost implements SnapshotSource, AutoCloseable {
  private static final long WATCH_INTERVAL = TimeUnit.SECONDS.toNanos(1);
  private static final Duration TIME_TO_LOG = Duration.ofSeconds(2);

  private final long startEpochNanos = Snapshot.now();
  private final List<ExporterThread> exporters = new CopyOnWriteArrayList<>();
  private final SnapshotSource source;
  private final Problems problems;
  private final Environment environment;
  private final NamedExporters named;
  private final boolean hidesIds;
  private final FindingsWatch findings;
  private final boolean logsFindings;
  private final RepeatingThread watchThread;
  private final Thread exitHook;

  // Set under the monitor, so that no exporter is added after close has listed them.
  private volatile @Nullable Deadline closeDeadline;

  // Nothing is judged for an agent that nobody reads. The last reading follows the source's end.
  private volatile boolean isRead;
  private volatile boolean sourceEnded;

  /**
   * It runs {@code watchSource} about once a second, and {@code atExit} from a shutdown hook.
   *
   * @param judged what the rules read of the source every few seconds
   */
  ExporterHost(
      SnapshotSource source,
      SnapshotSource judged,
      TransferStream stream,
      ExportLedger ledger,
      Labels labels,
      CheckedSettings settings,
      Runnable watchSource,
      Consumer<ExporterHost> atExit) {
    this.source = source;
    problems = settings.problems();
    hidesIds = settings.get(CoreSettings.TRANSFER_IDS) == TransferIds.NONE;
    findings =
        new FindingsWatch(
            () -> permitted(judged),
            labels,
            settings.get(CoreSettings.FINDINGS_STUCK_AFTER),
            settings.get(CoreSettings.FINDINGS_LATE_AFTER));
    environment =
        new Environment(
            settings,
            this,
            labels,
            stream,
            findings::standing,
            ledger,
            settings.get(CoreSettings.RUN_INTERVAL),
            settings.get(CoreSettings.START_TIMEOUT),
            settings.get(CoreSettings.CLOSE_TIMEOUT),
            settings.get(CoreSettings.PLUGIN_WATCH));
    logsFindings = settings.get(CoreSettings.FINDINGS_LOG);
    named = new NamedExporters(environment, this::launch);
    watchThread = new RepeatingThread("weir-watch", problems, () -> watch(watchSource));
    exitHook = RepeatingThread.daemon("weir-exit", () -> exit(atExit));
  }

  /**
   * Starts the exporters that the {@code exporter} setting names. If the JVM exits first, a
   * shutdown hook closes the host.
   *
   * @throws SettingException for a bad setting, when {@code strict} is set
   * @throws IllegalStateException for an exporter that cannot start, when {@code strict} is set
   */
  public static ExporterHost start(SnapshotSource source, Configuration configuration) {
    Problems problems = newProblems();
    var feed = new TransferFeed(configuration.checked(problems));
    return start(source, configuration, problems, ExportLedger.NONE, feed);
  }

  /**
   * As {@link #start(SnapshotSource, Configuration)}, for a source that has more to give.
   *
   * @param problems the source's own, to which the host adds, and which it shows in its status
   * @param ledger what an earlier process may have exported of the source's totals
   * @param feed the source's ended transfers
   */
  public static ExporterHost start(
      SnapshotSource source,
      Configuration configuration,
      Problems problems,
      ExportLedger ledger,
      TransferFeed feed) {
    return of(source, configuration.checked(problems), ledger, feed)
        .run(configuration, all -> true);
  }

  /**
   * Throws what {@link #start(SnapshotSource, Configuration)} would. Only the exporters that say
   * that they cannot run are started, so that they fail in their own words and nothing is sent.
   */
  public static void check(Configuration configuration) {
    CheckedSettings settings = configuration.checked(newProblems());
    of(Snapshot.builder()::build, settings, ExportLedger.NONE, new TransferFeed(settings))
        .run(configuration, plugin -> plugin.unavailableReason(configuration).isPresent())
        .close();
  }

  private static ExporterHost of(
      SnapshotSource source, CheckedSettings settings, ExportLedger ledger, TransferFeed feed) {
    Labels labels = CoreSettings.labels(settings);
    return new ExporterHost(
        source, source, feed.stream, ledger, labels, settings, () -> {}, ExporterHost::close);
  }

  private ExporterHost run(Configuration configuration, Predicate<ExporterProvider> wanted) {
    try {
      run(configuration, environment.settings().get(CoreSettings.EXPORTER), wanted);
      return this;
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  static Problems newProblems() {
    return new Problems(ExporterHost.class.getPackageName());
  }

  void run(Configuration configuration, List<String> names, Predicate<ExporterProvider> wanted) {
    watchThread.start();
    CoreSettings.checkEnabledMetrics(environment.settings());
    named.start(configuration.pluginScope(environment.settings()), names, wanted);
    unlessExiting(() -> Runtime.getRuntime().addShutdownHook(exitHook));
  }

  /** The action keeps its own timeout, but then logs what missed it, and a log can block. */
  private void exit(Consumer<ExporterHost> action) {
    Thread worker = RepeatingThread.daemon("weir-exit-worker", () -> action.accept(this));
    worker.start();
    Deadline.after(TIME_TO_LOG.plusNanos(Setting.nanos(environment.closeTimeout()))).join(worker);
  }

  private static void unlessExiting(Runnable change) {
    try {
      change.run();
    } catch (IllegalStateException expected) {
      // The JVM has begun to run its hooks, and takes no more changes.
    }
  }

  /** Starts an exporter, in the place of one that has closed if that is given. */
  private synchronized void launch(ExporterThread exporter, @Nullable ExporterThread replaced) {
    if (closeDeadline != null) {
      exporter.skip();
      return;
    }
    if (replaced == null) {
      exporters.add(exporter);
    } else {
      exporters.replaceAll(each -> each == replaced ? exporter : each);
    }
    exporter.start();
  }

  /** Starts one more. The owner's class loader becomes the context loader of its thread. */
  Registration add(String name, ExporterFactory factory, Object owner) {
    ExporterThread exporter = launchUnderFreeName(name, factory, owner.getClass().getClassLoader());
    exporter
        .awaitStart(Deadline.after(environment.startTimeout()))
        .ifPresent(exporter::warnOfStart);
    return new Registration(this, exporter);
  }

  private synchronized ExporterThread launchUnderFreeName(
      String name, ExporterFactory factory, ClassLoader loader) {
    String free = Objects.requireNonNull(name, "name");
    for (int n = 2; status().exporter(free).isPresent(); n++) {
      free = name + "-" + n;
    }
    var exporter = new ExporterThread(free, factory, loader, environment);
    launch(exporter, null);
    return exporter;
  }

  void remove(ExporterThread exporter) {
    exporter.remove();
    exporters.remove(exporter);
  }

  /** Logs what producers and stuck exporters cannot, and returns the pause before the next look. */
  private long watch(Runnable watchSource) {
    if (sourceEnded) {
      watchLast();
      return 0;
    }
    watchSource.run();
    exporters.forEach(ExporterThread::watch);
    boolean logs = logsFindings();
    if (!isRead && !logs && exporters.isEmpty()) {
      return WATCH_INTERVAL;
    }
    long untilDue = findings.judgeIfDue();
    exporters.forEach(ExporterThread::lookForFindings);
    if (logs) {
      findings.logChanges();
    }
    return Math.min(WATCH_INTERVAL, untilDue);
  }

  /** The last findings are logged beside the last exports, so no exporter can take their time. */
  private void watchLast() {
    watchThread.stop();
    if (logsFindings()) {
      findings.judgeLast(permitted(source));
      findings.logChanges();
    }
  }

  /** The host writes the log exporter's findings, so that they need not wait for a summary. */
  private boolean logsFindings() {
    return logsFindings || status().exporter("log").isPresent();
  }

  private Snapshot permitted(SnapshotSource from) {
    return hidesIds ? from.snapshot().withoutTransferIds() : from.snapshot();
  }

  @Override
  public Snapshot snapshot() {
    isRead = true;
    boolean isLast = sourceEnded;
    Snapshot values = permitted(source);
    if (isLast) {
      findings.judgeLast(values);
    }
    Snapshot.Builder snapshot = Snapshot.builder().addAll(values).addAll(findings.verdict());
    exporters.forEach(exporter -> exporter.appendTo(snapshot));
    return snapshot
        .add(Metrics.PROBLEMS, environment.labels(), startEpochNanos, problems.count())
        .build();
  }

  /** Returns the state of each exporter, and the problems so far. */
  public Status status() {
    return new Status(
        closeDeadline == null ? Status.State.RUNNING : Status.State.CLOSED,
        exporters.stream().map(ExporterStatus::of).toList(),
        problems.list());
  }

  /**
   * Has every exporter export now. Returns false if one threw, or had not finished within {@code
   * close.timeout}.
   */
  public boolean flush() {
    Deadline deadline = Deadline.after(environment.closeTimeout());
    if (environment.watchesPlugins()) {
      PluginWatcher.awaitQuiet(deadline); // An exporter between two versions would miss the flush.
    }
    var flushes = exporters.stream().map(ExporterThread::requestFlush).toList();
    flushes.forEach(deadline::await);
    return flushes.stream().allMatch(delivered -> delivered.getNow(false));
  }

  /** Gives every exporter a last export and closes it, all within {@code close.timeout}. */
  @Override
  public void close() {
    Deadline deadline = beginClose();
    Deadline forTheLog = Deadline.after(TIME_TO_LOG);
    sourceEnded = true;
    watchThread.wake();
    exporters.forEach(ExporterThread::requestClose);
    exporters.forEach(exporter -> exporter.awaitClose(deadline));
    // After the exporters, since the host's log may hold the watch up.
    if (!deadline.join(watchThread.thread()) && logsFindings()) {
      forTheLog.join(watchThread.thread());
    }
    named.release();
    // Last, so that a JVM that exits meanwhile waits in the hook for the same deadline.
    unlessExiting(() -> Runtime.getRuntime().removeShutdownHook(exitHook));
  }

  /** Admits no more exporters, and returns the one deadline that every close shares. */
  Deadline beginClose() {
    Deadline begun = closeDeadline;
    if (begun != null) {
      return begun;
    }
    Deadline deadline = Deadline.after(environment.closeTimeout());
    named.stopWatching(deadline); // First, so that an exporter between versions gets its new one.
    synchronized (this) {
      Deadline first = Objects.requireNonNullElse(closeDeadline, deadline);
      closeDeadline = first;
      return first;
    }
  }
}
