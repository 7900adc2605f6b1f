package io.weir.engine.aws.live;

import static io.weir.spi.Direction.RX;
import static io.weir.spi.Direction.TX;
import static io.weir.spi.ListedTransfer.State.DONE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.weir.core.Configuration;
import io.weir.core.Telemetry;
import io.weir.engine.aws.S3Meter;
import io.weir.spi.Fault;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.testing.Manual;
import io.weir.testing.Readings;
import io.weir.testing.SeaweedFs;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import software.amazon.awssdk.core.async.AsyncRequestBody;
import software.amazon.awssdk.core.async.AsyncResponseTransformer;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3AsyncClient;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;
import software.amazon.awssdk.services.s3.model.GetObjectRequest;
import software.amazon.awssdk.services.s3.model.NoSuchKeyException;
import software.amazon.awssdk.services.s3.model.PutObjectRequest;

/** The real SDK against a real S3 server. */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class S3MeterTest {
  private static final String BUCKET = "test";
  private static final String KEY = "patients/" + "x".repeat(140) + "/private.parquet";
  private static final GetObjectRequest GET =
      GetObjectRequest.builder().bucket(BUCKET).key(KEY).build();
  private static final PutObjectRequest PUT =
      PutObjectRequest.builder().bucket(BUCKET).key(KEY).build();
  private static final byte[] OBJECT = new byte[(1 << 20) + 17];

  private static SeaweedFs server;

  private final Telemetry telemetry =
      Telemetry.builder("s3").configuration(Configuration.of(Map.of())).start();
  private final Readings readings = new Readings(telemetry);
  private S3Client s3;

  @BeforeAll
  static void startServer(@TempDir Path folder) throws IOException {
    server = SeaweedFs.start(folder);
    new Random(1).nextBytes(OBJECT);
    try (S3Client plain = Clients.of(S3Client.builder(), server.endpoint()).build()) {
      // It listens before it has anywhere to store.
      await()
          .atMost(Duration.ofMinutes(2))
          .ignoreExceptions()
          .until(() -> plain.createBucket(request -> request.bucket(BUCKET)) != null);
      await()
          .atMost(Duration.ofMinutes(2))
          .ignoreExceptions()
          .until(() -> plain.putObject(PUT, RequestBody.fromBytes(OBJECT)) != null);
    }
  }

  @AfterAll
  static void stopServer() throws IOException {
    if (server != null) {
      server.close();
    }
  }

  @BeforeEach
  void connect() {
    S3ClientBuilder builder = Clients.of(S3Client.builder(), server.endpoint());
    s3 = builder.addPlugin(S3Meter.of(telemetry)).build();
  }

  @AfterEach
  void disconnect() {
    s3.close();
    telemetry.close();
  }

  private S3AsyncClient asynchronous(boolean multipart) {
    return Clients.asynchronous(server.endpoint())
        .multipartEnabled(multipart)
        .addPlugin(S3Meter.of(telemetry))
        .build();
  }

  @Test
  void synchronousClientCountsTheObjectsSizes(@TempDir Path folder) throws IOException {
    Manual.assertRuns(getClass(), "docs/engines.md", "S3");
    s3.putObject(PUT, RequestBody.fromFile(Files.write(folder.resolve("f"), OBJECT)));
    s3.putObject(PUT, RequestBody.fromInputStream(new ByteArrayInputStream(OBJECT), OBJECT.length));
    assertThat(s3.getObjectAsBytes(GET).asByteArray()).isEqualTo(OBJECT);
    s3.getObjectAsBytes(GET.copy(request -> request.range("bytes=10-109")));
    s3.putObject(PUT.copy(request -> request.key("empty")), RequestBody.empty());
    s3.getObject(GET.copy(request -> request.key("empty"))).close();
    s3.listObjectsV2(request -> request.bucket(BUCKET));

    readings.awaitEnded(7);
    assertThat(readings.failures()).isEmpty();
    assertThat(readings.bytes(TX)).isEqualTo(2L * OBJECT.length);
    assertThat(readings.bytes(RX)).isEqualTo(OBJECT.length + 100);
    assertThat(readings.listed(DONE))
        .allMatch(
            each ->
                each.backend().equals("s3")
                    && each.peer().equals(server.endpoint().getAuthority()));
  }

  @Test
  void asynchronousClientCountsTheObjectsSizes(@TempDir Path folder) throws IOException {
    try (S3AsyncClient client = asynchronous(false)) {
      client.putObject(PUT, Files.write(folder.resolve("f"), OBJECT)).join();
      client.putObject(PUT, AsyncRequestBody.fromBytes(OBJECT)).join();
      client.getObject(GET, folder.resolve("g")).join();
      client.listObjectsV2(request -> request.bucket(BUCKET)).join();
    }

    assertThat(folder.resolve("g")).hasBinaryContent(OBJECT);
    readings.awaitEnded(4);
    assertThat(readings.failures()).isEmpty();
    assertThat(readings.bytes(TX)).isEqualTo(2L * OBJECT.length);
    assertThat(readings.bytes(RX)).isEqualTo(OBJECT.length);
  }

  @Test
  void multipartUploadCountsEachPart() {
    var large = new byte[(9 << 20) + 1];
    try (S3AsyncClient client = asynchronous(true)) {
      client.putObject(PUT.copy(r -> r.key("large")), AsyncRequestBody.fromBytes(large)).join();
    }

    readings.awaitEnded(4); // Its creation, two parts and its completion.
    assertThat(readings.bytes(TX)).isEqualTo(large.length);
  }

  @Test
  void downloadIsOpenButNotStuckUntilItsBodyIsRead() throws IOException {
    try (InputStream body = s3.getObject(GET)) {
      assertThat(body.read()).isEqualTo(OBJECT[0] & 0xff);
      assertThat(readings.awaitIdle().bytes()).isEqualTo(1);
      body.readNBytes(OBJECT.length - 1);
    }
    readings.awaitEnded(1);

    try (S3AsyncClient client = asynchronous(false)) {
      var body = client.getObject(GET, AsyncResponseTransformer.toPublisher()).join();
      System.gc(); // The call has returned, but its body is still wanted.
      assertThat(readings.awaitIdle().bytes()).isZero();
      body.subscribe(buffer -> {}).join();
    }
    readings.awaitEnded(2);
    assertThat(readings.bytes(RX)).isEqualTo(2L * OBJECT.length);
  }

  @Test
  void missingObjectIsAnAnswerToAGetAndCompletesAHead() {
    assertThatThrownBy(() -> s3.headObject(request -> request.bucket(BUCKET).key("none")))
        .isInstanceOf(NoSuchKeyException.class);
    assertThatThrownBy(() -> s3.getObject(request -> request.bucket(BUCKET).key("none")))
        .isInstanceOf(NoSuchKeyException.class);

    readings.awaitEnded(2);
    assertThat(readings.outcomes(Fault.NONE)).isEqualTo(Map.of("not_found", 1L));
    assertThat(readings.failures()).isEmpty();
    assertThat(readings.sum(Metrics.PEER_FAILED_BYTES)).isZero();
  }

  @Test
  void noKeyOrCredentialIsShownUnlessKeysAreAskedFor() {
    String requestId =
        s3.getObjectAsBytes(GET)
            .response()
            .sdkHttpResponse()
            .firstMatchingHeader("x-amz-request-id")
            .get();

    Snapshot snapshot = telemetry.snapshot();
    assertThat(snapshot.transfers().get(0).id()).hasValue("GetObject " + requestId);
    Stream<Object> labels =
        snapshot.families().stream().flatMap(f -> f.points().stream()).map(p -> p.labels());
    assertThat(labels.toList().toString())
        .contains("127.0.0.1")
        .doesNotContain("patients", "private", "Signature", SeaweedFs.ACCESS_KEY);

    try (S3Client telling =
        Clients.of(S3Client.builder(), server.endpoint())
            .overrideConfiguration(c -> c.addExecutionInterceptor(S3Meter.of(telemetry).withKeys()))
            .build()) {
      telling.getObjectAsBytes(GET);
    }
    assertThat(readings.listed(DONE))
        .extracting(ListedTransfer::id)
        .anyMatch(id -> id.get().matches("GetObject x+/private.parquet"));
  }
}
