package io.weir.engine.grpc.live;

import static java.util.concurrent.TimeUnit.MINUTES;

import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.NettyServerBuilder;
import io.weir.core.Telemetry;
import io.weir.engine.grpc.MeteredGrpc;
import io.weir.testing.Readings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;

/** Real gRPC on loopback, for tests that play both ends of their calls, step by step. */
@Timeout(180)
abstract class SteppedCalls {
  static final byte[] MEBIBYTE = new byte[1 << 20];

  final Telemetry clientAgent = Rig.agent("client");
  final Telemetry serverAgent = Rig.agent("server");
  final Readings near = new Readings(clientAgent);
  final Readings far = new Readings(serverAgent);
  final BlockingQueue<Served> accepted = new LinkedBlockingQueue<>();
  String target;
  Server server;
  ManagedChannel channel;

  /** A call as the server has it. */
  static final class Served extends ServerCall.Listener<byte[]> {
    final ServerCall<byte[], byte[]> call;
    final CompletableFuture<Void> halfClosed = new CompletableFuture<>();

    Served(ServerCall<byte[], byte[]> call) {
      this.call = call;
    }

    @Override
    public void onHalfClose() {
      halfClosed.complete(null);
    }

    void readAll() {
      call.request(Integer.MAX_VALUE);
      halfClosed.orTimeout(1, MINUTES).join();
    }

    void send(int count, byte[] message) {
      call.sendHeaders(new Metadata());
      for (int i = 0; i < count; i++) {
        call.sendMessage(message);
      }
    }

    void close(Status status) {
      call.close(status, new Metadata());
    }
  }

  /** A call as the client has it. */
  final class Caller extends ClientCall.Listener<byte[]> {
    final ClientCall<byte[], byte[]> call;
    final CompletableFuture<Status> closed = new CompletableFuture<>();

    Caller(MethodType type) {
      this(method(type), CallOptions.DEFAULT, new Metadata());
    }

    Caller(MethodDescriptor<byte[], byte[]> method, CallOptions options, Metadata headers) {
      call = channel.newCall(method, options);
      call.start(this, headers);
    }

    @Override
    public void onClose(Status status, Metadata trailers) {
      closed.complete(status);
    }

    Caller sendAll(int count, byte[] message) {
      for (int i = 0; i < count; i++) {
        call.sendMessage(message);
      }
      call.halfClose();
      return this;
    }

    Status.Code readAll() {
      call.request(Integer.MAX_VALUE);
      return closed.orTimeout(1, MINUTES).join().getCode();
    }
  }

  static MethodDescriptor<byte[], byte[]> method(MethodType type) {
    return Rig.method(type, "test.Store/" + type);
  }

  @BeforeEach
  void start() throws IOException {
    var service = ServerServiceDefinition.builder("test.Store");
    for (MethodType type : MethodType.values()) {
      service.addMethod(
          method(type),
          (call, headers) -> {
            var served = new Served(call);
            accepted.add(served);
            return served;
          });
    }
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    serve(address, service.build(), serverAgent);
    target = "127.0.0.1:" + server.getPort();
    connect(target, clientAgent);
  }

  private void serve(
      InetSocketAddress address, ServerServiceDefinition service, Telemetry telemetry)
      throws IOException {
    var serverBuilder = NettyServerBuilder.forAddress(address).addService(service);
    server = MeteredGrpc.server(serverBuilder, telemetry).build().start();
  }

  void connect(String target, Telemetry telemetry) {
    var channelBuilder = ManagedChannelBuilder.forTarget(target).usePlaintext();
    channel = channelBuilder.intercept(MeteredGrpc.client(telemetry)).build();
  }

  @AfterEach
  void stop() throws InterruptedException {
    try (clientAgent;
        serverAgent) {
      channel.shutdownNow().awaitTermination(1, MINUTES);
      server.shutdownNow().awaitTermination();
    }
  }
}
