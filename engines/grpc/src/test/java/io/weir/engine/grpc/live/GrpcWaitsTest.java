package io.weir.engine.grpc.live;

import static io.weir.spi.Direction.TX;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Status;
import io.weir.spi.Metrics;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Whom an open call waits for, if anyone. */
class GrpcWaitsTest extends SteppedCalls {
  private static final int MORE_THAN_A_WINDOW = 16;

  @ParameterizedTest
  @EnumSource(names = {"UNARY", "CLIENT_STREAMING"})
  void handlerThatDoesNotAnswerIsTheServersFaultAlone(MethodType type) throws Exception {
    Caller caller = new Caller(type).sendAll(1, new byte[1]);
    Served served = accepted.take();
    served.readAll();

    assertThat(near.awaitWaiting().id()).hasValue("test.Store/" + type);
    far.awaitWaiting();
    assertThat(far.sum(Metrics.PEER_LONGEST_WAIT)).isZero();

    served.send(1, new byte[1]);
    served.close(Status.OK);
    caller.readAll();
    near.awaitEnded(1);
  }

  @ParameterizedTest
  @EnumSource(names = {"SERVER_STREAMING", "BIDI_STREAMING"})
  void streamWithNothingToSayIsNotStuck(MethodType type) throws Exception {
    Caller caller = new Caller(type).sendAll(1, MEBIBYTE);
    caller.call.request(Integer.MAX_VALUE);
    Served served = accepted.take();
    served.readAll();
    near.awaitIdle();
    far.awaitIdle();

    served.send(2, MEBIBYTE);
    await().atMost(1, MINUTES).until(() -> near.awaitIdle().bytes() == 3L * MEBIBYTE.length);
    far.awaitIdle();
  }

  @Test
  void serverThatStopsReadingKeepsTheClientWaitingUntilItResumes() throws Exception {
    var caller = new Caller(MethodType.BIDI_STREAMING);
    Served served = accepted.take();
    for (int i = 0; i < MORE_THAN_A_WINDOW; i++) {
      caller.call.sendMessage(MEBIBYTE);
    }

    assertThat(near.awaitWaiting().peer()).isEqualTo(target);
    far.awaitIdle();

    served.call.request(Integer.MAX_VALUE);
    near.awaitIdle();
  }

  @Test
  void clientThatStopsReadingKeepsTheServerWaitingUntilItResumes() throws Exception {
    Caller caller = new Caller(MethodType.SERVER_STREAMING).sendAll(1, new byte[1]);
    Served served = accepted.take();
    served.send(MORE_THAN_A_WINDOW, MEBIBYTE);

    assertThat(far.awaitWaiting().direction()).isEqualTo(TX);
    near.awaitIdle();

    caller.call.request(Integer.MAX_VALUE);
    far.awaitIdle();
  }

  @Test
  void serverThatNeverGreetsIsWaitedForAndOneThatRefusesFails() throws Exception {
    channel.shutdownNow();
    try (var silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      connect("127.0.0.1:" + silent.getLocalPort(), clientAgent);
      var caller = new Caller(MethodType.BIDI_STREAMING);
      try (Socket unanswered = silent.accept()) {
        assertThat(near.awaitWaiting().peer()).isEqualTo("127.0.0.1:" + silent.getLocalPort());
      }
      assertThat(caller.readAll()).isEqualTo(Status.Code.UNAVAILABLE);
    }
    assertThat(new Caller(MethodType.UNARY).readAll()).isEqualTo(Status.Code.UNAVAILABLE);

    near.awaitEnded(2);
    assertThat(near.failures()).isEqualTo(Map.of("remote_disconnect", 2L));
  }
}
