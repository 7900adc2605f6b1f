package io.weir.engine.grpc.live;

import static io.weir.spi.Direction.RX;
import static io.weir.spi.Direction.TX;
import static io.weir.spi.ListedTransfer.State.DONE;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.grpc.CallOptions;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.Status;
import io.weir.core.Configuration;
import io.weir.core.Telemetry;
import io.weir.engine.grpc.MeteredGrpc;
import io.weir.spi.Fault;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.testing.Manual;
import io.weir.testing.Readings;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What each end counts for a call, and under which names. */
class MeteredGrpcTest extends SteppedCalls {
  @Test
  void theseTestsStartAsTheManualSays() throws IOException {
    Manual.assertRuns(SteppedCalls.class, "docs/engines.md", "gRPC");
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "UNKNOWN")
  void callIsTimedOnceWithTheBytesOfItsMessagesBothWays(MethodType type) throws Exception {
    int requests = type.clientSendsOneMessage() ? 1 : 3;
    int responses = type.serverSendsOneMessage() ? 1 : 5;
    Caller caller = new Caller(type).sendAll(requests, new byte[100_003]);
    Served served = accepted.take();
    served.readAll();
    served.send(responses, new byte[70_001]);
    served.close(Status.OK);

    assertThat(caller.readAll()).isEqualTo(Status.Code.OK);
    for (Readings end : List.of(near, far)) {
      end.awaitEnded(1);
      assertThat(end.bytes(end.equals(near) ? TX : RX)).isEqualTo(requests * 100_003L);
      assertThat(end.bytes(end.equals(near) ? RX : TX)).isEqualTo(responses * 70_001L);
      assertThat(end.sum(Metrics.XFER_TIME_HISTOGRAM)).isEqualTo(1);
      ListedTransfer call = end.listed(DONE).get(0);
      assertThat(List.of(call.backend(), call.peer(), call.id().get()))
          .containsExactly("grpc", end.equals(near) ? target : "127.0.0.1", "test.Store/" + type);
    }
  }

  @Test
  void compressedMessageCountsItsBytesOnTheWire() throws Exception {
    CallOptions gzip = CallOptions.DEFAULT.withCompression("gzip");
    new Caller(method(MethodType.BIDI_STREAMING), gzip, new Metadata())
        .sendAll(1, MEBIBYTE)
        .call
        .request(1);
    Served served = accepted.take();
    served.readAll();
    served.close(Status.OK);

    near.awaitEnded(1);
    far.awaitEnded(1);
    assertThat(near.bytes(TX)).isEqualTo(far.bytes(RX)).isBetween(1000L, 2000L);
  }

  @ParameterizedTest
  @CsvSource({
    "DEADLINE_EXCEEDED, timeout",
    "RESOURCE_EXHAUSTED, throttled",
    "UNAVAILABLE, remote_disconnect"
  })
  void statusIsTheCauseAtBothEnds(Status.Code code, String cause) throws Exception {
    Caller caller = new Caller(MethodType.SERVER_STREAMING).sendAll(1, new byte[1]);
    Served served = accepted.take();
    served.readAll();
    served.send(1, new byte[999]);
    served.close(code.toStatus());

    assertThat(caller.readAll()).isEqualTo(code);
    far.awaitEnded(1);
    assertThat(List.of(near.failures(), far.failures())).containsOnly(Map.of(cause, 1L));
    assertThat(far.sum(Metrics.PEER_FAILED_BYTES)).isEqualTo(1000);
  }

