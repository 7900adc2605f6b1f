package io.weir.example.gateway.live;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.grpc.CallOptions;
import io.grpc.Context;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.stub.ClientCalls;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.TraceFlags;
import io.opentelemetry.api.trace.TraceState;
import io.opentelemetry.context.Scope;
import io.weir.core.Telemetry;
import io.weir.example.gateway.ObjectService;
import io.weir.findings.Fleet;
import io.weir.findings.Rules;
import io.weir.findings.Thresholds;
import io.weir.spi.Fault;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.testing.Ports;
import io.weir.testing.Readings;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Incidents behind a gateway, where one cause shows on both its sides. */
@Timeout(180)
class GatewayIncidentsTest {
  private static final String TRACE = "0af7651916cd43dd8448eb211c80319c";

  private Stage stage;
  private Telemetry telemetry;
  private Readings readings;
  private Snapshot before;
  private ManagedChannel channel;

  /** Runs each handler in a span, as OpenTelemetry's interceptor does. */
  static final class Tracing implements ServerInterceptor {
    private final Span span =
        Span.wrap(
            SpanContext.create(
                TRACE, "b7ad6b7169203331", TraceFlags.getSampled(), TraceState.getDefault()));

    @Override
    public <Q, A> ServerCall.Listener<Q> interceptCall(
        ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
      try (Scope starting = span.makeCurrent()) {
        return new SimpleForwardingServerCallListener<>(next.startCall(call, headers)) {
          @Override
          public void onHalfClose() {
            try (Scope handling = span.makeCurrent()) {
              super.onHalfClose();
            }
          }
        };
      }
    }
  }

  @BeforeEach
  void start() throws IOException {
    stage = new Stage();
    int port = Ports.free();
    telemetry =
        stage
            .gateway(port, List.of(Tracing.class), "--weir.prometheus.port=0")
            .getBean(Telemetry.class);
    readings = new Readings(telemetry);
    before = telemetry.snapshot();
    channel = ManagedChannelBuilder.forAddress("127.0.0.1", port).usePlaintext().build();
  }

  @AfterEach
  void stop() {
    channel.shutdownNow();
    stage.close();
  }

  private Iterator<byte[]> get(byte[] key) {
    return ClientCalls.blockingServerStreamingCall(
        channel, ObjectService.GET, CallOptions.DEFAULT, key);
  }

  private void put() {
    ClientCalls.blockingUnaryCall(channel, ObjectService.PUT, CallOptions.DEFAULT, new byte[1000]);
  }

  private List<String> headlines(double stuckMicros) {
    return Rules.findings(
            Fleet.of("here", before, telemetry.snapshot()), new Thresholds(stuckMicros, 1e6))
        .stream()
        .map(it -> it.kind().label() + " " + it.culprit())
        .toList();
  }

  /** Sends the first 1,000 bytes of each object, and no more. */
  private void trickle() {
    stage.behaviour =
        request -> {
          request.sendResponseHeaders(200, Stage.OBJECT.length);
          request.getResponseBody().write(new byte[1000]);
          request.getResponseBody().flush();
        };
  }

  @Test
  void absentKeysAndDownloadsThatAreClosedEarlyAreNoFinding() throws Exception {
    for (int i = 0; i < 60; i++) {
      if (i % 20 == 1) {
        assertThatThrownBy(get(Stage.ABSENT)::next).hasMessage("NOT_FOUND");
      } else if (i % 5 == 0) {
        try (var download = Context.current().withCancellation()) {
          download.call(() -> get(Stage.PRESENT).next());
        }
      } else {
        get(Stage.PRESENT).forEachRemaining(piece -> {});
      }
    }

    readings.awaitEnded(120);
    assertThat(readings.outcomes(Fault.NONE))
        .containsEntry("not_found", 6L)
        .containsKey("canceled");
    assertThat(readings.sum(Metrics.ERRORS)).isZero();
    assertThat(headlines(10e6)).isEmpty();
  }

  @Test
  @SuppressWarnings("FutureReturnValueIgnored") // The call never ends.
  void putThatIsStuckBlamesOnlyTheStoreAndLeadsToTheRequestThatWaitsOnIt() {
    stage.behaviour = request -> {};
    ClientCalls.futureUnaryCall(
        channel.newCall(ObjectService.PUT, CallOptions.DEFAULT), new byte[1]);

    await()
        .atMost(1, MINUTES)
        .until(() -> headlines(100_000).equals(List.of("stuck " + stage.storeAddress())));

    assertThat(readings.listed(ListedTransfer.State.OPEN))
        .extracting(it -> it.id().get() + " " + it.traceId().get())
        .containsExactlyInAnyOrder("PutObject " + TRACE, "gateway.Objects/Put " + TRACE);
  }

  @Test
  void downloadThatTheStoreHoldsUpBlamesOnlyTheStore() {
    trickle();
    get(Stage.PRESENT).next();

    await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_OWN_WAIT) > 200_000);
    assertThat(headlines(100_000)).containsExactly("stuck " + stage.storeAddress());
  }

  @Test
  void storeThatThrottlesIsTheOnlyCulprit() {
    stage.behaviour = request -> Stage.refuse(request, 503, "SlowDown");
    for (int i = 0; i < 3; i++) {
      assertThatThrownBy(this::put).hasMessage("UNAVAILABLE");
    }

    await()
        .atMost(1, MINUTES)
        .until(() -> readings.failures().getOrDefault("remote_disconnect", 0L) == 3);
    assertThat(headlines(10e6)).containsExactly("throttled " + stage.storeAddress());
  }

  @Test
  void expiredCredentialsAreTheGatewaysOwnError() {
    stage.behaviour = request -> Stage.refuse(request, 403, "AccessDenied");
    for (int i = 0; i < 5; i++) {
      assertThatThrownBy(this::put).hasMessage("UNAVAILABLE");
    }

    readings.awaitEnded(10);
    assertThat(readings.outcomes(Fault.NONE)).isEqualTo(Map.of("not_allowed", 5L));
    assertThat(headlines(10e6)).containsExactly("caller_errors gateway");
  }

  @Test
  void bytesOfADownloadCountWhileItRuns() {
    trickle();
    get(Stage.PRESENT).next();

    Labels store = Labels.of(Labels.BACKEND, "s3");
    await()
        .atMost(1, MINUTES)
        .until(() -> telemetry.snapshot().sum(Metrics.PEER_MOVED_BYTES, store) == 1000);
    assertThat(readings.sum(Metrics.PEER_BYTES)).isZero();
  }
}
