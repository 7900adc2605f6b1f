package io.weir.engine.grpc.live;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import io.weir.spi.Metrics;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What each end finds when a stream stops, and whom it blames. */
class GrpcStreamIncidentsTest extends StagedServer {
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
}
