package io.weir.core;

import io.weir.core.internal.config.CheckedSettings;
import io.weir.core.internal.config.Spelling;
import io.weir.core.internal.host.BackgroundThread;
import io.weir.core.internal.host.Deadline;
import io.weir.core.internal.host.ExitHook;
import io.weir.core.internal.host.ExporterThread;
import io.weir.core.internal.host.ExporterThread.Environment;
import io.weir.core.internal.host.ExporterThread.Flush;
import io.weir.core.internal.host.RawEvents;
import io.weir.core.internal.host.SharedSnapshots;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Problems;
import io.weir.spi.SettingException;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import io.weir.spi.Text;
import io.weir.spi.TransferIds;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * Runs exporters for a source, each isolated on its own thread. A {@link Telemetry} has one built
 * in; start one yourself for any other source. Its snapshots are the source's, with the health of
 * the exporters added.
 */
public final class ExporterHost implements SnapshotSource, AutoCloseable {
  private static final String NOP = "nop";

  private final long startEpochNanos = Snapshot.now();
  private final List<ExporterThread> exporters = new CopyOnWriteArrayList<>();
  private final Runnable exitAction = this::close;
  // A Java agent leaves it unstarted, since its drain's thread does the watching.
  private final BackgroundThread watchThread = BackgroundThread.watching(this::watch);
  private final SnapshotSource source;
  private final Configuration configuration;
  private final CheckedSettings settings;
  private final Environment environment;
  private final Duration startTimeout;
  private final boolean hidesIds;

  // Set under the monitor, so that no exporter is added after close has listed them.
  private volatile @Nullable Deadline closeDeadline;

  ExporterHost(
      SnapshotSource source,
      @Nullable RawEvents rawEvents,
      Labels labels,
      Configuration configuration,
      CheckedSettings settings) {
    this.source = source;
    this.configuration = configuration;
    this.settings = settings;
    this.startTimeout = settings.get(CoreSettings.START_TIMEOUT);
    this.hidesIds = settings.get(CoreSettings.TRANSFER_IDS) == TransferIds.NONE;
    this.environment =
        new Environment(
            settings,
            settings.problems(),
            new SharedSnapshots(this),
            labels,
            rawEvents,
            settings.get(CoreSettings.RUN_INTERVAL),
            settings.get(CoreSettings.CLOSE_TIMEOUT));
  }

  /**
   * Starts the exporters that the {@code exporter} setting names. If the JVM exits first, a
   * shutdown hook closes the host.
   *
   * @throws SettingException for a bad setting, when {@code strict} is set
   * @throws IllegalStateException for an exporter that cannot start, when {@code strict} is set
   */
  public static ExporterHost start(SnapshotSource source, Configuration configuration) {
    return start(source, configuration, newProblems());
  }

  /**
   * As {@link #start(SnapshotSource, Configuration)}, for a source that has problems of its own to
   * report. The host adds its own to them, and shows them all in its status and its snapshots.
   */
  public static ExporterHost start(
      SnapshotSource source, Configuration configuration, Problems problems) {
    CheckedSettings settings = configuration.checked(problems);
    var host =
        new ExporterHost(source, null, CoreSettings.labels(settings), configuration, settings);
    try {
      host.watchThread.start();
      host.startNamed(settings.get(CoreSettings.EXPORTER));
    } catch (RuntimeException e) {
      host.close();
      throw e;
    }
    ExitHook.add(host.exitAction, host.environment.closeTimeout());
    return host;
  }

  static Problems newProblems() {
    return new Problems(ExporterHost.class.getPackageName());
  }

  /** Starts exporters side by side, and waits for them together. */
  void startNamed(List<String> names) {
    Plugins plugins = Plugins.find(configuration, settings);
    plugins.problems().forEach(settings.problems()::warn);
    settings.checkSpelling(configuration.known(plugins), configuration.sources().values());
    settings.checkGlobs(CoreSettings.ENABLED_METRICS);
    List<ExporterThread> named = new ArrayList<>();
    for (String name : names.stream().map(n -> n.toLowerCase(Locale.ROOT)).distinct().toList()) {
      if (!name.equals(NOP)) {
        named.add(
            plugins
                .named(name)
                .map(plugin -> create(name, plugin.provider()::create, plugin.provider()))
                .orElseGet(() -> unknown(name, plugins)));
      }
    }
    named.forEach(this::launch);
    Deadline deadline = Deadline.after(startTimeout);
    named.forEach(exporter -> awaitStart(exporter, deadline, settings.isStrict()));
  }

