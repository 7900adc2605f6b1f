package io.weir.engine.grpc.live;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.awaitility.Awaitility.await;

import io.grpc.CallOptions;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import io.weir.core.Telemetry;
import io.weir.engine.grpc.MeteredGrpc;
import io.weir.findings.Fleet;
import io.weir.findings.Rules;
import io.weir.findings.Thresholds;
import io.weir.spi.Finding;
import io.weir.spi.Snapshot;
import io.weir.testing.Readings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;

/** Real gRPC on loopback with an agent at each end, and a handler that a test plays. */
@Timeout(180)
@SuppressWarnings("FutureReturnValueIgnored") // The agents say how each call ends.
abstract class StagedServer {
  static final MethodDescriptor<byte[], byte[]> GET =
      Rig.method(MethodType.UNARY, "test.Store/Get");
  static final MethodDescriptor<byte[], byte[]> READ =
      Rig.method(MethodType.SERVER_STREAMING, "test.Store/Read");
  static final MethodDescriptor<byte[], byte[]> WRITE =
      Rig.method(MethodType.CLIENT_STREAMING, "test.Upload/Write");
  static final MethodDescriptor<byte[], byte[]> CHAT =
      Rig.method(MethodType.BIDI_STREAMING, "test.Store/Chat");

  final Telemetry clientAgent = Rig.agent("client");
  final Telemetry serverAgent = Rig.agent("server");
  private final Snapshot clientBefore = clientAgent.snapshot();
  private final Snapshot serverBefore = serverAgent.snapshot();
  final Readings near = new Readings(clientAgent);
  final Readings far = new Readings(serverAgent);
  final BlockingQueue<StreamObserver<byte[]>> calls = new LinkedBlockingQueue<>();
  Predicate<Status> classifier = MeteredGrpc::isServerError;
  volatile Consumer<StreamObserver<byte[]>> handler = calls::add;
  final CompletableFuture<Void> testEnded = new CompletableFuture<>();
  Server server;
  ManagedChannel channel;
  String address;

  record Listening(Consumer<byte[]> taker) implements StreamObserver<byte[]> {
    @Override
    public void onNext(byte[] message) {
      taker.accept(message);
    }

    @Override
    public void onError(Throwable cause) {}

    @Override
    public void onCompleted() {}
  }

  void start(Consumer<NettyServerBuilder> serving, Consumer<ManagedChannelBuilder<?>> asking)
      throws IOException {
    var builder =
        NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
            .addService(
                ServerServiceDefinition.builder("test.Store")
                    .addMethod(
                        GET, ServerCalls.asyncUnaryCall((key, reply) -> handler.accept(reply)))
                    .addMethod(
                        READ,
                        ServerCalls.asyncServerStreamingCall((key, reply) -> handler.accept(reply)))
                    .addMethod(
                        CHAT,
                        ServerCalls.asyncBidiStreamingCall(
                            reply -> {
                              handler.accept(reply);
                              return new Listening(message -> {});
                            }))
                    .build());
    serving.accept(builder);
    server = MeteredGrpc.server(builder, serverAgent, classifier, READ).build().start();
    address = "127.0.0.1:" + server.getPort();
    var channels = ManagedChannelBuilder.forTarget(address).usePlaintext();
    asking.accept(channels);
    channel = channels.intercept(MeteredGrpc.client(clientAgent, classifier)).build();
    await().atMost(1, MINUTES).until(() -> channel.getState(true) == ConnectivityState.READY);
  }

  void start() throws IOException {
    start(builder -> {}, builder -> {});
  }

  @AfterEach
  void stop() throws InterruptedException {
    testEnded.complete(null);
    try (clientAgent;
        serverAgent) {
      channel.shutdownNow().awaitTermination(1, MINUTES);
      server.shutdownNow();
    }
  }

  Future<byte[]> get(CallOptions options) {
    return ClientCalls.futureUnaryCall(channel.newCall(GET, options), new byte[1]);
  }

  static void succeed(StreamObserver<byte[]> reply) {
    reply.onNext(new byte[1]);
    reply.onCompleted();
  }

  void endWith(Status status, int count) throws InterruptedException {
    for (int i = 0; i < count; i++) {
      get(CallOptions.DEFAULT);
      if (status.isOk()) {
        succeed(calls.take());
      } else {
        calls.take().onError(status.asException());
      }
    }
  }

  void awaitEnded(int count) {
    near.awaitEnded(count);
    far.awaitEnded(count);
  }

  List<Finding> findings(Telemetry agent) {
    Snapshot before = agent == clientAgent ? clientBefore : serverBefore;
    return Rules.findings(Fleet.of("here", before, agent.snapshot()), new Thresholds(100_000, 1e6));
  }

  String headlines(Telemetry agent) {
    List<String> all =
        findings(agent).stream().map(it -> it.kind().label() + " " + it.culprit()).toList();
    return String.join(", ", all).replace(address, "ADDRESS");
  }
}
