package io.weir.spi;

import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One transfer in a snapshot's {@linkplain Snapshot#transfers list}, as it was at that moment, or
 * one that an exporter is {@linkplain Exporter#transfers given} as it ends.
 *
 * @param agent the labels of its agent
 * @param direction the one in which it began
 * @param serial the same in every snapshot, and given to no other transfer of its agent. A Java
 *     agent's transfer gets a new one each time that it is given to an exporter.
 * @param bytes those that it has moved, or that it is to move where only that is known
 * @param micros from its start to its end, or to now while it is open
 * @param waitMicros how long it has gone without progress; 0 if it has ended, is idle or was leaked
 * @param endEpochNanos when it ended, in nanoseconds of Unix time; 0 while it is open
 * @param id the engine's name for it, which is arbitrary text and {@link TransferIds private}
 * @param traceId 32 lower-case hexadecimal digits
 * @param spanId 16 such digits, there exactly when the trace's are
 * @param served whether the peer asked for it. That is false in a snapshot's list, which omits it.
 */
public record ListedTransfer(
    Labels agent,
    String backend,
    String peer,
    Direction direction,
    long serial,
    State state,
    long bytes,
    long micros,
    long waitMicros,
    long endEpochNanos,
    Optional<Cause> cause,
    Optional<String> id,
    Optional<String> traceId,
    Optional<String> spanId,
    boolean served) {
  /** The most UTF-16 units of an id that are kept. A longer one ends in an ellipsis. */
  public static final int MAX_ID_LENGTH = 128;

  /** The most transfers that one agent lists in each state. */
  public static final int MAX_PER_STATE = 32;

  /** How long an ended transfer may stay in the list. */
  public static final Duration KEPT_FOR = Duration.ofMinutes(5);

  private static final Pattern TRACE_ID = Pattern.compile("(?!0++$)[0-9a-fA-F]{32}");
  private static final Pattern SPAN_ID = Pattern.compile("(?!0++$)[0-9a-fA-F]{16}");

  /** How far a transfer has come. */
  public enum State {
    OPEN,
    DONE,
    FAILED,
    /**
     * It ended for a cause that is {@linkplain Fault#NONE nobody's fault}. No snapshot lists one.
     */
    ANSWERED;

    /** Returns its name in lower case. */
    public String label() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /**
   * Refuses a negative number, and makes the engine's text fit to show. The id is cut to {@link
   * #MAX_ID_LENGTH}, and a trace is kept only if both its ids are valid by W3C Trace Context.
   */
  public ListedTransfer {
    Point.requireNonNegative(Math.min(bytes, Math.min(micros, waitMicros)));
    backend = Text.wellFormed(backend);
    peer = Text.wellFormed(peer);
    id =
        id.filter(it -> !it.isEmpty())
            .map(it -> Text.wellFormed(Text.abbreviate(it, MAX_ID_LENGTH)));
    boolean valid =
        traceId.filter(TRACE_ID.asMatchPredicate()).isPresent()
            && spanId.filter(SPAN_ID.asMatchPredicate()).isPresent();
    traceId = traceId.filter(it -> valid).map(it -> it.toLowerCase(Locale.ROOT));
    spanId = spanId.filter(it -> valid).map(it -> it.toLowerCase(Locale.ROOT));
  }

  /** Returns a builder of an open transfer that has moved nothing. */
  public static Builder builder(Labels agent, String backend, String peer, Direction direction) {
    return new Builder(agent, backend, peer, direction);
  }

  /** Returns the labels of its link. */
  public Labels link() {
    return Link.labels(backend, peer);
  }

  /** Returns the same transfer with no id. */
  public ListedTransfer withoutId() {
    return builder(agent, backend, peer, direction)
        .serial(serial)
        .bytes(bytes)
        .state(state, micros, waitMicros, endEpochNanos, cause.orElse(null))
        .trace(traceId.orElse(null), spanId.orElse(null))
        .served(served)
        .build();
  }

  /** Returns a description for a log. It leaves out the id. */
  @Override
  public String toString() {
    return "%s %s transfer of %s with %s peer %s after %s"
        .formatted(
            state.label(),
            direction.label(),
            Unit.BYTES.format((double) bytes),
            Text.printable(backend),
            Text.quote(peer),
            Unit.MICROSECONDS.format((double) micros));
  }

  /** Gathers what is known of one transfer. */
  public static final class Builder {
    private final Labels agent;
    private final String backend;
    private final String peer;
    private final Direction direction;
    private State state = State.OPEN;
    private long serial;
    private long bytes;
    private long micros;
    private long waitMicros;
    private long endEpochNanos;
    private @Nullable String id;
    private @Nullable Cause cause;
    private @Nullable String traceId;
    private @Nullable String spanId;
    private boolean served;

    private Builder(Labels agent, String backend, String peer, Direction direction) {
      this.agent = agent;
      this.backend = backend;
      this.peer = peer;
      this.direction = direction;
    }

    /** Sets {@link ListedTransfer#serial}. */
    public Builder serial(long serial) {
      this.serial = serial;
      return this;
    }

    /** Sets {@link ListedTransfer#bytes}. */
    public Builder bytes(long bytes) {
      this.bytes = bytes;
      return this;
    }

    /** Says that it is open, has been for this long, and has made no progress for this long. */
    public Builder open(long micros, long waitMicros) {
      return state(State.OPEN, micros, waitMicros, 0, null);
    }

    /** Says that it completed, after this long and at this time. */
    public Builder done(long micros, long endEpochNanos) {
      return state(State.DONE, micros, 0, endEpochNanos, null);
    }

    /** Says that it failed, after this long and at this time. */
    public Builder failed(long micros, long endEpochNanos, Cause cause) {
      return state(State.FAILED, micros, 0, endEpochNanos, cause);
    }

    /** Says that it ended with an answer, after this long and at this time. */
    public Builder answered(long micros, long endEpochNanos, Cause cause) {
      return state(State.ANSWERED, micros, 0, endEpochNanos, cause);
    }

    private Builder state(
        State state, long micros, long waitMicros, long endEpochNanos, @Nullable Cause cause) {
      this.state = state;
      this.micros = micros;
      this.waitMicros = waitMicros;
      this.endEpochNanos = endEpochNanos;
      this.cause = cause;
      return this;
    }

    /** Sets {@link ListedTransfer#id}. */
    public Builder id(@Nullable String id) {
      this.id = id;
      return this;
    }

    /** Sets the ids of its trace and its span. */
    public Builder trace(@Nullable String traceId, @Nullable String spanId) {
      this.traceId = traceId;
      this.spanId = spanId;
      return this;
    }

    /** Sets {@link ListedTransfer#served}. */
    public Builder served(boolean served) {
      this.served = served;
      return this;
    }

    /** Returns the transfer as described so far. */
    public ListedTransfer build() {
      return new ListedTransfer(
          agent,
          backend,
          peer,
          direction,
          serial,
          state,
          bytes,
          micros,
          waitMicros,
          endEpochNanos,
          Optional.ofNullable(cause),
          Optional.ofNullable(id),
          Optional.ofNullable(traceId),
          Optional.ofNullable(spanId),
          served);
    }
  }
}