  @Test
  void deadlineThatPassesIsATimeout() {
    CallOptions soon = CallOptions.DEFAULT.withDeadlineAfter(300, MILLISECONDS);
    Caller caller = new Caller(method(MethodType.UNARY), soon, new Metadata());

    assertThat(caller.readAll()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
    near.awaitEnded(1);
    assertThat(near.failures()).isEqualTo(Map.of("timeout", 1L));
  }

  @Test
  void callThatEndsBeforeItsCredentialsComeIsCountedAndNotLeftOpen() throws Exception {
    var credentials = new Rig.LateCredentials();
    CallOptions options = CallOptions.DEFAULT.withCallCredentials(credentials);
    Caller caller = new Caller(method(MethodType.UNARY), options, new Metadata());
    var applier = credentials.asked.get(1, MINUTES);

    caller.call.cancel("too late", null);
    assertThat(caller.readAll()).isEqualTo(Status.Code.CANCELLED);
    applier.apply(new Metadata());

    near.awaitEnded(1);
    assertThat(near.outcomes(Fault.NONE)).isEqualTo(Map.of("canceled", 1L));
  }

  @ParameterizedTest
  @CsvSource({
    "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01, 0af7651916cd43dd8448eb211c80319c",
    "00-0af7651916cd43dd8448eb211c80319c,",
    "00-not-hexadecimal-but-long-enough-to-be-one-of-them-0001,"
  })
  void traceComesFromTraceparent(String header, String trace) throws Exception {
    var headers = new Metadata();
    headers.put(Metadata.Key.of("traceparent", Metadata.ASCII_STRING_MARSHALLER), header);
    Caller caller = new Caller(method(MethodType.BIDI_STREAMING), CallOptions.DEFAULT, headers);
    accepted.take().close(Status.OK);
    caller.readAll();

    for (Readings end : List.of(near, far)) {
      end.awaitEnded(1);
      ListedTransfer call = end.listed(DONE).get(0);
      assertThat(call.traceId().orElse(null)).isEqualTo(trace);
      assertThat(call.spanId().orElse(null)).isEqualTo(trace == null ? null : "b7ad6b7169203331");
    }
  }

  @Test
  void eachAttemptOfARetriedCallIsSeen() throws Exception {
    Map<String, ?> policy =
        Map.of(
            "maxAttempts",
            2.0,
            "initialBackoff",
            "0.01s",
            "maxBackoff",
            "0.01s",
            "backoffMultiplier",
            1.0,
            "retryableStatusCodes",
            List.of("RESOURCE_EXHAUSTED"));
    Map<String, ?> everyMethod = Map.of("name", List.of(Map.of()), "retryPolicy", policy);
    channel.shutdownNow();
    channel =
        ManagedChannelBuilder.forAddress("127.0.0.1", server.getPort())
            .defaultServiceConfig(Map.of("methodConfig", List.of(everyMethod)))
            .intercept(MeteredGrpc.client(clientAgent))
            .usePlaintext()
            .build();
    Caller caller = new Caller(MethodType.SERVER_STREAMING).sendAll(1, new byte[7]);
    accepted.take().close(Status.RESOURCE_EXHAUSTED);
    accepted.take().close(Status.OK);

    assertThat(caller.readAll()).isEqualTo(Status.Code.OK);
    near.awaitEnded(2);
    assertThat(near.failures()).isEqualTo(Map.of("throttled", 1L));
  }

  @Test
  void serverKeepsItsPlaceAmongThePeersWhileACallIsOpenAndNotForItsConnection() throws Exception {
    var settings = Configuration.of(Map.of()).with("peer.grace", "1ms");
    try (Telemetry brief = Telemetry.builder("brief").configuration(settings).start()) {
      var readings = new Readings(brief);
      channel.shutdownNow();
      connect(target, brief);
      Caller caller = new Caller(MethodType.UNARY).sendAll(1, new byte[1]);
      Served served = accepted.take();
      served.readAll();

      // The shared handle is closed after a second.
      await()
          .during(2, SECONDS)
          .atMost(1, MINUTES)
          .until(
              () ->
                  brief.snapshot().sum(Metrics.PEER_IN_FLIGHT, Labels.of(Labels.PEER, target))
                      == 1);
      served.send(1, new byte[1]);
      served.close(Status.OK);

      assertThat(caller.readAll()).isEqualTo(Status.Code.OK);
      await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_BYTES) == 0);
      assertThat(readings.sum(Metrics.XFER_TIME_HISTOGRAM)).isOne();
    }
  }

  @Test
  void methodThatTheServerLacksIsNotSupported() {
    var unknown = Rig.method(MethodType.UNARY, "a".repeat(200) + "/Missing");

    new Caller(unknown, CallOptions.DEFAULT, new Metadata()).sendAll(1, new byte[1]).readAll();

    assertThat(near.failures()).isEqualTo(Map.of("not_supported", 1L));
    assertThat(near.listed(ListedTransfer.State.FAILED).get(0).id().get()).endsWith("/Missing");
    await().atMost(1, MINUTES).until(() -> far.sum(Metrics.ERRORS) == 1);
  }
}
