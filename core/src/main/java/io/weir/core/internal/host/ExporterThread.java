package io.weir.core.internal.host;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.weir.core.internal.config.CheckedSettings;
import io.weir.core.internal.host.ExporterHealth.Call;
import io.weir.core.internal.host.ExporterHealth.State;
import io.weir.core.internal.stream.TransferStream;
import io.weir.spi.ExportLedger;
import io.weir.spi.Exporter;
import io.weir.spi.Finding;
import io.weir.spi.FindingChange;
import io.weir.spi.Labels;
import io.weir.spi.Problems;
import io.weir.spi.RepeatingThread;
import io.weir.spi.Setting;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs one exporter, from its creation to its close, on a thread of its own. Other threads only
 * leave it requests and wait with a deadline, so whatever the exporter does, it does to itself.
 *
 * <p>It asks for each snapshot when it is ready for one, so none can queue up behind a slow
 * exporter.
 */
public final class ExporterThread {
  /** What every exporter of one source is given. */
  public record Environment(
      CheckedSettings settings,
      SnapshotSource source,
      Labels labels,
      TransferStream stream,
      Supplier<List<Finding>> findings,
      ExportLedger ledger,
      Duration runInterval,
      Duration startTimeout,
      Duration closeTimeout,
      boolean watchesPlugins) {}

  private static final long SHORTEST_INTERVAL = MILLISECONDS.toNanos(1);

  private final String name;
  private final ExporterFactory factory;
  private final Environment environment;
  private final Problems problems;
  private final ExporterHealth health;
  private final RepeatingThread runner;
  private final CompletableFuture<Optional<Throwable>> startFailure = new CompletableFuture<>();

  // Whether the last export delivered. Once that is known, it also answers every flush.
  private final CompletableFuture<Boolean> lastExport = new CompletableFuture<>();
  private final AtomicReference<@Nullable CompletableFuture<Boolean>> flush =
      new AtomicReference<>();

  // A successor takes over these, so that nothing is lost or sent twice.
  private volatile StreamDelivery stream;
  private volatile FindingFeed findings = FindingFeed.NONE;

  private volatile boolean closing;
  private volatile boolean triesAgain;

  // Only the exporter's thread uses these.
  private final Backoff nextStart = new Backoff();
  private @Nullable Exporter exporter;
  private long interval;
  private long lastExportNanos;

  public ExporterThread(
      String name, ExporterFactory factory, @Nullable ClassLoader loader, Environment environment) {
    this.name = name;
    this.factory = factory;
    this.environment = environment;
    this.problems = environment.settings().problems();
    this.health = new ExporterHealth(name, environment);
    this.stream = new StreamDelivery(environment.stream());
    this.runner = new RepeatingThread("weir-exporter-" + name, problems, this::turn);
    runner.thread().setContextClassLoader(loader);
  }

  public void start() {
    runner.start();
  }

  /** Leaves the exporter out without ever starting it. */
  public void skip() {
    health.phase = State.CLOSED;
    end();
  }

  /** Does whatever is due, and returns the pause before the next turn. */
  private long turn() {
    if (exporter == null) {
      return createIfDue();
    } else if (closing) {
      finish(exporter);
    } else if (flush.get() != null) {
      // The request is taken before the snapshot, which then holds all that came before it.
      CompletableFuture<Boolean> requested = Objects.requireNonNull(flush.getAndSet(null));
      requested.complete(exportAll(exporter));
    } else {
      long pause = stream.poll(exporter, health);
      if (untilDue() <= 0) {
        export(exporter);
      } else if (findings.untilDue() == 0) {
        findings.deliverNext(this::deliver);
      } else {
        return Math.min(pause, Math.min(untilDue(), findings.untilDue()));
      }
    }
    return 0;
  }

  private long untilDue() {
    return interval - (System.nanoTime() - lastExportNanos);
  }

