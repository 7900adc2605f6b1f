package io.weir.benchmarks.engines;

import com.google.protobuf.ByteString;
import com.google.protobuf.BytesValue;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import io.weir.core.Telemetry;
import io.weir.engine.grpc.MeteredGrpc;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;

/** A unary echo of 100 bytes on loopback, with both ends metered and with neither. */
public final class GrpcCost {
  private static final BytesValue MESSAGE = BytesValue.of(ByteString.copyFrom(new byte[100]));
  private static final MethodDescriptor<BytesValue, BytesValue> ECHO =
      MethodDescriptor.newBuilder(ProtoUtils.marshaller(MESSAGE), ProtoUtils.marshaller(MESSAGE))
          .setType(MethodDescriptor.MethodType.UNARY)
          .setFullMethodName("cost.Service/Echo")
          .build();

  private GrpcCost() {}

  public static void main(String[] args) throws IOException {
    try (Telemetry telemetry = OnAndOff.agent()) {
      Server metered = MeteredGrpc.server(server(), telemetry).build().start();
      Server plain = server().build().start();
      ManagedChannel on = channel(metered).intercept(MeteredGrpc.client(telemetry)).build();
      ManagedChannel off = channel(plain).build();

      OnAndOff.compare("gRPC", Duration.ofSeconds(30), telemetry, () -> echo(on), () -> echo(off));

      on.shutdownNow();
      off.shutdownNow();
      metered.shutdownNow();
      plain.shutdownNow();
    }
  }

  private static NettyServerBuilder server() {
    ServerCalls.UnaryMethod<BytesValue, BytesValue> echo =
        (message, reply) -> {
          reply.onNext(message);
          reply.onCompleted();
        };
    return NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
        .addService(
            ServerServiceDefinition.builder("cost.Service")
                .addMethod(ECHO, ServerCalls.asyncUnaryCall(echo))
                .build());
  }

  private static NettyChannelBuilder channel(Server server) {
    return NettyChannelBuilder.forAddress("127.0.0.1", server.getPort()).usePlaintext();
  }

  private static void echo(ManagedChannel channel) {
    ClientCalls.blockingUnaryCall(channel, ECHO, CallOptions.DEFAULT, MESSAGE);
  }
}
