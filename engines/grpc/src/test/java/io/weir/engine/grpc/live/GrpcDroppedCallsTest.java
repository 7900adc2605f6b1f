package io.weir.engine.grpc.live;

import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.stub.ClientCalls;
import io.weir.engine.grpc.MeteredGrpc;
import io.weir.spi.Fault;
import io.weir.spi.Metrics;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

/** Attempts that the client itself drops, which are no failures of the server. */
@SuppressWarnings("FutureReturnValueIgnored") // The agents say how each call ends.
class GrpcDroppedCallsTest extends StagedServer {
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
    handler = StagedServer::succeed;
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
