package io.weir.engine.grpc;

import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerStreamTracer;
import io.grpc.Status;
import io.weir.core.CurrentSpan;
import io.weir.core.Telemetry;
import io.weir.spi.Direction;
import io.weir.spi.Fault;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Meters a server's calls. A tracer sees the bytes and the client; only the call itself knows
 * whether the client is taking what it is sent. The call is busy until its handler has started, and
 * while that takes a part of an upload or owes its answer. A handler that streams may have nothing
 * to say, unless its method is known to be finite.
 */
final class ServerMeter extends ServerStreamTracer.Factory implements ServerInterceptor {
  private static final Metadata.Key<String> TIMEOUT =
      Metadata.Key.of("grpc-timeout", Metadata.ASCII_STRING_MARSHALLER);
  private static final String UNIT_LETTERS = "numSMH"; // In the order of TimeUnit's constants.
  private static final TimeUnit[] UNITS = TimeUnit.values();

  private final Telemetry telemetry;
  private final Statuses statuses;
  private final List<String> finite;
  private final RecentPeers clients;
  private final AtomicReference<@Nullable Tracer> newest = new AtomicReference<>();
  private final Context.Key<Tracer> tracers = Context.key("weir");

  ServerMeter(Telemetry telemetry, Statuses statuses, List<String> finite) {
    this.statuses = statuses;
    this.telemetry = telemetry;
    this.finite = finite;
    this.clients = new RecentPeers(telemetry::peer);
  }

