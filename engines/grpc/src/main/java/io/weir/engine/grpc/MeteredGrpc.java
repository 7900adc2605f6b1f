package io.weir.engine.grpc;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.MethodDescriptor;
import io.grpc.ServerBuilder;
import io.weir.core.Telemetry;
import java.util.Objects;

/**
 * Records each call, unary or streaming, as one transfer with the backend {@code grpc}. Its id is
 * the method's name, and its bytes are those of its messages on the wire, in both directions.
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
    Objects.requireNonNull(telemetry, "telemetry");
    return new ClientInterceptor() {
      @Override
      public <Q, A> ClientCall<Q, A> interceptCall(
          MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
        return new MeteredClientCall<>(telemetry, method, options, next);
      }
    };
  }

  /** Meters every service of the server that this builder builds, and returns the builder. */
  public static <B extends ServerBuilder<?>> B server(B builder, Telemetry telemetry) {
    var meter = new ServerMeter(Objects.requireNonNull(telemetry, "telemetry"));
    builder.addStreamTracerFactory(meter);
    builder.intercept(meter);
    return builder;
  }
}
