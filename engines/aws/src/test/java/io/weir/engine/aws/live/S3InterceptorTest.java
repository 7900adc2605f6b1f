package io.weir.engine.aws.live;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.spi.Fault;
import io.weir.spi.Metrics;
import io.weir.testing.Logs;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import software.amazon.awssdk.core.async.AsyncRequestBody;
import software.amazon.awssdk.core.async.AsyncResponseTransformer;
import software.amazon.awssdk.http.apache5.Apache5HttpClient;
import software.amazon.awssdk.http.nio.netty.NettyNioAsyncHttpClient;
import software.amazon.awssdk.services.s3.S3AsyncClient;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.GetObjectRequest;

/** Whom the meter blames as a mere interceptor, for which the SDK keeps no metrics. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class S3InterceptorTest extends StagedStores {
  private static final int MORE_THAN_SOCKETS_HOLD = 24 << 20;
  private static final Duration LONG = Duration.ofMinutes(2);

  // The garbage collector would cancel a call that nobody holds.
  private final List<Object> held = new ArrayList<>();

  private S3AsyncClient reactiveWithOneConnection(URI store) {
    return open(
        Clients.of(S3AsyncClient.builder(), store)
            .httpClientBuilder(
                NettyNioAsyncHttpClient.builder()
                    .maxConcurrency(1)
                    .connectionAcquisitionTimeout(LONG))
            .overrideConfiguration(c -> c.addExecutionInterceptor(meter))
            .build());
  }

  /** Returns a way to begin downloads that are never read. */
  private Function<GetObjectRequest, CompletableFuture<?>> downloads(URI store, boolean async) {
    if (async) {
      S3AsyncClient s3 = reactiveWithOneConnection(store);
      return request -> s3.getObject(request, AsyncResponseTransformer.toPublisher());
    }
    S3Client s3 =
        open(
            Clients.of(S3Client.builder(), store)
                .httpClientBuilder(
                    Apache5HttpClient.builder()
                        .maxConnections(1)
                        .connectionAcquisitionTimeout(LONG))
                .overrideConfiguration(c -> c.addExecutionInterceptor(meter))
                .build());
    return request ->
        CompletableFuture.supplyAsync(
            () -> s3.getObject(request), task -> new Thread(task).start());
  }

  private void assertStaysWithoutAFinding() {
    await().during(2, SECONDS).atMost(20, SECONDS).until(this::headlinesLater, List::isEmpty);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void waitForThePoolIsNobodysAndTheLogNamesThePlugin(boolean async) throws IOException {
    Logs logs = open(Logs.capture());
    var get = downloads(storeThatBeginsOneBody(), async);
    held.add(get.apply(GET).join());

    held.add(get.apply(GET));

    await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_IN_FLIGHT) == 2);
    assertStaysWithoutAFinding();
    assertThat(logs.warnings()).isNotEmpty().allMatch(it -> it.contains("addPlugin"));
  }

  @ParameterizedTest
  @CsvSource({"false, call", "true, call", "false, attempt", "true, attempt"})
  void timeThatRunsOutInThePoolIsNotTheStores(boolean async, String limit) throws IOException {
    var get = downloads(storeThatBeginsOneBody(), async);
    held.add(get.apply(GET).join());

    assertThat(get.apply(briefly(limit))).failsWithin(1, MINUTES);

    await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_IN_FLIGHT) == 1);
    assertThat(readings.sum(Metrics.PEER_OUTCOMES)).isPositive();
    assertThat(readings.failures()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void timeoutsOfAStoreThatAnswersNobodyAreItsOwn(boolean async) throws IOException {
    reactiveWithOneConnection(store(StagedStores::sendObject))
        .getObject(GET, AsyncResponseTransformer.toBytes())
        .join(); // This loads the SDK, and opens a body that ends.
    var limited =
        GET.copy(r -> r.overrideConfiguration(c -> c.apiCallTimeout(Duration.ofSeconds(2))));
    var hung = downloads(store(request -> {}), async);

    for (int i = 0; i < 6; i++) {
      held.add(hung.apply(limited));
    }

    await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_OUTCOMES) == 6);
    assertThat(readings.outcomes(Fault.PEER)).containsOnlyKeys("timeout");
    assertThat(headlines()).singleElement().asString().startsWith("failing 127.0.0.1:");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void storeThatAnswersNobodyIsStuck(boolean async) throws IOException {
    held.add(downloads(store(request -> {}), async).apply(GET));

    awaitStuckStore();
  }

  @Test
  void storeThatTakesAnUploadAndNeverAnswersIsStuck() throws IOException {
    S3AsyncClient s3 = reactiveWithOneConnection(store(request -> {}));
    held.add(s3.putObject(r -> r.bucket("test").key("k"), AsyncRequestBody.fromString("small")));

    awaitStuckStore();
  }

  @Test
  void threadThatWaitsInItsSocketWaitsForTheStoreThoughABodyIsOpen() throws IOException {
    held.add(downloads(storeThatBeginsOneBody(), false).apply(GET).join());
    held.add(downloads(store(request -> {}), false).apply(GET));

    awaitStuckStore();
  }

  @ParameterizedTest
  @ValueSource(strings = {"upload", "download"})
  void futureThatIsCanceledInItsBodyWaitsForNobody(String stage) throws Exception {
    URI store = stage.equals("download") ? storeThatBeginsOneBody() : store(request -> {});
    S3AsyncClient s3 = reactiveWithOneConnection(store);
    var source = new ByteArrayInputStream(new byte[MORE_THAN_SOCKETS_HOLD]);
    var body =
        AsyncRequestBody.fromInputStream(
            source, (long) MORE_THAN_SOCKETS_HOLD, ForkJoinPool.commonPool());
    CompletableFuture<?> call =
        stage.equals("upload")
            ? s3.putObject(r -> r.bucket("test").key("k"), body)
            : s3.getObject(GET, AsyncResponseTransformer.toBytes());
    held.add(call);
    awaitStuckStore();

    call.cancel(true);

    assertStaysWithoutAFinding();
  }

  private void awaitStuckStore() {
    await()
        .atMost(1, MINUTES)
        .until(() -> headlinesLater().toString().matches(".stuck 127.0.0.1:\\d+."));
  }
}