  private ExporterThread unknown(String name, Plugins plugins) {
    String remedy =
        Spelling.closest(name, plugins.names())
            .map(meant -> "Did you mean " + meant + "?")
            .orElse(
                "Give names with commas between them, or nop for none, or add that exporter's jar"
                    + " to the class path or plugin.dir. In a fat jar, merge the META-INF/services"
                    + " files, or they overwrite each other.");
    var failure =
        new SettingException(
            "Unknown exporter %s %s; found %s. %s"
                .formatted(
                    Text.quote(name),
                    settings.origin(CoreSettings.EXPORTER).map(o -> "in " + o).orElse("by default"),
                    plugins.names(),
                    remedy));
    if (settings.isStrict()) {
      throw failure;
    }
    return create(
        Text.printable(name),
        context -> {
          throw failure;
        },
        this);
  }

  private ExporterThread create(String name, ExporterThread.Factory factory, Object owner) {
    return new ExporterThread(name, factory, owner.getClass().getClassLoader(), environment);
  }

  private synchronized void launch(ExporterThread exporter) {
    if (closeDeadline == null) {
      exporters.add(exporter);
      exporter.start();
    } else {
      exporter.skip();
    }
  }

  private void awaitStart(ExporterThread exporter, Deadline deadline, boolean strict) {
    Throwable failure = exporter.awaitStart(deadline);
    if (failure == null) {
      return;
    }
    String message = exporter.startFailureMessage(failure);
    if (!strict) {
      settings.problems().warn(message);
    } else if (failure instanceof SettingException bad) {
      throw bad;
    } else {
      throw new IllegalStateException(message, failure);
    }
  }

  /** Starts one more. The owner's class loader becomes the context loader of its thread. */
  Registration add(String name, ExporterThread.Factory factory, Object owner) {
    ExporterThread exporter;
    synchronized (this) {
      String unique = Objects.requireNonNull(name, "name");
      for (int n = 2; status().exporter(unique).isPresent(); n++) {
        unique = name + "-" + n;
      }
      exporter = create(unique, factory, owner);
      launch(exporter);
    }
    awaitStart(exporter, Deadline.after(startTimeout), /* strict= */ false);
    return new Registration(this, exporter);
  }

  void remove(ExporterThread exporter) {
    exporter.requestClose();
    exporter.awaitClose(Deadline.after(environment.closeTimeout()));
    exporters.remove(exporter);
  }

  void watch() {
    exporters.forEach(ExporterThread::watch);
  }

  @Override
  public Snapshot snapshot() {
    Snapshot.Builder snapshot = Snapshot.builder().addAll(values());
    exporters.forEach(exporter -> exporter.appendTo(snapshot));
    return snapshot
        .add(Metrics.PROBLEMS, environment.labels(), startEpochNanos, settings.problems().count())
        .build();
  }

  private Snapshot values() {
    return hidesIds ? source.snapshot().withoutTransferIds() : source.snapshot();
  }

  /** Returns the state of each exporter, and the problems so far. */
  public Status status() {
    return new Status(
        closeDeadline == null ? Status.State.RUNNING : Status.State.CLOSED,
        exporters.stream().map(ExporterThread::report).map(ExporterStatus::new).toList(),
        settings.problems().list());
  }

  /**
   * Has every exporter export now. Returns false if one threw, or had not finished within {@code
   * close.timeout}.
   */
  public boolean flush() {
    Deadline deadline = Deadline.after(environment.closeTimeout());
    boolean delivered = true;
    for (Flush flush : exporters.stream().map(ExporterThread::requestFlush).toList()) {
      delivered &= flush.await(deadline);
    }
    return delivered;
  }

  /** Gives every exporter a last export and closes it, all within {@code close.timeout}. */
  @Override
  public void close() {
    Deadline deadline = beginClose();
    exporters.forEach(ExporterThread::requestClose);
    exporters.forEach(exporter -> exporter.awaitClose(deadline));
    watchThread.stop(deadline);
    // Last, so that a JVM that exits meanwhile waits in the hook for the same deadline.
    ExitHook.remove(exitAction);
  }

  /** Admits no more exporters, and returns the one deadline that every close shares. */
  synchronized Deadline beginClose() {
    Deadline deadline = closeDeadline;
    if (deadline == null) {
      deadline = Deadline.after(environment.closeTimeout());
      closeDeadline = deadline;
    }
    return deadline;
  }
}
