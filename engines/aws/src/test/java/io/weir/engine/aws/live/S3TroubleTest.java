package io.weir.engine.aws.live;

import static io.weir.spi.Direction.RX;
import static io.weir.spi.Direction.TX;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.weir.core.Configuration;
import io.weir.core.Telemetry;
import io.weir.engine.aws.S3Meter;
import io.weir.spi.Fault;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.testing.Readings;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.ref.Reference;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import software.amazon.awssdk.core.async.AsyncRequestBody;
import software.amazon.awssdk.core.async.AsyncResponseTransformer;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3AsyncClient;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.GetObjectRequest;
import software.amazon.awssdk.services.s3.model.PutObjectRequest;

/** The real SDK against a server that the test plays, to throttle, freeze and hang up on cue. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class S3TroubleTest {
  private static final int MORE_THAN_SOCKETS_HOLD = 24 << 20;
  private static final GetObjectRequest GET =
      GetObjectRequest.builder().bucket("test").key("k").build();
  private static final PutObjectRequest PUT =
      PutObjectRequest.builder().bucket("test").key("k").build();

  private final Telemetry telemetry =
      Telemetry.builder("s3").configuration(Configuration.of(Map.of())).start();
  private final Readings readings = new Readings(telemetry);
  private final BlockingQueue<HttpExchange> requests = new LinkedBlockingQueue<>();
  private HttpServer server;
  private URI endpoint;
  private S3Client blocking;
  private S3AsyncClient reactive;

  @BeforeEach
  void start() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/", requests::add);
    server.start();
    endpoint = URI.create("http://127.0.0.1:" + server.getAddress().getPort());
    blocking = Clients.of(S3Client.builder(), endpoint).addPlugin(S3Meter.of(telemetry)).build();
    reactive = Clients.asynchronous(endpoint).addPlugin(S3Meter.of(telemetry)).build();
  }

  @AfterEach
  void stop() {
    server.stop(0);
    blocking.close();
    reactive.close();
    telemetry.close();
  }

  private CompletableFuture<?> get(boolean async, GetObjectRequest request) {
    return async
        ? reactive.getObject(request, AsyncResponseTransformer.toBytes())
        : inThread(() -> blocking.getObjectAsBytes(request));
  }

  private CompletableFuture<?> put(boolean async, int size) {
    return async
        ? reactive.putObject(PUT, AsyncRequestBody.fromBytes(new byte[size]))
        : inThread(() -> blocking.putObject(PUT, RequestBody.fromBytes(new byte[size])));
  }

  private static CompletableFuture<?> inThread(Supplier<?> call) {
    return CompletableFuture.supplyAsync(call, task -> new Thread(task).start());
  }

  private static void answer(HttpExchange request, int status, String body) throws IOException {
    try (request) {
      request.getRequestBody().transferTo(OutputStream.nullOutputStream());
      request.sendResponseHeaders(status, body.isEmpty() ? -1 : body.length());
      request.getResponseBody().write(body.getBytes(UTF_8));
    }
  }

  /** Sends the first 1,000 bytes of an object. */
  private HttpExchange beginObject(int size) throws Exception {
    HttpExchange request = requests.take();
    request.sendResponseHeaders(200, size);
    request.getResponseBody().write(new byte[1000]);
    request.getResponseBody().flush();
    return request;
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void eachRetryIsSeenAndSlowDownIsAThrottle(boolean async) throws Exception {
    CompletableFuture<?> upload = put(async, 5000);
    answer(requests.take(), 503, "<Error><Code>SlowDown</Code></Error>");
    answer(requests.take(), 500, "<Error><Code>InternalError</Code></Error>");
    answer(requests.take(), 200, "");
    upload.join();

    readings.awaitEnded(3);
    assertThat(readings.failures()).isEqualTo(Map.of("throttled", 1L, "backend", 1L));
    assertThat(readings.bytes(TX)).isEqualTo(5000);
    assertThat(readings.sum(Metrics.PEER_FAILED_BYTES)).isEqualTo(10_000);
  }

  /** Amazon's servers do this when the SDK asks, and SeaweedFS does not. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void checksumAppendedToAnObjectIsNotCounted(boolean async) throws Exception {
    CompletableFuture<?> download = get(async, GET);
    byte[] object = new byte[3000];
    try (HttpExchange request = requests.take()) {
      assertThat(request.getRequestHeaders().getFirst("x-amz-te")).isEqualTo("append-md5");
      request.getResponseHeaders().add("x-amz-transfer-encoding", "append-md5");
      request.sendResponseHeaders(200, object.length + 16);
      request.getResponseBody().write(object);
      request.getResponseBody().write(MessageDigest.getInstance("MD5").digest(object));
    }
    download.join();

    readings.awaitEnded(1);
    assertThat(readings.bytes(RX)).isEqualTo(object.length);
  }

  @Test
  void uploadWhoseOwnSourceFailsIsNotTheServersFault() {
    InputStream unreadable =
        new InputStream() {
          @Override
          public int read() throws IOException {
            throw new IOException("The disk has gone.");
          }

          @Override
          public int read(byte[] buffer, int offset, int length) throws IOException {
            return read();
          }
        };

    var upload =
        reactive.putObject(
            PUT, AsyncRequestBody.fromInputStream(unreadable, 1000L, ForkJoinPool.commonPool()));

    assertThat(upload).failsWithin(1, MINUTES);
    await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_IN_FLIGHT) == 0);
    assertThat(readings.failures()).isEmpty();
    assertThat(readings.outcomes(Fault.NONE)).containsOnlyKeys("canceled");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void downloadFromAFrozenServerWaitsUntilItResumes(boolean async) throws Exception {
    CompletableFuture<?> download = get(async, GET);
    try (HttpExchange request = beginObject(3000)) {
      await().atMost(1, MINUTES).until(() -> readings.awaitWaiting().bytes() == 1000);
      request.getResponseBody().write(new byte[2000]);
    }
    download.join();

    readings.awaitEnded(1);
    assertThat(readings.bytes(RX)).isEqualTo(3000);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void uploadToAFrozenServerWaitsUntilItResumes(boolean async) throws Exception {
    CompletableFuture<?> upload = put(async, MORE_THAN_SOCKETS_HOLD);
    HttpExchange request = requests.take();

    assertThat(readings.awaitWaiting().id()).hasValue("PutObject");

    answer(request, 200, "");
    upload.join();
    readings.awaitEnded(1);
    assertThat(readings.bytes(TX)).isEqualTo(MORE_THAN_SOCKETS_HOLD);
  }

  @Test
  void uploadThatWaitsForItsOwnSourceDoesNotWaitForTheServer() throws Exception {
    var source = AsyncRequestBody.forBlockingOutputStream(200_000L);
    CompletableFuture<?> upload = reactive.putObject(PUT, source);
    try (OutputStream out = source.outputStream()) {
      out.write(new byte[100_000]);
      await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_OWN_WAIT) > 200_000);
      assertThat(readings.sum(Metrics.PEER_LONGEST_WAIT)).isZero();
      out.write(new byte[100_000]);
    }

    answer(requests.take(), 200, "");
    upload.join();
    readings.awaitEnded(1);
    assertThat(readings.bytes(TX)).isEqualTo(200_000);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void connectionThatBreaksDuringTheBodyFailsAndOneBeforeItIsSuperseded(boolean async)
      throws Exception {
    CompletableFuture<?> download = get(async, GET);
    requests.take().close();
    try (HttpExchange cut = beginObject(3000)) {
      await().atMost(1, MINUTES).until(() -> readings.awaitWaiting().bytes() == 1000);
    }
    answer(requests.take(), 200, "whole");
    download.join();

    readings.awaitEnded(3);
    assertThat(readings.failures()).isEqualTo(Map.of("remote_disconnect", 1L));
    assertThat(readings.outcomes(Fault.NONE)).isEqualTo(Map.of("superseded", 1L));
    assertThat(readings.sum(Metrics.PEER_FAILED_BYTES)).isEqualTo(1000);
    assertThat(readings.bytes(RX)).isEqualTo(5);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void callThatRunsOutOfTimeIsATimeout(boolean async) throws Exception {
    warmUp(async);
    Duration limit = Duration.ofSeconds(2);
    CompletableFuture<?> late =
        get(async, GET.copy(r -> r.overrideConfiguration(c -> c.apiCallTimeout(limit))));

    assertThat(late).failsWithin(1, MINUTES);
    readings.awaitEnded(2);
    assertThat(readings.failures()).isEqualTo(Map.of("timeout", 1L));
  }

  /** Loading the SDK must not use up a call's time. */
  private void warmUp(boolean async) throws Exception {
    CompletableFuture<?> first = get(async, GET);
    answer(requests.take(), 200, "whole");
    first.join();
  }

  @Test
  void timeLimitOfAnAsynchronousClientIsKeptToo() throws Exception {
    warmUp(true);
    try (S3AsyncClient limited =
        Clients.asynchronous(endpoint)
            .overrideConfiguration(
                c ->
                    c.apiCallTimeout(Duration.ofSeconds(2))
                        .addExecutionInterceptor(S3Meter.of(telemetry)))
            .build()) {
      assertThat(limited.getObject(GET, AsyncResponseTransformer.toBytes()))
          .failsWithin(1, MINUTES);
    }

    readings.awaitEnded(2);
    assertThat(readings.failures()).isEqualTo(Map.of("timeout", 1L));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void downloadThatFreezesUntilItsTimeIsUpIsTheStoresTimeout(boolean ofAttempt) throws Exception {
    Duration limit = Duration.ofSeconds(3);
    try (S3AsyncClient limited =
        Clients.asynchronous(endpoint)
            .overrideConfiguration(
                c ->
                    (ofAttempt ? c.apiCallAttemptTimeout(limit) : c.apiCallTimeout(limit))
                        .retryStrategy(retries -> retries.maxAttempts(1)))
            .addPlugin(S3Meter.of(telemetry))
            .build()) {
      var download = limited.getObject(GET, AsyncResponseTransformer.toBytes());
      beginObject(5000);

      assertThat(download).failsWithin(1, MINUTES);
      readings.awaitEnded(1);
    }

    assertThat(readings.outcomes(Fault.PEER)).isEqualTo(Map.of("timeout", 1L));
  }

  @Test
  void abortDropsTheConnectionAndCancels() throws Exception {
    var begun = new CompletableFuture<HttpExchange>();
    CompletableFuture<?> aborted =
        inThread(
            () -> {
              try (var body = blocking.getObject(GET)) {
                begun.join(); // An earlier abort would fail the server's write.
                body.abort(); // Without it, closing waits for the rest.
                return body;
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              }
            });
    begun.complete(beginObject(3000));

    assertThat(aborted).succeedsWithin(20, SECONDS);
    readings.awaitEnded(1);
    assertThat(readings.outcomes(Fault.NONE)).isEqualTo(Map.of("canceled", 1L));
  }

  @ParameterizedTest
  @ValueSource(strings = {"request", "upload", "download"})
  void canceledFutureWaitsForNobodyThoughItIsStillHeld(String stage) throws Exception {
    CompletableFuture<?> call =
        stage.equals("upload") ? put(true, MORE_THAN_SOCKETS_HOLD) : get(true, GET);
    if (stage.equals("download")) {
      beginObject(5000);
      await().atMost(1, MINUTES).until(() -> readings.awaitWaiting().bytes() == 1000);
    } else {
      requests.take();
      readings.awaitWaiting();
    }

    call.cancel(true);

    try {
      await()
          .atMost(20, SECONDS)
          .until(
              () ->
                  readings.listed(ListedTransfer.State.OPEN).stream()
                      .allMatch(it -> it.waitMicros() == 0));
      assertThat(readings.failures()).isEmpty();
    } finally {
      Reference.reachabilityFence(call);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void canceledFutureIsNoTimeoutWhenItsLimitPasses(boolean inBody) throws Exception {
    warmUp(true);
    Duration limit = Duration.ofSeconds(5);
    CompletableFuture<?> call =
        get(true, GET.copy(r -> r.overrideConfiguration(c -> c.apiCallTimeout(limit))));
    if (inBody) {
      beginObject(5000);
      await().atMost(1, MINUTES).until(() -> readings.awaitWaiting().bytes() == 1000);
    } else {
      requests.take();
    }

    call.cancel(true);

    readings.awaitEnded(2);
    assertThat(readings.failures()).isEmpty();
    assertThat(readings.outcomes(Fault.NONE)).isEqualTo(Map.of("canceled", 1L));
  }

  @Test
  void futureThatIsCanceledEndsOnceItIsCollected() throws Exception {
    List<CompletableFuture<?>> held = new ArrayList<>(List.of(get(true, GET)));
    requests.take();

    held.remove(0).cancel(true);

    await()
        .atMost(1, MINUTES)
        .until(
            () -> {
              System.gc();
              return readings.sum(Metrics.PEER_IN_FLIGHT) == 0;
            });
    readings.awaitEnded(1);
    assertThat(readings.outcomes(Fault.NONE)).isEqualTo(Map.of("canceled", 1L));
  }
}
