package io.weir.engine.aws.live;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.weir.spi.Fault;
import io.weir.spi.Metrics;
import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import software.amazon.awssdk.core.FileTransformerConfiguration;
import software.amazon.awssdk.core.FileTransformerConfiguration.FailureBehavior;
import software.amazon.awssdk.core.FileTransformerConfiguration.FileWriteOption;
import software.amazon.awssdk.core.ResponseInputStream;
import software.amazon.awssdk.core.SdkClient;
import software.amazon.awssdk.core.async.AsyncResponseTransformer;
import software.amazon.awssdk.core.async.ResponsePublisher;
import software.amazon.awssdk.core.async.SdkPublisher;
import software.amazon.awssdk.core.exception.RetryableException;
import software.amazon.awssdk.core.sync.ResponseTransformer;
import software.amazon.awssdk.http.apache5.Apache5HttpClient;
import software.amazon.awssdk.http.nio.netty.NettyNioAsyncHttpClient;
import software.amazon.awssdk.http.nio.netty.SdkEventLoopGroup;
import software.amazon.awssdk.services.s3.S3AsyncClient;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.GetObjectRequest;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;

/** Troubles of the caller's own, for which the store is not to blame. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class S3CallerTest extends StagedStores {
  // The garbage collector would cancel a download that nobody holds.
  private final List<Object> held = new ArrayList<>();

  /**
   * Returns a download that is never read, by a client with a pool and a short limit on one thing.
   */
  private Consumer<Boolean> limitedDownload(URI store, boolean async, int pool, String limit) {
    Duration wait = limit.equals("pool") ? Duration.ofSeconds(1) : Duration.ofMinutes(2);
    GetObjectRequest limited = briefly(limit);
    if (async) {
      var netty =
          NettyNioAsyncHttpClient.builder().maxConcurrency(pool).connectionAcquisitionTimeout(wait);
      S3AsyncClient s3 =
          open(
              Clients.of(S3AsyncClient.builder(), store)
                  .httpClientBuilder(netty)
                  .addPlugin(meter)
                  .build());
      return late ->
          held.add(
              s3.getObject(late ? limited : GET, AsyncResponseTransformer.toPublisher()).join());
    }
    var apache =
        Apache5HttpClient.builder().maxConnections(pool).connectionAcquisitionTimeout(wait);
    S3Client s3 = open(builder(store).httpClientBuilder(apache).build());
    return late -> held.add(s3.getObject(late ? limited : GET));
  }

  @ParameterizedTest
  @CsvSource({
    "false, pool",
    "true, pool",
    "false, call",
    "true, call",
    "false, attempt",
    "true, attempt"
  })
  void poolThatIsExhaustedIsTheCallersOwnFault(boolean async, String limit) throws IOException {
    Consumer<Boolean> get = limitedDownload(storeThatBeginsOneBody(), async, 1, limit);
    get.accept(false);

    for (int i = limit.equals("pool") ? 1 : 3; i > 0; i--) {
      assertThatThrownBy(() -> get.accept(true))
          .asString()
          .containsAnyOf(
              "Acquire operation", "Timeout deadline", "did not complete", "Cancellation");
    }
    await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_IN_FLIGHT) <= 1);

    assertThat(readings.outcomes(Fault.SELF)).containsOnlyKeys("exhausted");
    assertThat(readings.failures()).containsOnlyKeys("exhausted");
    assertThat(headlines()).containsExactly("caller_errors s3");
  }

  /** The event loop is held, so that every call is made before the pool's first connection. */
  @Test
  void burstThatOverfillsANewPoolWaitsForTheCaller() throws Exception {
    var loop = SdkEventLoopGroup.builder().numberOfThreads(1).build();
    var netty =
        NettyNioAsyncHttpClient.builder()
            .eventLoopGroup(loop)
            .maxConcurrency(1)
            .connectionAcquisitionTimeout(Duration.ofMinutes(2));
    S3AsyncClient s3 =
        open(
            Clients.of(S3AsyncClient.builder(), storeThatBeginsOneBody())
                .httpClientBuilder(netty)
                .addPlugin(meter)
                .build());
    open((AutoCloseable) () -> loop.eventLoopGroup().shutdownGracefully(0, 1, MINUTES).get());
    var made = new CompletableFuture<Void>();
    loop.eventLoopGroup().execute(made::join);
    try {
      for (int i = 0; i < 4; i++) {
        held.add(s3.getObject(GET, AsyncResponseTransformer.toPublisher()));
      }
      await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_IN_FLIGHT) == 4);
    } finally {
      made.complete(null);
    }

    await().atMost(1, MINUTES).until(() -> held.stream().anyMatch(it -> ((Future<?>) it).isDone()));
    await().atMost(1, MINUTES).until(() -> headlinesLater().equals(List.of("stuck s3")));
  }

  @ParameterizedTest
  @CsvSource({"false, call", "true, call", "false, attempt", "true, attempt"})
  void timeoutWithAConnectionToSpareIsTheStores(boolean async, String limit) throws IOException {
    Consumer<Boolean> get = limitedDownload(storeThatBeginsOneBody(), async, 8, limit);
    get.accept(false);

    assertThatThrownBy(() -> get.accept(true)).hasMessageContaining("did not complete");
    await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_IN_FLIGHT) <= 1);

    assertThat(readings.outcomes(Fault.PEER)).containsOnlyKeys("timeout");
    assertThat(readings.outcomes(Fault.SELF)).isEmpty();
  }

  /**
   * A write past the largest file fails in the same call, and in the same way, as on a full disk.
   */
  @ParameterizedTest
  @CsvSource({"false, 100", "true, 100", "false, 1048576", "true, 1048576"})
  void diskThatTakesNoMoreIsTheCallersOwnFault(boolean async, int size, @TempDir Path directory)
      throws IOException {
    URI store =
        store(
            request -> {
              try (request) {
                request.sendResponseHeaders(200, size);
                request.getResponseBody().write(OBJECT, 0, size);
              }
            });
    Path file = Files.createFile(directory.resolve("k"));
    var atTheEnd =
        FileTransformerConfiguration.builder()
            .fileWriteOption(FileWriteOption.WRITE_TO_POSITION)
            .position(Long.MAX_VALUE - 1)
            .failureBehavior(FailureBehavior.LEAVE)
            .build();
    ResponseTransformer<GetObjectResponse, Integer> retriesAsToFileDoes =
        (response, body) -> {
          try (var channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
            return channel.write(ByteBuffer.wrap(body.readNBytes(100)), Long.MAX_VALUE - 1);
          } catch (IOException e) {
            throw RetryableException.create("Failed to read response into file", e);
          }
        };

    S3Client blocking = blocking(store);
    S3AsyncClient reactive = reactive(store);
    for (int i = 0; i < 5; i++) {
      assertThatThrownBy(
          async
              ? () ->
                  reactive.getObject(GET, AsyncResponseTransformer.toFile(file, atTheEnd)).join()
              : () -> blocking.getObject(GET, retriesAsToFileDoes));
    }

    await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_IN_FLIGHT) == 0);
    assertThat(readings.outcomes(Fault.PEER)).isEmpty();
    assertThat(headlines()).isSubsetOf("caller_errors s3");
    // The asynchronous client may report only that the file's writer canceled.
    if (!async) {
      assertThat(readings.outcomes(Fault.SELF)).isEqualTo(Map.of("exhausted", 5L));
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void closingAClientIsNoFailureOfTheStore(boolean async) throws Exception {
    var asked = new CountDownLatch(1);
    URI store = store(request -> asked.countDown());
    var netty =
        NettyNioAsyncHttpClient.builder().eventLoopGroupBuilder(SdkEventLoopGroup.builder());
    SdkClient client =
        async
            ? Clients.of(S3AsyncClient.builder(), store)
                .httpClientBuilder(netty)
                .addPlugin(meter)
                .build()
            : blocking(store);
    Runnable get =
        client instanceof S3AsyncClient reactive
            ? () -> reactive.getObject(GET, AsyncResponseTransformer.toBytes()).join()
            : () -> ((S3Client) client).getObject(GET);
    var underWay = CompletableFuture.runAsync(get, task -> new Thread(task).start());
    asked.await();

    client.close();
    assertThat(underWay).failsWithin(1, MINUTES);
    for (int i = 0; i < 3; i++) {
      assertThatThrownBy(get::run);
    }

    await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_IN_FLIGHT) == 0);
    assertThat(readings.outcomes(Fault.PEER)).isEmpty();
    assertThat(headlines()).containsExactly("caller_errors s3");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void fileThatCannotBeWrittenIsNoFailureOfTheStore(boolean async, @TempDir Path directory)
      throws IOException {
    URI store = store(StagedStores::sendObject);
    Path file = directory.resolve("absent").resolve("k");

    assertThatThrownBy(
            async
                ? () -> reactive(store).getObject(GET, file).join()
                : () -> blocking(store).getObject(GET, file))
        .hasRootCauseInstanceOf(NoSuchFileException.class);

    await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_IN_FLIGHT) == 0);
    assertThat(readings.outcomes(Fault.PEER)).isEmpty();
    assertThat(readings.sum(Metrics.PEER_OUTCOMES)).isPositive();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void waitForThePoolIsTheCallersOwnUntilItGetsAConnection(boolean async) throws Exception {
    Consumer<Boolean> get = limitedDownload(storeThatBeginsOneBody(), async, 1, "none");
    get.accept(false);
    new Thread(new FutureTask<>(() -> get.accept(false), null)).start();

    await().atMost(1, MINUTES).until(() -> headlinesLater().equals(List.of("stuck s3")));

    if (held.get(0) instanceof ResponseInputStream<?> body) {
      body.abort();
    } else {
      ((ResponsePublisher<?>) held.get(0))
          .subscribe(
              bytes -> {
                throw new CancellationException();
              })
          .exceptionally(expected -> null)
          .join();
    }
    await()
        .atMost(1, MINUTES)
        .until(() -> headlinesLater().toString().matches(".stuck 127.0.0.1:\\d+."));
  }

  @Test
  void timeThatRunsOutWhileNobodyReadsIsTheCallersOwn() throws IOException {
    S3AsyncClient s3 = reactive(store(StagedStores::sendObject));
    s3.getObject(GET, AsyncResponseTransformer.toBytes()).join();
    var neverReads =
        new AsyncResponseTransformer<GetObjectResponse, Void>() {
          @Override
          public CompletableFuture<Void> prepare() {
            return new CompletableFuture<>();
          }

          @Override
          public void onResponse(GetObjectResponse response) {}

          @Override
          public void onStream(SdkPublisher<ByteBuffer> body) {}

          @Override
          public void exceptionOccurred(Throwable cause) {}
        };
    var limited =
        GET.copy(r -> r.overrideConfiguration(c -> c.apiCallTimeout(Duration.ofSeconds(3))));

    assertThat(s3.getObject(limited, neverReads)).failsWithin(1, MINUTES);

    readings.awaitEnded(2);
    assertThat(readings.outcomes(Fault.SELF)).isEqualTo(Map.of("timeout", 1L));
  }
}
