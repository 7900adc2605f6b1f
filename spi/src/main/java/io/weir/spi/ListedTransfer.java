package io.weir.spi;

import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One transfer in a snapshot's {@linkplain Snapshot#transfers list}, as it was at that moment. */
public final class ListedTransfer {
  /** The most UTF-16 units of an id that are kept. */
  public static final int MAX_ID_LENGTH = 64;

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
    FAILED;

    /** Returns its name in lower case. */
    public String label() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  // A copy that nobody changes. The final field publishes its fields safely.
  private final Builder values;

  private ListedTransfer(Builder values) {
    this.values = values;
  }

  /**
   * Returns a builder of an open transfer that has moved nothing.
   *
   * @param agent the labels of the agent's own series
   */
  public static Builder builder(Labels agent, String backend, String peer, Direction direction) {
    return new Builder(agent, backend, peer, direction);
  }

  /** Returns the labels of its agent. */
  public Labels agent() {
    return values.agent;
  }

  /** Returns the value of its series' {@value Labels#BACKEND} label. */
  public String backend() {
    return values.backend;
  }

  /** Returns the value of its series' {@value Labels#PEER} label. */
  public String peer() {
    return values.peer;
  }

  /** Returns the direction in which it began. */
  public Direction direction() {
    return values.direction;
  }

  /** Returns a number that is the same in every snapshot, and that its agent gives no other. */
  public long serial() {
    return values.serial;
  }

  /** Returns whether it is open, done or failed. */
  public State state() {
    return values.state;
  }

  /** Returns the bytes that it has moved, or that it is to move where only that is known. */
  public long bytes() {
    return values.bytes;
  }

  /** Returns the time from its start to its end, or to now while it is open. */
  public long micros() {
    return values.micros;
  }

  /** Returns how long it has gone without progress; 0 if it has ended, is idle or was leaked. */
  public long waitMicros() {
    return values.waitMicros;
  }

  /** Returns when it ended, in nanoseconds of Unix time; 0 while it is open. */
  public long endEpochNanos() {
    return values.endEpochNanos;
  }

  /** Returns the engine's name for it. This is arbitrary text, and {@link TransferIds private}. */
  public Optional<String> id() {
    return Optional.ofNullable(values.id);
  }

  /** Returns why it failed, if it did. */
  public Optional<Cause> cause() {
    return Optional.ofNullable(values.cause);
  }

  /** Returns the id of its trace, as 32 lower-case hexadecimal digits. */
  public Optional<String> traceId() {
    return Optional.ofNullable(values.traceId);
  }

  /** Returns the id of its span, as 16 such digits. It is there exactly when the trace's is. */
  public Optional<String> spanId() {
    return Optional.ofNullable(values.spanId);
  }

  /** Returns the same transfer with no id. */
  public ListedTransfer withoutId() {
    return values.id == null ? this : values.copy().id(null).build();
  }

  /** Returns a description for a log. It leaves out the id. */
  @Override
  public String toString() {
    return "%s %s transfer of %s with %s peer %s after %s"
        .formatted(
            state().label(),
            direction().label(),
            Unit.BYTES.format((double) bytes()),
            Text.printable(backend()),
            Text.quote(peer()),
            Unit.MICROSECONDS.format((double) micros()));
  }

  /** Gathers what is known of one transfer. No number is negative. */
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

    private Builder(Labels agent, String backend, String peer, Direction direction) {
      this.agent = agent;
      this.backend = Text.wellFormed(backend);
      this.peer = Text.wellFormed(peer);
      this.direction = direction;
    }

    /** Sets {@link ListedTransfer#serial}. */
    public Builder serial(long serial) {
      this.serial = serial;
      return this;
    }

    /** Sets {@link ListedTransfer#bytes}. */
    public Builder bytes(long bytes) {
      this.bytes = Point.requireNonNegative(bytes);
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

    private Builder state(
        State state, long micros, long waitMicros, long endEpochNanos, @Nullable Cause cause) {
      this.state = state;
      this.micros = Point.requireNonNegative(micros);
      this.waitMicros = Point.requireNonNegative(waitMicros);
      this.endEpochNanos = endEpochNanos;
      this.cause = cause;
      return this;
    }

    /** Sets the id, cut to {@link #MAX_ID_LENGTH} and made well formed. An empty one is none. */
    public Builder id(@Nullable String id) {
      this.id = id == null || id.isEmpty() ? null : Text.wellFormed(Text.cut(id, MAX_ID_LENGTH));
      return this;
    }

    /** Sets the trace, if both ids are valid by W3C Trace Context, and otherwise clears it. */
    public Builder trace(@Nullable String traceId, @Nullable String spanId) {
      this.traceId = null;
      this.spanId = null;
      if (traceId != null
          && spanId != null
          && TRACE_ID.matcher(traceId).matches()
          && SPAN_ID.matcher(spanId).matches()) {
        this.traceId = traceId.toLowerCase(Locale.ROOT);
        this.spanId = spanId.toLowerCase(Locale.ROOT);
      }
      return this;
    }

    /** Returns the transfer as described so far. */
    public ListedTransfer build() {
      return new ListedTransfer(copy());
    }

    private Builder copy() {
      var copy = new Builder(agent, backend, peer, direction).serial(serial).bytes(bytes);
      copy.id = id;
      copy.traceId = traceId;
      copy.spanId = spanId;
      return copy.state(state, micros, waitMicros, endEpochNanos, cause);
    }
  }
}
