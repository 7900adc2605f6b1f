package io.weir.spi;

import java.util.Locale;

/** Why a transfer failed: one of NIXL's {@linkplain ErrorStatus statuses}, or one that it lacks. */
public enum Cause {
  NOT_POSTED,
  INVALID_PARAM,
  BACKEND,
  NOT_FOUND,
  MISMATCH,
  NOT_ALLOWED,
  REPOST_ACTIVE,
  UNKNOWN,
  NOT_SUPPORTED,
  REMOTE_DISCONNECT,
  CANCELED,
  NO_TELEMETRY,
  /** It ran out of time. */
  TIMEOUT,
  /** The peer asked us to slow down. */
  THROTTLED,
  /** This process ran out of something of its own, such as connections or memory. */
  EXHAUSTED,
  /**
   * It was set aside, which says nothing of either end: a hedge won, a retry took its place, or its
   * channel was closed.
   */
  SUPERSEDED;

  private static final Cause[] CAUSES = values();
  private static final ErrorStatus[] STATUSES = ErrorStatus.values();

  private final String label = name().toLowerCase(Locale.ROOT);

  /** Returns the cause of the same name. */
  public static Cause of(ErrorStatus status) {
    return CAUSES[status.ordinal()];
  }

  /** Returns the value of the {@value Labels#CAUSE} label. */
  public String label() {
    return label;
  }

  /** Returns that label. */
  public Labels labels() {
    return Labels.of(Labels.CAUSE, label);
  }

  /** Returns the status under which {@link Metrics#ERRORS} counts it. */
  public ErrorStatus status() {
    return switch (this) {
      case TIMEOUT, SUPERSEDED -> ErrorStatus.CANCELED;
      case THROTTLED -> ErrorStatus.NOT_ALLOWED;
      case EXHAUSTED -> ErrorStatus.BACKEND;
      default -> STATUSES[ordinal()];
    };
  }
}
