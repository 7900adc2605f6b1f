package io.weir.engine.grpc;

import io.grpc.Attributes;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientStreamTracer;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.ForwardingClientCall;
import io.grpc.ForwardingClientCallListener.SimpleForwardingClientCallListener;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Status;
import io.weir.core.CurrentSpan;
import io.weir.core.Peer;
import io.weir.core.Telemetry;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.Fault;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A client's call. The tracers of its attempts see the bytes and the server; only the call itself
 * knows whether the server is taking what it is sent.
 */
final class MeteredClientCall<Q, A> extends ForwardingClientCall<Q, A> {
  private static final long DEADLINE_SLACK_MILLIS = 10;

  private final CurrentSpan span = CurrentSpan.get();
  private final Context context = Context.current();
  private final Telemetry telemetry;
  private final RecentPeers servers;
  private final Statuses statuses;
  private final String method;
  private final MethodType type;
  private final Channel channel;
  private final @Nullable Deadline nearlyDue;
  private final ClientCall<Q, A> call;

  // Each is written before the other is read, so a new attempt never misses a half-close.
  private volatile @Nullable Attempt latest;
  private volatile boolean halfClosed;

  // An attempt that ended with no word from a server. Only the next one shows whether gRPC retries
  // unseen, as after a GOAWAY. Each of these is written before the other is read, so none is left.
  private final AtomicReference<@Nullable Attempt> unanswered = new AtomicReference<>();
  private volatile boolean closed;

  // Set before gRPC drops the hedges that have lost, which hands it to their threads. gRPC drops a
  // canceled call's hedges in the same words.
  private boolean hasWinner;

  // Set before gRPC hears of the cancel, and read when it closes the stream.
  private volatile boolean canceled;

  // How many messages of a stream the application has asked for. Guarded by this.
  private long requested;

  MeteredClientCall(
      Telemetry telemetry,
      RecentPeers servers,
      Statuses statuses,
      MethodDescriptor<Q, A> method,
      CallOptions options,
      Channel next) {
    this.telemetry = telemetry;
    this.servers = servers;
    this.statuses = statuses;
    this.method = method.getFullMethodName();
    this.type = method.getType();
    this.channel = next;
    Deadline deadline = earlier(options.getDeadline(), context.getDeadline());
    this.nearlyDue =
        deadline == null ? null : deadline.offset(-DEADLINE_SLACK_MILLIS, TimeUnit.MILLISECONDS);
    this.call = next.newCall(method, options.withStreamTracerFactory(new Attempts()));
  }

  private static @Nullable Deadline earlier(@Nullable Deadline one, @Nullable Deadline other) {
    if (one == null || other == null) {
      return one == null ? other : one;
    }
    return one.minimum(other);
  }

  @Override
  protected ClientCall<Q, A> delegate() {
    return call;
  }

  @Override
  public void start(Listener<A> listener, Metadata headers) {
    call.start(
        new SimpleForwardingClientCallListener<>(listener) {
          @Override
          public void onReady() {
            followServer();
            super.onReady();
          }

          @Override
          public void onClose(Status status, Metadata trailers) {
            closed = true;
            endUnanswered(null, /* retriesUnseen= */ false);
            // No tracer hears of an end that comes before there is a stream, as while the server's
            // name or the call's credentials are awaited. Any other has counted already.
            if (!status.isOk()) {
              Objects.requireNonNullElseGet(latest, Attempt::new).streamClosed(status);
            }
            super.onClose(status, trailers);
          }
        },
        headers);
  }

  @Override
  public void request(int count) {
    if (!type.serverSendsOneMessage()) {
      synchronized (this) {
        requested += count;
      }
    }
    call.request(count);
  }

  private synchronized boolean wantsMoreThan(long messages) {
    return type.serverSendsOneMessage() || requested > messages;
  }

  @Override
  public void sendMessage(Q message) {
    call.sendMessage(message);
    followServer();
  }

  @Override
  public void halfClose() {
    halfClosed = true;
    followServer();
    call.halfClose();
  }

  @Override
  public void cancel(@Nullable String message, @Nullable Throwable cause) {
    canceled = true;
    call.cancel(message, cause);
  }

  /** Ends any attempt that is unanswered, and keeps this one in its place. */
  private void endUnanswered(@Nullable Attempt next, boolean retriesUnseen) {
    Attempt earlier = unanswered.get() == next ? null : unanswered.getAndSet(next);
    if (earlier != null && retriesUnseen) {
      earlier.exchange.end(Cause.SUPERSEDED, Fault.NONE);
    } else if (earlier != null) {
      earlier.end(earlier.lost);
    }
  }

  private void followServer() {
    Attempt attempt = type.clientSendsOneMessage() ? null : latest;
    if (attempt != null) {
      attempt.exchange.follow(() -> awaitsAnswer() || (!halfClosed && !call.isReady()));
    }
  }

  /** A server that streams may have nothing to say, but one that answers once must. */
  private boolean awaitsAnswer() {
    return type.serverSendsOneMessage() && (type.clientSendsOneMessage() || halfClosed);
  }