  /** A flush or a close does not wait for the pause, since the backend may be back. */
  private long createIfDue() {
    boolean isLast = closing;
    CompletableFuture<Boolean> requested = flush.get();
    if (isLast || requested != null || nextStart.untilDue(System.nanoTime()) == 0) {
      create();
    }
    if (exporter != null || !triesAgain) {
      return 0;
    }
    if (isLast) {
      health.phase = State.FAILED;
      lastExport.complete(false);
      end();
    } else if (requested != null) {
      Objects.requireNonNull(flush.getAndSet(null)).complete(false);
    }
    return nextStart.untilDue(System.nanoTime());
  }

  private void create() {
    try {
      try {
        exporter = Objects.requireNonNull(factory.create(health), "create returned null");
      } catch (Exception e) {
        if (!factory.mayPass(e)) {
          throw e;
        }
        nextStart.failed(System.nanoTime());
        reportStart(e, /* mayPass= */ true);
        return;
      }
      prepare(exporter);
      health.phase = State.RUNNING;
      startFailure.complete(Optional.empty());
      if (triesAgain) {
        problems.resolved(this);
        problems.log(Level.INFO, "Exporter " + name + " has started.");
      }
    } catch (Throwable e) {
      failToStart(e);
    }
  }

  private void prepare(Exporter created) throws IOException {
    interval =
        Math.max(Setting.nanos(created.interval(environment.runInterval())), SHORTEST_INTERVAL);
    lastExportNanos = System.nanoTime();
    health.endpoint = Objects.requireNonNull(created.endpoint(), "endpoint returned null");
    if (!created.wantsFindings()) {
      findings = FindingFeed.NONE;
    } else if (findings == FindingFeed.NONE) {
      findings = new FindingFeed(environment.findings(), System::nanoTime);
    }
    stream.prepare(created);
    if (health.abandoned) {
      stream.leave(); // Whoever gave it up has found no place to free.
    }
  }

  private void failToStart(Throwable cause) {
    try {
      reportStart(cause, /* mayPass= */ false);
      if (exporter != null) {
        health.call(Call.CLOSE, exporter::close);
      }
    } finally {
      end();
    }
  }

  private void reportStart(Throwable cause, boolean mayPass) {
    triesAgain = mayPass;
    health.failedToStart(cause, mayPass);
    if (!startFailure.complete(Optional.of(cause)) && !health.abandoned) {
      warnOfStart(cause); // Nobody is waiting to report it any more.
    }
  }

  private boolean export(Exporter running) {
    boolean delivered =
        health.call(
            Call.EXPORT,
            () -> {
              Snapshot snapshot = environment.source().snapshot();
              environment.ledger().enter(name, snapshot);
              running.export(snapshot);
              health.exported = environment.watchesPlugins() ? snapshot : null;
              health.endpoint =
                  Objects.requireNonNull(running.endpoint(), "endpoint returned null");
            });
    lastExportNanos = System.nanoTime();
    return delivered;
  }

  /** The findings come last, since the last snapshot of a host may add some. */
  private boolean exportAll(Exporter running) {
    boolean delivered = stream.flush(running, health);
    delivered &= export(running);
    return findings.deliverAll(this::deliver) && delivered;
  }

  private boolean deliver(FindingChange change) {
    return health.call(Call.FINDING, () -> Objects.requireNonNull(exporter).finding(change));
  }

  private void finish(Exporter running) {
    try {
      boolean delivered = !health.abandoned && exportAll(running);
      String error = report().lastError().orElse(""); // Before one from close replaces it.
      lastExport.complete(delivered);
      Thread.interrupted(); // The interrupt that ended a stuck export must not fail the close too.
      health.call(Call.CLOSE, running::close);
      health.phase = State.CLOSED;
      if (!delivered && !health.abandoned) {
        warn("has not delivered all that it had at its close: " + error);
      }
    } finally {
      lastExport.complete(false);
      end();
    }
  }

