package io.weir.engine.aws.live;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpExchange;
import io.weir.spi.Fault;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import java.net.URI;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import software.amazon.awssdk.core.async.AsyncRequestBody;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3AsyncClient;
import software.amazon.awssdk.services.s3.model.PutObjectRequest;

/** Uploads whose own source is slow or short. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class S3UploadTest extends StagedStores {
  private static final PutObjectRequest PUT =
      PutObjectRequest.builder().bucket("test").key("k").build();
  private static final long PART = OBJECT.length;

  private final ExecutorService threads = Executors.newCachedThreadPool();

  @AfterEach
  void stopThreads() {
    threads.shutdownNow();
  }

  /** Returns a store that takes every body, however slowly it comes. */
  private URI store(boolean answers) throws IOException {
    return store(request -> threads.execute(() -> take(request, answers)));
  }

  private void take(HttpExchange request, boolean answers) {
    try {
      request.getRequestBody().transferTo(OutputStream.nullOutputStream());
      if (!answers) {
        return;
      }
      byte[] result = "<Result><UploadId>1</UploadId></Result>".getBytes(UTF_8);
      request.sendResponseHeaders(200, result.length);
      request.getResponseBody().write(result);
      request.close();
    } catch (IOException clientHasGone) {
      request.close();
    }
  }

  private S3AsyncClient multipart(URI store) {
    return open(
        Clients.asynchronous(store)
            .multipartEnabled(true)
            .multipartConfiguration(c -> c.minimumPartSizeInBytes(PART).thresholdInBytes(PART))
            .addPlugin(meter)
            .build());
  }

  @ParameterizedTest
  @CsvSource({"true, stuck s3", "false, ''"})
  void multipartUploadWhoseSourceRestsNeverWaitsForTheStore(boolean hasLength, String found)
      throws Exception {
    var source = AsyncRequestBody.forBlockingOutputStream(hasLength ? 3 * PART : null);
    CompletableFuture<?> upload = multipart(store(true)).putObject(PUT, source);
    try (OutputStream out = source.outputStream()) {
      out.write(OBJECT);
      out.write(OBJECT);
      out.write(OBJECT, 0, OBJECT.length / 2);
      await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_REQUESTS) == 3);
      await()
          .atMost(1, MINUTES)
          .until(
              () -> {
                clock.addAndGet(SECONDS.toNanos(11));
                return String.join("", headlines());
              },
              found::equals);
      out.write(OBJECT, 0, OBJECT.length / 2);
    }
    upload.get();

    readings.awaitEnded(5);
    Labels parts = Labels.of(Labels.OPERATION, "UploadPart");
    assertThat(telemetry.snapshot().sum(Metrics.CALL_TIME_HISTOGRAM, parts)).isEqualTo(3);
    assertThat(headlines()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"false, call", "true, call", "false, attempt", "true, attempt"})
  void timeThatRunsOutWhileTheSourceHasNothingIsNoFailureOfTheStore(boolean async, String limit)
      throws IOException {
    URI store = store(true);
    Duration brief = Duration.ofSeconds(5);
    PutObjectRequest limited =
        PUT.copy(
            r ->
                r.overrideConfiguration(
                    c ->
                        c.apiCallTimeout(limit.equals("call") ? brief : null)
                            .apiCallAttemptTimeout(limit.equals("attempt") ? brief : null)));
    InputStream silent = new PipedInputStream(open(new PipedOutputStream()));

    assertThatThrownBy(() -> put(store, async, limited, silent));

    await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_IN_FLIGHT) == 0);
    assertThat(readings.outcomes(Fault.PEER)).isEmpty();
    assertThat(readings.sum(Metrics.PEER_OUTCOMES)).isPositive();
  }

  private void put(URI store, boolean async, PutObjectRequest request, InputStream source) {
    if (async) {
      reactive(store)
          .putObject(request, AsyncRequestBody.fromInputStream(source, PART, threads))
          .join();
    } else {
      blocking(store).putObject(request, RequestBody.fromInputStream(source, PART));
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void sourceThatIsShorterThanItsLengthIsNoFailureOfTheStore(boolean async) throws IOException {
    URI store = store(true);

    assertThatThrownBy(() -> put(store, async, PUT, new ByteArrayInputStream(new byte[1000])))
        .hasMessageContaining("fewer bytes");

    await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_IN_FLIGHT) == 0);
    assertThat(readings.outcomes(Fault.PEER)).isEmpty();
    assertThat(readings.sum(Metrics.PEER_OUTCOMES)).isPositive();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void timeThatRunsOutAfterTheWholeBodyIsTheStores(boolean async) throws IOException {
    URI store = store(false);
    var limited =
        PUT.copy(r -> r.overrideConfiguration(c -> c.apiCallTimeout(Duration.ofSeconds(5))));

    assertThatThrownBy(() -> put(store, async, limited, new ByteArrayInputStream(OBJECT)));

    readings.awaitEnded(1);
    assertThat(readings.outcomes(Fault.PEER)).containsOnlyKeys("timeout");
  }
}