  private final class Attempts extends ClientStreamTracer.Factory {
    @Override
    public ClientStreamTracer newClientStreamTracer(
        ClientStreamTracer.StreamInfo info, Metadata headers) {
      endUnanswered(null, info.isTransparentRetry());
      hasWinner = false;
      var attempt = new Attempt();
      attempt.exchange.readTrace(headers);
      latest = attempt;
      return attempt;
    }
  }

  private final class Attempt extends ClientStreamTracer {
    final Exchange exchange = new Exchange(telemetry, method);

    // A unary call is owed its answer from start to end, so its messages change nothing.
    private final boolean isUnary = type == MethodType.UNARY;

    // The transport's thread writes these, before it closes the stream and then the call. The swap
    // hands the last to whoever ends it.
    private boolean answered;
    private boolean hasTrailers;
    private int messages;
    Status lost = Status.UNAVAILABLE;

    Attempt() {
      exchange.trace(span);
    }

    private void begin(Peer server, boolean owed) {
      Direction direction = type == MethodType.SERVER_STREAMING ? Direction.RX : Direction.TX;
      exchange.begin(server, direction, owed ? Exchange.OWED : 0);
    }

    /** No server has been chosen, so the wait for a connection shows under the channel's name. */
    @Override
    public void createPendingStream() {
      begin(servers.named(channel.authority()), /* owed= */ true);
    }

    @Override
    public void streamCreated(Attributes transport, Metadata headers) {
      boolean owed = awaitsAnswer();
      exchange.readTrace(headers);
      begin(servers.of(transport), owed);
      if (!owed && awaitsAnswer()) {
        exchange.change(Exchange.OWED, 0); // A half-close may have come since the question.
      }
    }

    @Override
    public void outboundWireSize(long bytes) {
      exchange.moved(Direction.TX, bytes);
    }

    @Override
    public void inboundHeaders() {
      answered = true;
      hasWinner = true;
    }

    @Override
    public void inboundTrailers(Metadata trailers) {
      hasTrailers = true;
      inboundHeaders();
    }

    @Override
    public void inboundMessage(int sequence) {
      if (!isUnary) {
        exchange.change(Exchange.IN_MESSAGE, 0);
      }
    }

    @Override
    public void inboundWireSize(long bytes) {
      exchange.moved(Direction.RX, bytes);
    }

    @Override
    public void inboundMessageRead(int sequence, long wireSize, long plainSize) {
      if (!isUnary) {
        messages++;
        exchange.change(0, Exchange.IN_MESSAGE);
      }
    }

    @Override
    public void streamClosed(Status status) {
      if (status.isOk()) {
        exchange.done();
        return;
      }
      // A status in trailers is the server's, which may pass on that of a channel of its own.
      boolean shutDown = Statuses.isOfShutdown(status) && !hasTrailers;
      boolean dropped = Statuses.causeOf(status) == Cause.SUPERSEDED && !hasWinner;
      Status meant = Statuses.meant(shutDown || dropped ? Status.CANCELLED : status, nearlyDue);
      Status.Code code = meant.getCode();
      // Time that ran out before the call began, or between its own messages, was the caller's.
      boolean wasAsked = exchange.hasBegun() && (halfClosed || exchange.waits(Exchange.ON_PEER));
      // A shutdown drops a call that has no answer yet in the same words as the caller's cancel.
      boolean withChannel = shutDown || (dropped && !canceled && !context.isCancelled());
      boolean wasWatching = exchange.hasBegun() && !type.serverSendsOneMessage();
      if (!exchange.hasBegun()) {
        createPendingStream();
      }
      if (code == Status.Code.CANCELLED && withChannel && wasWatching) {
        // A watch lasts as long as its channel. As a cancel, each would count against the caller.
        exchange.end(Cause.SUPERSEDED, Fault.NONE);
      } else if (code == Status.Code.DEADLINE_EXCEEDED && !wasAsked) {
        exchange.end(Cause.TIMEOUT, Fault.NONE);
      } else if (!answered && (code == Status.Code.UNAVAILABLE || code == Status.Code.INTERNAL)) {
        exchange.change(0, Exchange.ON_PEER);
        lost = meant;
        endUnanswered(this, /* retriesUnseen= */ false);
        if (closed) {
          endUnanswered(null, /* retriesUnseen= */ false);
        }
      } else {
        end(meant);
      }
    }

    void end(Status status) {
      Cause cause = Statuses.causeOf(status);
      Fault fault = cause == Cause.TIMEOUT && ranOutUnread() ? Fault.SELF : Fault.PEER;
      exchange.end(cause, statuses.isServerError(status) ? fault : Fault.NONE);
    }

    /** A timeout in the trailers is the server's own, unless the call's deadline has passed too. */
    private boolean ranOutUnread() {
      boolean isOwnDeadline = !hasTrailers || (nearlyDue != null && nearlyDue.isExpired());
      return answered && isOwnDeadline && !wantsMoreThan(messages);
    }
  }
}
