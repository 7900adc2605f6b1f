package io.weir.core;

import io.weir.core.internal.host.ExporterHealth;
import java.net.URI;
import java.util.Locale;
import java.util.Optional;

/** The state of one exporter at one moment. */
public final class ExporterStatus {
  /** What an exporter is doing. */
  public enum State {
    /** It is being created. */
    STARTING,
    /** It works. */
    RUNNING,
    /** Its last call threw. It is called again at each interval. */
    FAILING,
    /** It has been in one call for longer than {@code close.timeout}. */
    STUCK,
    /** It could not be found or started, and is left out. */
    FAILED,
    /** It has been closed. */
    CLOSED
  }

  private final String name;
  private final State state;
  private final Optional<String> lastError;
  private final Optional<URI> endpoint;

  ExporterStatus(ExporterHealth.Report report) {
    this.name = report.name();
    this.state = State.valueOf(report.state().name());
    this.lastError = report.lastError();
    this.endpoint = report.endpoint();
  }

  /** Returns its name, which is also its {@code exporter} label. */
  public String name() {
    return name;
  }

  /** Returns what it is doing. */
  public State state() {
    return state;
  }

  /** Returns its latest failure, even if it has recovered since. */
  public Optional<String> lastError() {
    return lastError;
  }

  /** Returns where it serves or sends, with the port that was really bound. */
  public Optional<URI> endpoint() {
    return endpoint;
  }

  @Override
  public String toString() {
    return name
        + " "
        + state.name().toLowerCase(Locale.ROOT)
        + endpoint.map(uri -> " at " + uri).orElse("")
        + lastError.map(error -> " (" + error + ")").orElse("");
  }
}
