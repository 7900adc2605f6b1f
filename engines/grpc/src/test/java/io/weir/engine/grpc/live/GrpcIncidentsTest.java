package io.weir.engine.grpc.live;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ConnectivityState;
import io.grpc.Context;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.TraceFlags;
import io.opentelemetry.api.trace.TraceState;
import io.opentelemetry.context.Scope;
import io.weir.core.Telemetry;
import io.weir.engine.grpc.MeteredGrpc;
import io.weir.findings.Fleet;
import io.weir.findings.Rules;
import io.weir.findings.Thresholds;
import io.weir.spi.Fault;
import io.weir.spi.Finding;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.testing.Readings;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What each end of real gRPC finds, and whom it blames. */
@Timeout(180)
@SuppressWarnings("FutureReturnValueIgnored") // The agents say how each call ends.
class GrpcIncidentsTest {
  private static final MethodDescriptor<byte[], byte[]> GET =
      Rig.method(MethodType.UNARY, "test.Store/Get");
  private static final MethodDescriptor<byte[], byte[]> READ =
      Rig.method(MethodType.SERVER_STREAMING, "test.Store/Read");
  private static final MethodDescriptor<byte[], byte[]> WRITE =
      Rig.method(MethodType.CLIENT_STREAMING, "test.Upload/Write");
  private static final MethodDescriptor<byte[], byte[]> CHAT =
      Rig.method(MethodType.BIDI_STREAMING, "test.Store/Chat");

  private final Telemetry clientAgent = Rig.agent("client");
  private final Telemetry serverAgent = Rig.agent("server");
  private final Snapshot clientBefore = clientAgent.snapshot();
  private final Snapshot serverBefore = serverAgent.snapshot();
  private final Readings near = new Readings(clientAgent);
  private final Readings far = new Readings(serverAgent);
  private final BlockingQueue<StreamObserver<byte[]>> calls = new LinkedBlockingQueue<>();
  private Predicate<Status> classifier = MeteredGrpc::isServerError;
  private volatile Consumer<StreamObserver<byte[]>> handler = calls::add;
  private final CompletableFuture<Void> testEnded = new CompletableFuture<>();
  private Server server;
  private ManagedChannel channel;
  private String address;

  private record Listening(Consumer<byte[]> taker) implements StreamObserver<byte[]> {
    @Override
    public void onNext(byte[] message) {
      taker.accept(message);
    }

    @Override
    public void onError(Throwable cause) {}

    @Override
    public void onCompleted() {}
  }

  private void start(
      Consumer<NettyServerBuilder> serving, Consumer<ManagedChannelBuilder<?>> asking)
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

