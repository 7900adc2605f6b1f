package io.weir.core;

import io.weir.core.ExporterThread.Environment;
import io.weir.core.ExporterThread.Flush;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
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
  private final SnapshotSource source;
  private final Setup setup;
  private final Environment environment;
  private final Duration startTimeout;
  private final boolean hidesIds;

  // Set under the monitor, so that no exporter is added after close has listed them.
  private volatile @Nullable Deadline closeDeadline;

  ExporterHost(SnapshotSource source, @Nullable Pipeline pipeline, Labels labels, Setup setup) {
    this.source = source;
    this.setup = setup;
    this.startTimeout = setup.get(CoreSettings.START_TIMEOUT);
    this.hidesIds = setup.get(CoreSettings.TRANSFER_IDS) == TransferIds.NONE;
    this.environment =
        new Environment(
            setup,
            this,
            labels,
            pipeline,
            setup.get(CoreSettings.RUN_INTERVAL),
            setup.get(CoreSettings.CLOSE_TIMEOUT));
  }

  /**
   * Starts the exporters that the {@code exporter} setting names. If the JVM exits first, a
   * shutdown hook closes the host.
   *
   * @throws SettingException for a bad setting, when {@code strict} is set
   * @throws IllegalStateException for an exporter that cannot start, when {@code strict} is set
   */
  public static ExporterHost start(SnapshotSource source, Configuration configuration) {
    var setup = new Setup(configuration);
    var host = new ExporterHost(source, null, CoreSettings.labels(setup), setup);
    try {
      host.startNamed(setup.get(CoreSettings.EXPORTER));
    } catch (RuntimeException e) {
      host.close();
      throw e;
    }
    ExitHook.add(host.exitAction, host.environment.closeTimeout());
    return host;
  }

  /** Starts exporters side by side, and waits for them together. */
  void startNamed(List<String> names) {
    Plugins plugins = setup.review();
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
    named.forEach(exporter -> awaitStart(exporter, deadline, setup.isStrict()));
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
                    setup.origin(CoreSettings.EXPORTER).map(o -> "in " + o).orElse("by default"),
                    plugins.names(),
                    remedy));
    if (setup.isStrict()) {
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
      setup.problems().warn(message);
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
        .add(Metrics.PROBLEMS, environment.labels(), startEpochNanos, setup.problems().count())
        .build();
  }

  private Snapshot values() {
    return hidesIds ? source.snapshot().withoutTransferIds() : source.snapshot();
  }

  /** Returns the state of each exporter, and the problems so far. */
  public Status status() {
    return new Status(
        closeDeadline == null ? Status.State.RUNNING : Status.State.CLOSED,
        exporters.stream().map(ExporterThread::status).toList(),
        setup.problems().list());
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
