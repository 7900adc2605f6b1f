package io.weir.engine.grpc;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.MethodDescriptor;
import io.grpc.ServerBuilder;
import io.grpc.Status;
import io.weir.core.Telemetry;
import io.weir.spi.Cause;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Records each call, unary or streaming, as one transfer with the backend {@code grpc}. Its id and
 * operation are the method's name, and its bytes are those of its messages on the wire, in both
 * directions.
 *
 * <pre>{@code
 * channelBuilder.intercept(MeteredGrpc.client(telemetry));
 * MeteredGrpc.server(serverBuilder, telemetry);
 * }</pre>
 *
 * <p>Peers are looked up on gRPC's threads, so give the agent no resolver that blocks.
 */
public final class MeteredGrpc {
  private MeteredGrpc() {}

  /** Returns an interceptor for any number of channels. Each attempt of a call is a transfer. */
  public static ClientInterceptor client(Telemetry telemetry) {
    return client(telemetry, MeteredGrpc::isServerError);
  }

  /**
   * As {@link #client(Telemetry)}, with a classifier in place of {@link #isServerError}. It runs on
   * gRPC's threads, and must not block.
   */
  public static ClientInterceptor client(Telemetry telemetry, Predicate<Status> isServerError) {
    var statuses = new Statuses(Objects.requireNonNull(isServerError, "isServerError"));
    var servers = new RecentPeers(Objects.requireNonNull(telemetry, "telemetry")::serverPeer);
    return new ClientInterceptor() {
      @Override
      public <Q, A> ClientCall<Q, A> interceptCall(
          MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
        return new MeteredClientCall<>(telemetry, servers, statuses, method, options, next);
      }
    };
  }

  /** Meters every service of the server that this builder builds, and returns the builder. */
  public static <B extends ServerBuilder<?>> B server(B builder, Telemetry telemetry) {
    return server(builder, telemetry, MeteredGrpc::isServerError);
  }

  /**
   * As {@link #server(ServerBuilder, Telemetry)}, with a classifier as a client takes one.
   *
   * @param finite the methods whose answer is a stream that never rests, as a download's. Their
   *     handlers can be found stuck, where any other that streams may be a watch with no news.
   */
  public static <B extends ServerBuilder<?>> B server(
      B builder,
      Telemetry telemetry,
      Predicate<Status> isServerError,
      MethodDescriptor<?, ?>... finite) {
    List<String> names = Stream.of(finite).map(MethodDescriptor::getFullMethodName).toList();
    var statuses = new Statuses(Objects.requireNonNull(isServerError, "isServerError"));
    var meter = new ServerMeter(Objects.requireNonNull(telemetry, "telemetry"), statuses, names);
    builder.addStreamTracerFactory(meter);
    builder.intercept(meter);
    return builder;
  }

  /**
   * Returns whether a status is a server's failure, and not an answer. Those are the six that
   * OpenTelemetry counts as a server's errors, and a refusal for load.
   */
  public static boolean isServerError(Status status) {
    return switch (status.getCode()) {
      case UNKNOWN, DEADLINE_EXCEEDED, UNIMPLEMENTED, INTERNAL, UNAVAILABLE, DATA_LOSS -> true;
      default -> Statuses.causeOf(status) == Cause.THROTTLED;
    };
  }
}