  /**
   * gRPC names a call's client only once it has a thread, and it is begun then. All calls queue for
   * one executor, so to see that stall it is enough to begin each second's newest without a client.
   */
  @Override
  public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
    var tracer = new Tracer(method, headers);
    if (newest.getAndSet(tracer) == null) {
      SharedTimer.withinASecond(
          () -> Objects.requireNonNull(newest.getAndSet(null)).beginUnserved());
    }
    return tracer;
  }

  @Override
  public <Q, A> ServerCall.Listener<Q> interceptCall(
      ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
    Tracer tracer = tracers.get();
    if (tracer == null) {
      return next.startCall(call, headers); // An earlier interceptor has replaced the context.
    }
    tracer.exchange.trace(CurrentSpan.get());
    var metered = new Call<>(call, tracer);
    ServerCall.Listener<Q> handler = next.startCall(metered, headers);
    tracer.exchange.change(0, Exchange.HANDLING);
    if (tracer.type == MethodType.UNARY) {
      return handler; // The tracer hears of its request, and its answer is sent when it closes.
    }
    return new SimpleForwardingServerCallListener<>(handler) {
      @Override
      public void onMessage(Q message) {
        tracer.takingMessage(true);
        try {
          super.onMessage(message);
        } finally {
          tracer.takingMessage(false);
        }
      }

      @Override
      public void onHalfClose() {
        tracer.requestComplete(0);
        super.onHalfClose();
      }

      @Override
      public void onReady() {
        metered.followClient();
        super.onReady();
      }
    };
  }

  /**
   * Returns a time just before the client's deadline, at which that resets the stream. The headers
   * may have been read late, and the context has no deadline until the call has a thread.
   */
  private static @Nullable Deadline nearlyDue(Metadata headers) {
    String timeout = headers.get(TIMEOUT);
    int digits = timeout == null ? 0 : timeout.length() - 1;
    int unit = timeout == null || digits < 1 ? -1 : UNIT_LETTERS.indexOf(timeout.charAt(digits));
    if (timeout == null || unit < 0) {
      return null;
    }
    try {
      long nanos = UNITS[unit].toNanos(Long.parseLong(timeout, 0, digits, 10));
      return Deadline.after(nanos - nanos / 10, TimeUnit.NANOSECONDS);
    } catch (NumberFormatException e) {
      return null;
    }
  }

  private static final class Call<Q, A> extends SimpleForwardingServerCall<Q, A> {
    private final Tracer tracer;

    Call(ServerCall<Q, A> call, Tracer tracer) {
      super(call);
      this.tracer = tracer;
    }

    @Override
    public void sendMessage(A message) {
      super.sendMessage(message);
      if (!tracer.type.serverSendsOneMessage()) {
        followClient();
      }
    }

    /** The stream ends once the client has taken everything up to the status. */
    @Override
    public void close(Status status, Metadata trailers) {
      tracer.closedWith = status;
      tracer.exchange.change(Exchange.OWED, 0);
      super.close(status, trailers);
    }

    void followClient() {
      tracer.exchange.follow(() -> tracer.closedWith != null || !isReady());
    }
  }

  private final class Tracer extends ServerStreamTracer {
    final Exchange exchange;

    private final @Nullable Deadline nearlyDue;
    private final boolean isFinite;

    // The application's threads write these, and the transport's reads them.
    volatile @Nullable Status closedWith;
    volatile MethodType type = MethodType.UNKNOWN;
    private volatile boolean requested;

    Tracer(String method, Metadata headers) {
      isFinite = finite.contains(method);
      exchange = new Exchange(telemetry, method);
      nearlyDue = nearlyDue(headers);
      exchange.readTrace(headers);
    }

    void beginUnserved() {
      exchange.begin(null, Direction.RX, Exchange.HANDLING);
    }

    /** A handler that answers with a stream may rightly spend the whole call on one message. */
    void takingMessage(boolean now) {
      if (type == MethodType.CLIENT_STREAMING) {
        exchange.change(now ? Exchange.HANDLING : 0, Exchange.HANDLING);
      }
    }

    void requestComplete(int over) {
      requested = true;
      exchange.change(isFinite || type.serverSendsOneMessage() ? Exchange.ANSWERING : 0, over);
    }

    @Override
    public Context filterContext(Context context) {
      return context.withValue(tracers, this);
    }

    @Override
    public void serverCallStarted(ServerCallInfo<?, ?> call) {
      type = call.getMethodDescriptor().getType();
      Direction direction = type == MethodType.SERVER_STREAMING ? Direction.TX : Direction.RX;
      exchange.begin(clients.of(call.getAttributes()), direction, Exchange.HANDLING);
    }

    @Override
    public void outboundWireSize(long bytes) {
      exchange.moved(Direction.TX, bytes);
    }

    @Override
    public void inboundMessage(int sequence) {
      exchange.change(Exchange.IN_MESSAGE, 0);
    }

    @Override
    public void inboundWireSize(long bytes) {
      exchange.moved(Direction.RX, bytes);
    }

    @Override
    public void inboundMessageRead(int sequence, long wireSize, long plainSize) {
      if (type.clientSendsOneMessage()) {
        requestComplete(Exchange.IN_MESSAGE);
      } else {
        exchange.change(0, Exchange.IN_MESSAGE);
      }
    }

    @Override
    public void streamClosed(Status status) {
      if (status.isOk()) {
        exchange.done();
      } else {
        beginUnserved();
        Status meant = Statuses.meant(status, nearlyDue);
        exchange.end(
            Statuses.causeOf(meant), statuses.isServerError(meant) ? faultOf(meant) : Fault.NONE);
      }
    }

    /** The transport gives two of a server's codes for what a client has done. */
    private Fault faultOf(Status error) {
      Status own = closedWith;
      if (own != null && own.getCode() == error.getCode()) {
        return Fault.SELF;
      }
      return switch (error.getCode()) {
        case UNAVAILABLE -> Fault.NONE; // The client has gone.
        case DEADLINE_EXCEEDED -> {
          // One answer that is on its way at the deadline was late, and not held up.
          if (exchange.waits(Exchange.ON_PEER) && !(own != null && type.serverSendsOneMessage())) {
            yield Fault.PEER;
          }
          yield requested || exchange.waits(Exchange.HANDLING) ? Fault.SELF : Fault.NONE;
        }
        default -> Fault.SELF;
      };
    }
  }
}
