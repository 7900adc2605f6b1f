package io.weir.core.internal.host;

import io.weir.core.internal.host.ExporterThread.Environment;
import io.weir.spi.Descriptor;
import io.weir.spi.ExporterContext;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Problems;
import io.weir.spi.Setting;
import io.weir.spi.Settings;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import java.lang.System.Logger.Level;
import java.net.URI;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The context of one exporter, and what is known of it. Any thread may use it. */
public final class ExporterHealth implements ExporterContext {
  /** The public states, under the same names. This package may not depend on the public one. */
  public enum State {
    STARTING,
    RUNNING,
    FAILING,
    STUCK,
    FAILED,
    CLOSED
  }

  /** The health at one moment. */
  public record Report(
      String name, State state, Optional<String> lastError, Optional<URI> endpoint) {}

  /** The calls that fail and recover apart from each other. */
  enum Call {
    EXPORT,
    CATCH_UP,
    EVENTS,
    TRANSFERS,
    FINDING,
    CLOSE
  }

  interface Action {
    void run() throws Exception;
  }

  private static final long LOG_INTERVAL = TimeUnit.MINUTES.toNanos(1);

  // The list of problems is bounded, so an exporter with a new text each time would silence it.
  private static final int MAX_WARNINGS = 20;

  private final long startEpochNanos = Snapshot.now();
  private final String name;
  private final Environment environment;
  private final Problems problems;
  private final OwnMetrics own;

  // Only the exporter's thread writes these, if it is ever started.
  volatile State phase = State.STARTING;
  volatile Optional<URI> endpoint = Optional.empty();

  // The last snapshot that it, or else a predecessor, has exported, if it may have a successor.
  volatile @Nullable Snapshot exported;

  // It goes on counting but stops logging: what our interrupt makes it throw is no second failure.
  volatile boolean abandoned;

  // Guarded by this.
  private final Set<Call> failing = EnumSet.noneOf(Call.class);
  private final Set<String> warnings = new HashSet<>();
  private @Nullable String lastError;
  private @Nullable Boolean connected;
  private long failures;
  private long undelivered;
  private long skipsStartEpochNanos = startEpochNanos;
  private boolean inCall;
  private long callStartNanos;
  private @Nullable String loggedError;
  private long loggedNanos = System.nanoTime() - LOG_INTERVAL;

  ExporterHealth(String name, Environment environment) {
    this.name = name;
    this.environment = environment;
    this.problems = environment.settings().problems();
    this.own = new OwnMetrics(environment.labels().with(Labels.EXPORTER, name));
  }

  @Override
  public Settings settings() {
    return environment.settings();
  }

  @Override
  public SnapshotSource source() {
    return environment.source();
  }

  @Override
  public Labels labels() {
    return environment.labels();
  }

  @Override
  public Optional<Snapshot> alreadyExported() {
    // The ledger is asked in any case, since it keeps account only for an exporter that has asked.
    Optional<Snapshot> ofEarlierProcess = environment.ledger().recall(name);
    return Optional.ofNullable(exported).or(() -> ofEarlierProcess);
  }

  synchronized void failedToStart(Throwable cause, boolean mayPass) {
    phase = mayPass ? State.FAILING : State.FAILED;
    lastError = describe(cause);
    failures++;
  }

  String describe(Throwable failure) {
    return environment.settings().hideSecrets(Problems.describe(failure));
  }

  @Override
  public void report(Descriptor metric, long value) {
    own.report(metric, value);
  }

  @Override
  public synchronized void connected(boolean connected) {
    this.connected = connected;
  }

  @Override
  public synchronized void skipped(long events) {
    undelivered += Math.min(Math.max(0, events), Long.MAX_VALUE / 2 - undelivered);
  }

  /** Lets a successor, which has not started, go on from what was exported and what was skipped. */
  synchronized void passTo(ExporterHealth successor) {
    synchronized (successor) {
      successor.exported = exported;
      successor.skipsStartEpochNanos = skipsStartEpochNanos;
      successor.skipped(undelivered);
    }
  }

  @Override
  public void warn(@Nullable String message) {
    String text =
        message == null
            ? "Exporter " + name + " gave a warning with no text."
            : environment.settings().hideSecrets(message);
    problems.warn(
        admits(text) ? text : "Exporter " + name + " has more warnings, which are not shown.");
  }

  private synchronized boolean admits(String text) {
    return warnings.contains(text) || (warnings.size() < MAX_WARNINGS && warnings.add(text));
  }

  /** Makes a call into the exporter, and returns false if that threw. */
  boolean call(Call call, Action action) {
    try {
      calling();
      action.run();
      succeeded(call);
      return true;
    } catch (Throwable e) {
      threw(call, describe(e));
      return false;
    }
  }

  private synchronized void calling() {
    inCall = true;
    callStartNanos = System.nanoTime();
  }

  private void succeeded(Call call) {
    boolean recovered;
    synchronized (this) {
      inCall = false;
      recovered = failing.remove(call) && failing.isEmpty() && loggedError != null && !abandoned;
      loggedError = recovered ? null : loggedError;
    }
    if (recovered) {
      problems.log(Level.INFO, "Exporter " + name + " works again.");
    }
  }

  /** Logs an error that is not the one last logged, and until the close at most one a minute. */
  private void threw(Call call, String error) {
    boolean log;
    synchronized (this) {
      inCall = false;
      failing.add(call);
      failures++;
      lastError = error;
      boolean due = call == Call.CLOSE || System.nanoTime() - loggedNanos >= LOG_INTERVAL;
      log = due && !abandoned && !error.equals(loggedError);
      if (log) {
        loggedError = error;
        loggedNanos = System.nanoTime();
      }
    }
    if (log) {
      problems.log(Level.WARNING, "Exporter " + name + " failed: " + error);
    }
  }

  synchronized State state() {
    if (phase != State.RUNNING) {
      return phase;
    }
    if (inCall && System.nanoTime() - callStartNanos > Setting.nanos(environment.closeTimeout())) {
      return State.STUCK;
    }
    return failing.isEmpty() ? State.RUNNING : State.FAILING;
  }

  synchronized Report report() {
    return new Report(name, state(), Optional.ofNullable(lastError), endpoint);
  }

  synchronized void appendTo(Snapshot.Builder snapshot, long skippedEvents) {
    Labels labels = labels().with(Labels.EXPORTER, name);
    long skipped = skippedEvents + undelivered;
    // One that has just delivered its last export is not down in another's last export.
    boolean up = state() == State.RUNNING || (phase == State.CLOSED && failing.isEmpty());
    snapshot
        .add(Metrics.EXPORTER_UP, labels, startEpochNanos, up ? 1 : 0)
        .add(Metrics.EXPORTER_FAILURES, labels, startEpochNanos, failures)
        .add(Metrics.EXPORTER_EVENTS_SKIPPED, labels, skipsStartEpochNanos, skipped);
    if (connected != null) {
      snapshot.add(Metrics.EXPORTER_CONNECTED, labels, startEpochNanos, connected ? 1 : 0);
    }
    own.points().forEach(snapshot::add);
  }
}