  private void start() throws IOException {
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

  private Future<byte[]> get(CallOptions options) {
    return ClientCalls.futureUnaryCall(channel.newCall(GET, options), new byte[1]);
  }

  private static void succeed(StreamObserver<byte[]> reply) {
    reply.onNext(new byte[1]);
    reply.onCompleted();
  }

  private void endWith(Status status, int count) throws InterruptedException {
    for (int i = 0; i < count; i++) {
      get(CallOptions.DEFAULT);
      if (status.isOk()) {
        succeed(calls.take());
      } else {
        calls.take().onError(status.asException());
      }
    }
  }

  private void awaitEnded(int count) {
    near.awaitEnded(count);
    far.awaitEnded(count);
  }

  private List<Finding> findings(Telemetry agent) {
    Snapshot before = agent == clientAgent ? clientBefore : serverBefore;
    return Rules.findings(Fleet.of("here", before, agent.snapshot()), new Thresholds(100_000, 1e6));
  }

  private String headlines(Telemetry agent) {
    List<String> all =
        findings(agent).stream().map(it -> it.kind().label() + " " + it.culprit()).toList();
    return String.join(", ", all).replace(address, "ADDRESS");
  }

  @ParameterizedTest
  @CsvSource({
    "NOT_FOUND, 10, '', ''",
    "PERMISSION_DENIED, 10, '', ''",
    "CANCELLED, 10, '', ''",
    "UNAUTHENTICATED, 0, caller_errors client, caller_errors 127.0.0.1",
    "RESOURCE_EXHAUSTED, 10, throttled ADDRESS, throttled server",
    "UNAVAILABLE, 10, failing ADDRESS, failing server",
    "INTERNAL, 10, failing ADDRESS, failing server"
  })
  void statusIsJudgedAlikeAtBothEnds(
      Status.Code code, int successes, String atClient, String atServer) throws Exception {
    start();
    endWith(Status.OK, successes);
    endWith(code.toStatus(), 5);

    awaitEnded(successes + 5);
    assertThat(headlines(clientAgent)).isEqualTo(atClient);
    assertThat(headlines(serverAgent)).isEqualTo(atServer);
    if (code == Status.Code.RESOURCE_EXHAUSTED) {
      assertThat(findings(clientAgent).get(0).advice()).contains("Send it less");
    }
    boolean fails = MeteredGrpc.isServerError(code.toStatus());
    Labels method = Labels.of(Labels.OPERATION, "test.Store/Get");
    for (Snapshot end : List.of(clientAgent.snapshot(), serverAgent.snapshot())) {
      assertThat(end.sum(Metrics.CALL_TIME_HISTOGRAM, method)).isEqualTo(successes + 5);
      assertThat(end.sum(fails ? Metrics.CALL_FAILURES : Metrics.CALL_ANSWERS, method))
          .isEqualTo(5);
      assertThat(end.sum(Metrics.ERRORS)).isEqualTo(fails ? 5 : 0);
    }
  }

  @Test
  void classifierMakesAnAnswerAFailureAndOneThatThrowsIsPassedOver() throws Exception {
    classifier = status -> status.getDescription().equals("lost");
    start();
    endWith(Status.NOT_FOUND.withDescription("lost"), 3);
    endWith(Status.NOT_FOUND, 1);

    awaitEnded(4);
    assertThat(List.of(near.failures(), far.failures())).containsOnly(Map.of("not_found", 3L));
    assertThat(headlines(clientAgent)).isEqualTo("failing ADDRESS");
  }

  @Test
  void handlerThatHangsIsTheServerAtBothEndsAndLeadsToTheCallersSpan() throws Exception {
    start();
    String trace = "0af7651916cd43dd8448eb211c80319c";
    var context =
        SpanContext.create(
            trace, "b7ad6b7169203331", TraceFlags.getSampled(), TraceState.getDefault());
    try (Scope scope = Span.wrap(context).makeCurrent()) {
      get(CallOptions.DEFAULT);
    }
    calls.take();

    assertThat(near.awaitWaiting().traceId()).hasValue(trace);
    far.awaitWaiting();
    assertThat(headlines(clientAgent)).isEqualTo("stuck ADDRESS");
    assertThat(headlines(serverAgent)).isEqualTo("stuck server");
    assertThat(findings(serverAgent).get(0).message())
        .contains("handler")
        .doesNotContain("rotation");
  }

  @Test
  void handlerThatHangsPastADeadlineIsStillTheServer() throws Exception {
    start();
    endWith(Status.OK, 1);
    for (int i = 0; i < 5; i++) {
      get(CallOptions.DEFAULT.withDeadlineAfter(3000, MILLISECONDS));
    }

    awaitEnded(6);
    assertThat(headlines(clientAgent)).isEqualTo("failing ADDRESS");
    assertThat(headlines(serverAgent)).isEqualTo("failing server");
    assertThat(findings(clientAgent).get(0).advice()).contains("too late");
    assertThat(findings(serverAgent).get(0).advice()).contains("handlers answer too late");
  }

  @Test
  void handlerThatHangsOnAMessageOfAnUploadIsTheServer() throws Exception {
    var entered = new CompletableFuture<Void>();
    var released = new CompletableFuture<Void>();
    ServerCallHandler<byte[], byte[]> hangs =
        (call, headers) -> {
          call.request(1);
          return new ServerCall.Listener<>() {
            @Override
            public void onMessage(byte[] part) {
              entered.complete(null);
              released.join();
            }
          };
        };
    var uploads = ServerServiceDefinition.builder("test.Upload").addMethod(WRITE, hangs).build();
    start(builder -> builder.addService(uploads), builder -> {});
    ClientCall<byte[], byte[]> upload = channel.newCall(WRITE, CallOptions.DEFAULT);
    upload.start(new ClientCall.Listener<>() {}, new Metadata());
    upload.sendMessage(new byte[1]);
    entered.get();

    try {
      await().atMost(1, MINUTES).until(() -> headlines(serverAgent).equals("stuck server"));
    } finally {
      released.complete(null);
    }
    await().atMost(1, MINUTES).until(() -> far.sum(Metrics.PEER_OWN_WAIT) == 0);
    assertThat(headlines(serverAgent)).isEmpty();
  }

  @Test
  void handlerOfAFiniteStreamThatHangsIsTheServerBeforeAndBetweenMessages() throws Exception {
    start();
    var parts =
        ClientCalls.blockingServerStreamingCall(channel, READ, CallOptions.DEFAULT, new byte[1]);
    StreamObserver<byte[]> reply = calls.take();
    await().atMost(1, MINUTES).until(() -> headlines(serverAgent).equals("stuck server"));

    reply.onNext(new byte[1]);
    parts.next();
    await().atMost(1, MINUTES).until(() -> headlines(serverAgent).equals("stuck server"));

    reply.onCompleted();
    far.awaitEnded(1);
    assertThat(headlines(serverAgent)).isEmpty();
  }

  @Test
  void channelThatItsOwnerShutsDownIsNoFailureOfTheServer() throws Exception {
    start();
    endWith(Status.UNAVAILABLE.withDescription("Channel shutdownNow invoked"), 1);
    near.awaitEnded(1);
    for (int i = 0; i < 8; i++) {
      var parts =
          ClientCalls.blockingServerStreamingCall(channel, READ, CallOptions.DEFAULT, new byte[1]);
      calls.take().onNext(new byte[1]);
      parts.next();
    }
    channel.shutdownNow();
    get(CallOptions.DEFAULT);

    near.awaitEnded(10);
    assertThat(near.outcomes(Fault.NONE)).isEqualTo(Map.of("superseded", 8L, "canceled", 1L));
    // The first was the server's own word, as when a gateway passes a status on.
    assertThat(near.failures()).isEqualTo(Map.of("remote_disconnect", 1L));
  }

  @Test
  void closingAChannelWithManyWatchesIsNoFindingButCallingItAfterwardsIs() throws Exception {
    start();
    for (int i = 0; i < 10; i++) {
      ClientCalls.asyncBidiStreamingCall(
          channel.newCall(CHAT, CallOptions.DEFAULT), new Listening(message -> {}));
      calls.take();
    }

    channel.shutdownNow();
    awaitEnded(10);
    assertThat(headlines(clientAgent) + headlines(serverAgent)).isEmpty();

    for (int i = 0; i < 5; i++) {
      ClientCalls.asyncBidiStreamingCall(
          channel.newCall(CHAT, CallOptions.DEFAULT), new Listening(message -> {}));
    }
    near.awaitEnded(15);
    assertThat(headlines(clientAgent)).isEqualTo("caller_errors client");
  }

  @Test
  void watchThatItsCallerCancelsBeforeAnyAnswerIsCanceled() throws Exception {
    start();
    ClientCall<byte[], byte[]> byCall = channel.newCall(CHAT, CallOptions.DEFAULT);
    byCall.start(new ClientCall.Listener<>() {}, new Metadata());
    try (var context = Context.current().withCancellation()) {
      context
          .call(() -> channel.newCall(CHAT, CallOptions.DEFAULT))
          .start(new ClientCall.Listener<>() {}, new Metadata());
      calls.take();
      calls.take();
      byCall.cancel("enough", null);
    }

    near.awaitEnded(2);
    assertThat(near.outcomes(Fault.NONE)).isEqualTo(Map.of("canceled", 2L));
  }

  @Test
  void serverWithNoThreadToSpareIsStuck() throws Exception {
    start(builder -> builder.executor(task -> {}), builder -> {});
    get(CallOptions.DEFAULT);

    far.awaitWaiting();
    assertThat(headlines(serverAgent)).isEqualTo("stuck server");
  }

  @Test
  void clientThatStopsReadingIsBlamedAsAClient() throws Exception {
    start();
    ClientCalls.blockingServerStreamingCall(channel, READ, CallOptions.DEFAULT, new byte[1]);
    StreamObserver<byte[]> reply = calls.take();
    for (int i = 0; i < 16; i++) {
      reply.onNext(new byte[1 << 20]);
    }

    far.awaitWaiting();
    await().atMost(1, MINUTES).until(() -> headlines(serverAgent).equals("stuck 127.0.0.1"));
    assertThat(findings(serverAgent).get(0).advice())
        .contains("client that has stopped")
        .doesNotContain("rotation");
  }

  @Test
  void serverWhoseCallsRunOutOfTimeInItsQueueIsFailing() throws Exception {
    start(builder -> builder.executor(task -> {}), builder -> {});
    for (int i = 0; i < 5; i++) {
      get(CallOptions.DEFAULT.withDeadlineAfter(3000, MILLISECONDS));
    }

    near.awaitEnded(5);
    await().atMost(1, MINUTES).until(() -> far.sum(Metrics.ERRORS) == 5);
    assertThat(headlines(clientAgent)).isEqualTo("failing ADDRESS");
    assertThat(headlines(serverAgent)).isEqualTo("failing server");
  }

  @ParameterizedTest
  @CsvSource({
    "false, caller_errors client, failing 127.0.0.1",
    "true, failing ADDRESS, failing server"
  })
  void streamThatRunsOutOfTimeIsTheServersFaultOnlyIfItsClientReads(
      boolean reads, String atClient, String atServer) throws Exception {
    handler =
        reply -> {
          for (int i = 0; i < (reads ? 1 : 16); i++) {
            reply.onNext(new byte[reads ? 1 : 1 << 20]);
          }
        };
    start();
    for (int i = 0; i < 3; i++) {
      var call = channel.newCall(READ, CallOptions.DEFAULT.withDeadlineAfter(5000, MILLISECONDS));
      call.start(new ClientCall.Listener<>() {}, new Metadata());
      call.request(reads ? Integer.MAX_VALUE : 1);
      call.sendMessage(new byte[1]);
      call.halfClose();
    }

    awaitEnded(3);
    assertThat(List.of(headlines(clientAgent), headlines(serverAgent)))
        .containsExactly(atClient, atServer);
  }

  /** gRPC cannot tell a handler that its client is ready while that handler runs. */
  @Test
  void handlerThatBlocksAfterALargeMessageDoesNotWaitForItsClient() throws Exception {
    handler =
        reply -> {
          reply.onNext(new byte[3 << 20]);
          testEnded.join();
        };
    start();
    ClientCalls.blockingServerStreamingCall(channel, READ, CallOptions.DEFAULT, new byte[1]).next();

    await().atMost(1, MINUTES).until(() -> headlines(serverAgent), "stuck server"::equals);
  }

  @Test
  void streamThatRestsWhileItsListenerBlocksIsNoFinding() throws Exception {
    handler = reply -> reply.onNext(new byte[3 << 20]);
    start();
    var taken = new CompletableFuture<Void>();
    StreamObserver<byte[]> requests =
        ClientCalls.asyncBidiStreamingCall(
            channel.newCall(CHAT, CallOptions.DEFAULT),
            new Listening(
                message -> {
                  taken.complete(null);
                  testEnded.join();
                }));
    taken.get();
    requests.onNext(new byte[3 << 20]);

    await().atMost(1, MINUTES).until(() -> far.sum(Metrics.PEER_MOVED_BYTES) == 6 << 20);
    near.awaitIdle();
    far.awaitIdle();
    assertThat(headlines(clientAgent) + headlines(serverAgent)).isEmpty();
  }

  @Test
  void hedgesThatLoseAreNoFailures() throws Exception {
    Map<String, ?> policy = Map.of("maxAttempts", 2.0, "hedgingDelay", "0.001s");
    Map<String, ?> everyMethod = Map.of("name", List.of(Map.of()), "hedgingPolicy", policy);
    start(
        builder -> {},
        builder -> builder.defaultServiceConfig(Map.of("methodConfig", List.of(everyMethod))));
    for (int i = 0; i < 10; i++) {
      Future<byte[]> call = get(CallOptions.DEFAULT);
      calls.take();
      succeed(calls.take());
      call.get();
    }

    awaitEnded(20);
    assertThat(near.outcomes(Fault.NONE)).isEqualTo(Map.of("superseded", 10L));
    assertThat(far.outcomes(Fault.NONE)).isEqualTo(Map.of("canceled", 10L));
    assertThat(List.of(near.sum(Metrics.ERRORS), far.sum(Metrics.ERRORS))).containsOnly(0L);
    assertThat(headlines(clientAgent) + headlines(serverAgent)).isEmpty();
  }

  @Test
  void retryThatTheApplicationNeverSeesIsNoFailure() throws Exception {
    handler = GrpcIncidentsTest::succeed;
    start();
    channel.shutdownNow();
    try (var front = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      channel =
          ManagedChannelBuilder.forAddress("127.0.0.1", front.getLocalPort())
              .usePlaintext()
              .intercept(MeteredGrpc.client(clientAgent))
              .build();
      Future<byte[]> call = get(CallOptions.DEFAULT);
      try (Socket draining = front.accept()) {
        goAwayAtFirstCall(draining);
        try (Socket again = front.accept();
            var back = new Socket(InetAddress.getLoopbackAddress(), server.getPort())) {
          new Thread(
                  new FutureTask<>(() -> again.getInputStream().transferTo(back.getOutputStream())))
              .start();
          new Thread(
                  new FutureTask<>(() -> back.getInputStream().transferTo(again.getOutputStream())))
              .start();
          call.get();
          near.awaitEnded(2);
          far.awaitEnded(1);
        }
      }
    }

    assertThat(near.outcomes(Fault.NONE)).isEqualTo(Map.of("superseded", 1L));
    assertThat(List.of(near.sum(Metrics.ERRORS), far.sum(Metrics.ERRORS))).containsOnly(0L);
  }

  /** Speaks HTTP/2 as a server does that began to shut down just before the call came. */
  private static void goAwayAtFirstCall(Socket client) throws IOException {
    var in = new DataInputStream(client.getInputStream());
    client.getOutputStream().write(HexFormat.of().parseHex("000000040000000000")); // SETTINGS
    in.skipNBytes(24); // The preface.
    int lengthAndType;
    do {
      lengthAndType = in.readInt();
      in.skipNBytes(5 + (lengthAndType >>> 8));
    } while ((lengthAndType & 0xff) != 1); // HEADERS
    client.getOutputStream().write(HexFormat.of().parseHex("000008070000000000" + "00".repeat(8)));
  }
}
