package io.weir.engine.grpc.live;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.grpc.CallOptions;
import io.grpc.Status;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.TraceFlags;
import io.opentelemetry.api.trace.TraceState;
import io.opentelemetry.context.Scope;
import io.weir.engine.grpc.MeteredGrpc;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What each end finds when single answers fail or never come, and whom it blames. */
@SuppressWarnings("FutureReturnValueIgnored") // The agents say how each call ends.
class GrpcIncidentsTest extends StagedServer {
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
  void serverWithNoThreadToSpareIsStuck() throws Exception {
    start(builder -> builder.executor(task -> {}), builder -> {});
    get(CallOptions.DEFAULT);

    far.awaitWaiting();
    assertThat(headlines(serverAgent)).isEqualTo("stuck server");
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
}