  /** Stops the thread, and answers whoever still waits. An answer that was given before stands. */
  private void end() {
    runner.stop();
    startFailure.complete(Optional.empty());
    lastExport.complete(true); // One that never ran had nothing to deliver.
    CompletableFuture<Boolean> requested = flush.getAndSet(lastExport);
    if (requested != null) {
      requested.complete(lastExport.join());
    }
  }

  /** Returns why it could not start, if that is known by the deadline. */
  public Optional<Throwable> awaitStart(Deadline deadline) {
    if (!deadline.await(startFailure) && startFailure.complete(Optional.empty())) {
      warn("has not started within start.timeout; carrying on meanwhile.");
    }
    return startFailure.join();
  }

  /** Returns whether its last failure to start may pass, so that it will try again. */
  public boolean triesAgain() {
    return triesAgain;
  }

  public String cannotStart(Throwable cause) {
    return "Exporter %s cannot start%s: %s"
        .formatted(name, triesAgain ? " yet, and keeps trying" : "", health.describe(cause));
  }

  /** Lists the failure among the problems, until this exporter or its successor starts. */
  public void warnOfStart(Throwable cause) {
    // A later try may have succeeded while the caller was waiting for another exporter.
    if (health.phase != State.RUNNING) {
      problems.warn(this, cannotStart(cause));
    }
  }

  /** Returns whether the next export will have delivered. Concurrent flushes share that export. */
  public CompletableFuture<Boolean> requestFlush() {
    var next = flush.updateAndGet(pending -> pending == null ? new CompletableFuture<>() : pending);
    runner.wake();
    return Objects.requireNonNull(next);
  }

  public void requestClose() {
    stream.hurryAfter(environment.closeTimeout().dividedBy(2));
    closing = true;
    runner.wake();
  }

  /** Waits for the last export, or else interrupts the exporter and gives it up. */
  public void awaitClose(Deadline deadline) {
    if (health.abandoned || Thread.currentThread() == runner.thread()) {
      return;
    }
    if (!deadline.join(runner.thread())) {
      health.abandoned = true;
      runner.thread().interrupt();
      warn(
          "did not finish within close.timeout, so its last export may not have been delivered."
              + " Check its backend, or raise close.timeout.");
    }
    watch();
  }

  public void close() {
    requestClose();
    awaitClose(Deadline.after(environment.closeTimeout()));
  }

  /** Closes it for good. A plain close keeps its place in the stream, for a successor. */
  public void remove() {
    close();
    stream.leave();
    problems.resolved(this);
  }

  /**
   * Closes this exporter, and returns a thread, not yet started, that goes on where it left off.
   *
   * @param mayRead false for a successor that will never start, and so needs no place in the stream
   */
  public ExporterThread successor(
      ExporterFactory next, @Nullable ClassLoader loader, boolean mayRead) {
    close();
    var successor = new ExporterThread(name, next, loader, environment);
    problems.resolved(this);
    health.passTo(successor.health);
    // One that is stuck may still be reading the stream.
    if (mayRead && !runner.thread().isAlive()) {
      successor.stream = stream;
      successor.findings = findings;
    } else {
      stream.leave();
      successor.health.skipped(missed());
    }
    return successor;
  }

  /** Logs what the exporter's thread cannot, since it may be the one that is stuck. */
  public void watch() {
    if (health.state() == State.STUCK && !closing) {
      warn(
          "has spent longer than close.timeout in one call. Recording and the other exporters go"
              + " on; check its backend.");
    }
    if (stream.skipped() > 0) {
      warn(stream.explainSkips());
    }
  }

  /** Queues the findings that have begun or ended, which the exporter may be too busy to see. */
  public void lookForFindings() {
    if (findings.look()) {
      runner.wake();
    }
  }

  public ExporterHealth.Report report() {
    return health.report();
  }

  public void appendTo(Snapshot.Builder snapshot) {
    health.appendTo(snapshot, missed());
  }

  private long missed() {
    return stream.skipped() + findings.dropped();
  }

  private void warn(String predicate) {
    problems.warn("Exporter " + name + " " + predicate);
  }
}
